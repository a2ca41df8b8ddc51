"""Writes the network graphs in gateway/models/graphs/, which hold no weights: python -m training.graphs"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from gateway.models import deberta, minilm
from gateway.models.network import GRAPHS


class Graph:
    """Builds a stack of transformer layers. Weights are named as in the model's own files."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.inputs: list[ValueInfoProto] = [self._states("states")]
        self._nodes: list[NodeProto] = []
        self._weights: list[TensorProto] = []

    def attention(self, states: str, name: str) -> str:
        raise NotImplementedError

    def linear(self, states: str, name: str, rows: int, columns: int) -> str:
        raise NotImplementedError

    def write(self, name: str, depth: int) -> None:
        states, inner = "states", 4 * self.width
        for layer in range(depth):
            attended = self.attention(states, f"{layer}.attention.self")
            states = self._add_and_normalise(attended, states, f"{layer}.attention.output", self.width)
            widened = self.fused("Gelu", [self.linear(states, f"{layer}.intermediate.dense", self.width, inner)])
            states = self._add_and_normalise(widened, states, f"{layer}.output", inner)
        graph = helper.make_graph(self._nodes, name, self.inputs, [self._states(states)], self._weights)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, ir_version=8, opset_imports=operators)
        (GRAPHS / f"{name}.onnx").write_bytes(model.SerializeToString())

    def node(self, operator: str, inputs: Sequence[str], domain: str = "", **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output

    def fused(self, operator: str, inputs: Sequence[str], **attributes: Any) -> str:
        return self.node(operator, inputs, "com.microsoft", **attributes)

    def weight(self, name: str, shape: Sequence[int], kind: int = TensorProto.FLOAT) -> str:
        weight = TensorProto(name=name, data_type=kind, dims=shape, data_location=TensorProto.EXTERNAL)
        weight.external_data.add(key="location", value="given-when-loading")
        self._weights.append(weight)
        return name

    def _add_and_normalise(self, update: str, states: str, name: str, rows: int) -> str:
        norm = [self.weight(f"{name}.LayerNorm.{each}", [self.width]) for each in ("weight", "bias")]
        update = self.linear(update, f"{name}.dense", rows, self.width)
        return self.fused("SkipLayerNormalization", [update, states, *norm])

    def _states(self, name: str) -> ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", self.width])


class MiniLMGraph(Graph):
    def attention(self, states: str, name: str) -> str:
        parts = [self.linear(states, f"{name}.{each}", self.width, self.width) for each in ("query", "key", "value")]
        return self.fused("MultiHeadAttention", parts, num_heads=12)

    def linear(self, states: str, name: str, rows: int, columns: int) -> str:
        codes = self.weight(f"{name}.weight", [rows, columns], TensorProto.INT8)
        scales, bias = (self.weight(f"{name}.{each}", [columns]) for each in ("scales", "bias"))
        return self.fused("DynamicQuantizeMatMul", [states, codes, scales, "", bias])


class DebertaGraph(Graph):
    """Attention also scores each token against its distance from the other. `deberta.py` gives the two extra inputs."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self._heads = width // deberta.HEAD_SIZE
        for name, shape in (("distances", ["distances"]), ("pairs", [1, self._heads, "tokens", "tokens"])):
            self.inputs.append(helper.make_tensor_value_info(name, TensorProto.INT64, shape))

    def attention(self, states: str, name: str) -> str:
        query, key, value = (
            self.linear(states, f"{name}.{each}_proj", self.width, self.width) for each in ("query", "key", "value")
        )
        by_query = self.node("GatherElements", [self._scores(query, f"{name}.distance_keys"), "pairs"], axis=3)
        by_key = self.node("Transpose", [self._scores(key, f"{name}.distance_queries")], perm=[0, 1, 3, 2])
        bias = self.node("Add", [by_query, self.node("GatherElements", [by_key, "pairs"], axis=2)])
        inputs = [query, key, value, "", "", bias]
        return self.fused("MultiHeadAttention", inputs, num_heads=self._heads, scale=deberta.SCALE)

    def linear(self, states: str, name: str, rows: int, columns: int) -> str:
        groups = [columns, rows // deberta.GROUP]
        codes = self.weight(f"{name}.weight", [*groups, deberta.GROUP], TensorProto.UINT8)
        inputs = [states, codes, self.weight(f"{name}.scales", groups), "", "", self.weight(f"{name}.bias", [columns])]
        return self.fused("MatMulNBits", inputs, K=rows, N=columns, bits=8, block_size=deberta.GROUP, accuracy_level=4)

    def _scores(self, tokens: str, name: str) -> str:
        """Multiplies each token by each distance, for each head."""
        shape = self.node(
            "Constant", [], value=numpy_helper.from_array(np.array([1, -1, self._heads, deberta.HEAD_SIZE]))
        )
        by_head = self.node("Transpose", [self.node("Reshape", [tokens, shape])], perm=[0, 2, 1, 3])
        table = self.weight(name, [self._heads, 2 * deberta.BUCKETS, deberta.HEAD_SIZE])
        return self.fused("FusedMatMul", [by_head, self.node("Gather", [table, "distances"], axis=1)], transB=1)


def write_all() -> None:
    MiniLMGraph(minilm.WIDTH).write("minilm", minilm.DEPTH)
    DebertaGraph(768).write("deberta-768", deberta.DEPTH)


if __name__ == "__main__":
    write_all()
