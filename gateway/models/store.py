"""Where converted models and trained heads are kept."""

import re
from pathlib import Path

from huggingface_hub.constants import HF_ASSETS_CACHE

from gateway.language.examples import examples_digest
from layers.fact import digest

# Raise the first when converted files change, and the second when the heads' features do. They are then made again.
CONVERSION, FEATURES = 1, 1

CACHE = Path(HF_ASSETS_CACHE, "recuerda")  # shared by every home on the machine
SHIPPED_HEADS = Path(__file__).with_name("heads")


def folder_of(model: str) -> Path:
    return CACHE / f"{re.sub(r'[^A-Za-z0-9.-]+', '-', Path(model).name)}-{digest(f'{CONVERSION} {model}')[:6]}"


def heads_name(entailment: Path) -> str:
    return f"{digest(f'{entailment.name} {FEATURES} {examples_digest()}')}.npz"


def find_heads(entailment: Path) -> Path | None:
    """Those for the default models ship with Recuerda; any other's are trained on this machine."""
    return next(
        (path for folder in (SHIPPED_HEADS, entailment) if (path := folder / heads_name(entailment)).exists()), None
    )
