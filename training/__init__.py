"""Makes the weights and the network graph that ship with Recuerda. Nothing here runs on a user's machine."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save

from gateway.models.transformer import Weights


def save_weights(arrays: Weights, path: Path) -> None:
    path.write_bytes(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
