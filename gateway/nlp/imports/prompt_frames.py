"""Classifies a sentence by meaning: it sets up a role-play, introduces a text not about its sender, or does neither.

The method is kernel ridge regression on the embeddings of examples. `training/prompt_frames.py` fits it.
"""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from safetensors.numpy import load_file

from gateway.models.encoders import DefaultEncoder
from gateway.models.loaded import LoadedModels
from layers.contract import Vector

Frame = Literal["role", "text", "other"]

WEIGHTS = Path(__file__).with_suffix(".safetensors")
_SHARPNESS = 2.0
_MARGIN = 0.15  # by which "other" must be beaten


def frame_of(sentence: str, nlp: LoadedModels) -> Frame:
    examples, weights = _fitted()
    role, text, other = kernel(examples @ nlp.default_encoder.encode(sentence)) @ weights
    return "other" if role + text - other < _MARGIN else "role" if role > text else "text"


def kernel(cosines: Vector) -> Vector:
    return np.asarray(np.exp(_SHARPNESS * (cosines - 1) / (1 - DefaultEncoder.floor)), np.float32)


@cache
def _fitted() -> tuple[Vector, Vector]:
    arrays = load_file(WEIGHTS)
    return arrays["examples"].astype(np.float32), arrays["weights"]
