"""Downloads a built-in model and converts it to 8-bit weights: python -m gateway.models.convert MODEL"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.numpy import save_file

from gateway.models.cache import BUILT_IN, CACHE, folder_of
from gateway.models.tokenizer import write_tokenizer
from gateway.models.transformer import DEPTH, quantized, to_integers
from layers.contract import Vector

ROWS_AT_ONCE = 10_000  # of the word table, which would take 400 MB whole


def download(model: str, file: str) -> Path:
    return Path(hf_hub_download(model, file, revision=BUILT_IN[model].revision))


def convert(model: str) -> None:
    """Makes the model's folder, whole or not at all."""
    print(f"Downloading {model} (once)...", file=sys.stderr)
    config = json.loads(download(model, "config.json").read_bytes())
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="partial-") as scratch:
        (folder := Path(scratch, "model")).mkdir()
        write_tokenizer(download(model, "tokenizer.json"), BUILT_IN[model].most_tokens, folder)
        with safe_open(download(model, "model.safetensors"), "np") as source:
            _write_weights(source, config, folder)
        folder.rename(folder_of(model))


def _write_weights(source: Any, config: dict[str, Any], folder: Path) -> None:
    # A cross-encoder's names start with its architecture, and an embedding model's do not.
    names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in source.keys()}  # noqa: SIM118

    def under(prefix: str, renamed: str) -> dict[str, Vector]:
        chosen = (name for name in names if name.startswith(prefix))
        return {renamed + name.removeprefix(prefix): source.get_tensor(names[name]) for name in chosen}

    for first in range(0, config["num_hidden_layers"], DEPTH):
        layers = [under(f"encoder.layer.{first + number}.", f"{number}.") for number in range(DEPTH)]
        block = quantized({name: array for layer in layers for name, array in layer.items()})
        save_file(block, folder / f"block-{first // DEPTH}.safetensors")

    table, size = source.get_slice(names["embeddings.word_embeddings.weight"]), config["vocab_size"]
    parts = [to_integers(table[row : min(row + ROWS_AT_ONCE, size)]) for row in range(0, size, ROWS_AT_ONCE)]
    np.save(folder / "words.npy", np.concatenate([codes for codes, _ in parts]))

    other = under("embeddings.position_embeddings.weight", "positions") | under("embeddings.LayerNorm.", "norm.")
    other |= under("embeddings.token_type_embeddings.weight", "kinds")
    other["word_scales"] = np.concatenate([scales for _, scales in parts])
    if config["model_type"] == "xlm-roberta":
        other["positions"] = other["positions"][2:]  # it counts positions from 2
        other |= under("classifier.dense.", "pooler.") | under("classifier.out_proj.", "classifier.")
    else:
        other |= under("pooler.dense.", "pooler.") | under("classifier.", "classifier.")
    save_file(other, folder / "other.safetensors")


if __name__ == "__main__":
    try:
        convert(sys.argv[1])
    except Exception as error:  # noqa: BLE001 - the parent process shows the reason in `status`
        print(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}")
        sys.exit(1)
