"""Writes gateway/models/block.onnx, six transformer layers with no weights: python -m training.graph"""

from onnx import ModelProto, NodeProto, TensorProto, helper

from gateway.models.transformer import DEPTH, GRAPH, WIDTH

HEADS, INNER = 12, 4 * WIDTH


class _Builder:
    """Collects nodes and weights. Weights are named as in a Hugging Face BERT layer."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.weights: list[TensorProto] = []

    def layer(self, states: str, name: str) -> str:
        projected = [self._linear(states, f"{name}.attention.self.{each}") for each in ("query", "key", "value")]
        attended = self._node("MultiHeadAttention", projected, num_heads=HEADS)
        states = self._output(attended, states, f"{name}.attention.output", WIDTH)
        inner = self._node("Gelu", [self._linear(states, f"{name}.intermediate.dense", columns=INNER)])
        return self._output(inner, states, f"{name}.output", INNER)

    def _output(self, update: str, states: str, name: str, rows: int) -> str:
        norm = [self._weight(f"{name}.LayerNorm.{each}", [WIDTH]) for each in ("weight", "bias")]
        return self._node("SkipLayerNormalization", [self._linear(update, f"{name}.dense", rows), states, *norm])

    def _linear(self, states: str, name: str, rows: int = WIDTH, columns: int = WIDTH) -> str:
        codes = self._weight(f"{name}.weight", [rows, columns], TensorProto.INT8)
        scales, bias = (self._weight(f"{name}.{each}", [columns]) for each in ("scales", "bias"))
        return self._node("DynamicQuantizeMatMul", [states, codes, scales, "", bias])

    def _node(self, operator: str, inputs: list[str], **attributes: int) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], None, None, "com.microsoft", **attributes))
        return output

    def _weight(self, name: str, shape: list[int], kind: int = TensorProto.FLOAT) -> str:
        weight = TensorProto(name=name, data_type=kind, dims=shape, data_location=TensorProto.EXTERNAL)
        weight.external_data.add(key="location", value="given-when-loading")
        self.weights.append(weight)
        return name


def build() -> ModelProto:
    builder, states = _Builder(), "states"
    for number in range(DEPTH):
        states = builder.layer(states, str(number))
    ends = [[helper.make_tensor_value_info(each, TensorProto.FLOAT, [1, "tokens", WIDTH])] for each in ("states", states)]
    graph = helper.make_graph(builder.nodes, "block", ends[0], ends[1], builder.weights)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=8, opset_imports=operators)


if __name__ == "__main__":
    GRAPH.write_bytes(build().SerializeToString())
