"""Loads a model with sentence-transformers and writes it out as ONNX, with its tokenizer."""

from pathlib import Path
from typing import Any

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from gateway.models.adapter import AdaptedReader
from gateway.models.runtime import MOST_TOKENS
from gateway.models.store import Role
from gateway.models.tokenizing import write_tokenizer

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class _Int8Embedding(torch.nn.Module):  # type: ignore[misc]
    """The vocabulary is most of a multilingual model. Shrinking it first keeps the export within a small machine."""

    def __init__(self, table: Any) -> None:
        super().__init__()
        scales, codes = [], []
        for rows in map(torch.Tensor.float, table.weight.detach().split(4096)):
            scales.append(rows.abs().amax(dim=1, keepdim=True).clamp(min=1e-8) / 127)
            codes.append((rows / scales[-1]).round().to(torch.int8))
        self.register_buffer("scales", torch.cat(scales))
        self.register_buffer("codes", torch.cat(codes))

    def forward(self, ids: Any) -> Any:
        return self.codes[ids].float() * self.scales[ids]


class _Positional(torch.nn.Module):  # type: ignore[misc]
    """The exporter passes tensors by position, and wants tensors back."""

    def __init__(self, network: Any, inputs: list[str]) -> None:
        super().__init__()
        self.network, self.inputs = network, inputs

    def forward(self, *tensors: Any) -> Any:
        named = dict(zip(self.inputs, tensors, strict=True))
        if isinstance(self.network, SentenceTransformer):
            return self.network(named)["sentence_embedding"]
        outputs = self.network(**named)
        return getattr(outputs, "logits", outputs)


def export(role: Role, source: str, adapter: Path | None, network_path: Path, folder: Path) -> None:
    if adapter:
        model = AdaptedReader(source)
        model.merge(adapter)
        transformer, most_tokens, network = model.transformer, MOST_TOKENS, model
    elif role == "reranking":
        model = CrossEncoder(source, device="cpu")
        transformer, most_tokens, network = model.model, 2 * MOST_TOKENS, model.model
    else:
        model = network = SentenceTransformer(source, device="cpu", model_kwargs={"dtype": "auto"})
        transformer, most_tokens = model[0].auto_model, model.max_seq_length
    transformer.set_input_embeddings(_Int8Embedding(transformer.get_input_embeddings()))
    sample = model.tokenizer(["a sample", "a rather longer sample"], padding=True, return_tensors="pt")
    inputs = [name for name in _INPUTS if name in sample]
    torch.onnx.export(
        _Positional(network, inputs).float().eval(),
        tuple(sample[name] for name in inputs),
        network_path,
        input_names=inputs,
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in inputs},
        dynamo=False,
        do_constant_folding=False,  # it would copy every weight
    )
    write_tokenizer(model.tokenizer.backend_tokenizer, most_tokens, folder)
