"""Downloads a model and converts it to int8 ONNX: python -m gateway.models.convert embedding|entailment MODEL"""

import gc
import logging
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import snapshot_download
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from gateway.language import examples
from gateway.models.runtime import Encoder
from gateway.models.store import folder_of

# Repositories often hold the same weights in five formats.
_NEEDED = ["*.json", "*.txt", "*.model", "model.safetensors", "*_Dense/*.safetensors"]


def obtain(role: str, name: str) -> Path:
    if not folder_of(name).exists():
        _convert(role, name, folder_of(name))
    return folder_of(name)


def _convert(role: str, name: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {name} (once)...", file=sys.stderr)
    source = name if Path(name).is_dir() else snapshot_download(name, allow_patterns=_NEEDED)
    print(f"Converting {name} to run small and fast (about a minute)...", file=sys.stderr)
    from gateway.models.export import export  # PyTorch is slow to import, so a failed download fails first

    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f"{folder.name}.partial-") as scratch:
        result = Path(scratch, "model")
        result.mkdir()
        export(role, source, Path(scratch, "full.onnx"), result)
        gc.collect()
        _shrink(Path(scratch, "full.onnx"), result / "model.onnx")
        if role == "embedding":
            (result / "floor").write_text(str(_floor(Encoder(result))))
        result.rename(folder)


def _floor(encoder: Encoder) -> float:
    """The mean cosine between unrelated texts."""
    mean = np.mean([encoder.encode(text) for text, _ in examples.clauses()[::16]], axis=0)
    return float(mean @ mean)


def _shrink(source: Path, target: Path) -> None:
    # In blocks: with one scale for a whole matrix, the entailment model's answers turn to noise.
    quantizer = MatMulNBitsQuantizer(onnx.load(source), bits=8, block_size=64, is_symmetric=True, accuracy_level=4)
    quantizer.process()
    onnx.save(quantizer.model.model, source)
    del quantizer
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    # In a file of their own the weights are memory-mapped, so only the words in use take up memory.
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights.bin")
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def main(role: str, name: str) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        obtain(role, name)
    except Exception as error:  # noqa: BLE001 - the parent shows the reason in `status`
        print(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}")
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
