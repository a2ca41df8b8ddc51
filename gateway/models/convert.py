"""Downloads a built-in model and converts it to 8-bit weights: python -m gateway.models.convert MODEL"""

import json
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.numpy import load_file

from gateway.models import deberta, minilm
from gateway.models.cache import BUILT_IN, CACHE, adapter_of, folder_of
from gateway.models.network import Weights, save_weights, to_integers
from gateway.models.tokenizer import write_tokenizer
from layers.contract import Vector

ADAPTER_STRENGTH = 2.0  # by which a low-rank update is multiplied
ROWS_AT_ONCE = 10_000  # of the word table, which would take 800 MB whole
_WORDS = "embeddings.word_embeddings.weight"


class Source:
    """A downloaded model's weights, read a few at a time, with its adapter folded in if it has one."""

    def __init__(self, model: str) -> None:
        self._path = download(model, "model.safetensors")
        adapter = load_file(adapter_of(model)) if adapter_of(model).exists() else {}
        self._adapter = {name.removeprefix("transformer."): array.astype(np.float32) for name, array in adapter.items()}
        with safe_open(self._path, "np") as file:
            # A cross-encoder's names start with its architecture, and an embedding model's do not.
            prefixes = ("bert.", "roberta.", "deberta.")
            self.names = {name.partition(".")[2] if name.startswith(prefixes) else name: name for name in file.keys()}  # noqa: SIM118

    def read(self, name: str, rows: slice = slice(None)) -> Vector:
        with safe_open(self._path, "np") as file:  # opened each time, so that the pages read are released
            array: Vector = file.get_slice(self.names[name])[rows].astype(np.float32)
        up, down = (name.replace(".weight", f".{each}.weight") for each in ("up", "down"))
        return array + ADAPTER_STRENGTH * self._adapter[up] @ self._adapter[down] if up in self._adapter else array

    def layers(self, numbers: Iterable[int]) -> Weights:
        """Returns those layers' weights, numbered from zero."""
        prefixes = {f"encoder.layer.{number}.": f"{place}." for place, number in enumerate(numbers)}
        return {
            name.replace(old, new): self.read(name)
            for old, new in prefixes.items()
            for name in self.names
            if name.startswith(old)
        }


def download(model: str, file: str) -> Path:
    return Path(hf_hub_download(model, file, revision=BUILT_IN[model].revision))


def convert(model: str) -> None:
    """Makes the model's folder, whole or not at all."""
    print(f"Downloading {model} (once)...", file=sys.stderr)
    config = json.loads(download(model, "config.json").read_bytes())
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="partial-") as scratch:
        (folder := Path(scratch, "model")).mkdir()
        write_tokenizer(download(model, "tokenizer.json"), BUILT_IN[model].most_tokens, folder)
        source, is_deberta = Source(model), config["model_type"] == "deberta-v2"
        rest = {name: source.read(name) for name in source.names if ".layer." not in name and name != _WORDS}
        depth = deberta.DEPTH if is_deberta else minilm.DEPTH
        for first in range(0, config["num_hidden_layers"], depth):
            layers = source.layers(range(first, first + depth))
            block = deberta.converted_block(layers, rest) if is_deberta else minilm.converted_block(layers)
            save_weights(block, folder / f"block-{first // depth}.safetensors")
        rest["word_scales"] = _write_words(source, config["vocab_size"], folder / "words.npy")
        save_weights(rest if is_deberta else minilm.converted_rest(rest), folder / "other.safetensors")
        folder.rename(folder_of(model))


def _write_words(source: Source, size: int, path: Path) -> Vector:
    """Writes the word table as whole numbers, and returns each row's scale."""
    starts = range(0, size, ROWS_AT_ONCE)
    parts = [to_integers(source.read(_WORDS, slice(start, min(start + ROWS_AT_ONCE, size)))) for start in starts]
    np.save(path, np.concatenate([codes for codes, _ in parts]))
    return np.concatenate([scales for _, scales in parts])


if __name__ == "__main__":
    try:
        convert(sys.argv[1])
    except Exception as error:  # noqa: BLE001 - the parent process shows the reason in `status`
        print(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}")
        sys.exit(1)
