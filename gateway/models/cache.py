"""The built-in models, and where their converted files are kept."""

import re
from pathlib import Path
from typing import NamedTuple

from huggingface_hub.constants import HF_ASSETS_CACHE

from gateway.base.settings import EMBEDDING_MODEL, ENTAILMENT_MODELS, RERANKING_MODELS
from layers.fact import digest

CACHE = Path(HF_ASSETS_CACHE, "recuerda")  # shared by every home on the machine
SHIPPED = Path(__file__).with_name("weights")
FORMAT = 4  # raise it when the conversion or an adapter changes, and the files are made again


class BuiltIn(NamedTuple):
    """A model that runs without PyTorch."""

    revision: str
    most_tokens: int


BUILT_IN = {
    EMBEDDING_MODEL: BuiltIn("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", 128),
    ENTAILMENT_MODELS[0]: BuiltIn("b5113eb38ab63efdd7f280f8c144ea8b13f978ce", 256),
    RERANKING_MODELS[0]: BuiltIn("1427fd652930e4ba29e8149678df786c240d8825", 512),
    RERANKING_MODELS[1]: BuiltIn("233902d25c440f23af6f7d6e94d2946bac0bee0a", 512),
}


def folder_of(model: str) -> Path:
    """Returns the folder of a built-in model. It exists once the model is downloaded and converted."""
    return CACHE / f"{Path(model).name}-{BUILT_IN[model].revision[:7]}-{FORMAT}"


def adapter_of(model: str) -> Path:
    """Returns the file of weights that make an entailment model a reader. Other models have none."""
    return SHIPPED / f"{Path(model).name}.safetensors"


def vector_name(model: str) -> str:
    """Returns the name that an embedding model's vectors are stored under. Changing it embeds every home again."""
    return f"{re.sub(r'[^A-Za-z0-9.-]+', '-', Path(model).name)}-{digest(f'2 {model}')[:6]}"
