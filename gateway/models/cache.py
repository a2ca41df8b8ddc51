"""The built-in models, and where their converted files are kept."""

import re
from pathlib import Path
from typing import NamedTuple

from huggingface_hub.constants import HF_ASSETS_CACHE

from gateway.base.settings import EMBEDDING_MODEL, RERANKING_MODELS
from layers.fact import digest

CACHE = Path(HF_ASSETS_CACHE, "recuerda")  # shared by every home on the machine
FORMAT = 3  # raise it when the converted files change, and they are made again


class BuiltIn(NamedTuple):
    """A model that runs without PyTorch."""

    revision: str
    most_tokens: int


BUILT_IN = {
    EMBEDDING_MODEL: BuiltIn("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", 128),
    RERANKING_MODELS[0]: BuiltIn("1427fd652930e4ba29e8149678df786c240d8825", 512),
    "cross-encoder/ms-marco-MiniLM-L6-v2": BuiltIn("233902d25c440f23af6f7d6e94d2946bac0bee0a", 512),
}


def folder_of(model: str) -> Path:
    """Returns the folder of a built-in model. It exists once the model is downloaded and converted."""
    return CACHE / f"{Path(model).name}-{BUILT_IN[model].revision[:7]}-{FORMAT}"


def vector_name(model: str) -> str:
    """Returns the name that an embedding model's vectors are stored under. Changing it embeds every home again."""
    return f"{re.sub(r'[^A-Za-z0-9.-]+', '-', Path(model).name)}-{digest(f'2 {model}')[:6]}"
