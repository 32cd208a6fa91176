"""Making an ONNX graph give the embedding that it computes on the way to its scores."""

from pathlib import Path
from typing import NamedTuple

import onnx
from onnx import TensorProto, helper

from monitor.models.runtime import EMBEDDING, embedding_output

DENSE_LAYERS = {"Gemm", "QGemm", "MatMul", "QLinearMatMul", "MatMulInteger"}
QUANTISERS = {"QuantizeLinear", "DynamicQuantizeLinear"}


class Tapped(NamedTuple):
    """A graph to load, and its output that is the embedding, if it has one."""

    source: Path | bytes
    output: str | None


def _last_layer_input(graph: onnx.GraphProto, scores: str) -> str | None:
    """What the last dense layer before the scores reads, before any rounding to integers."""
    maker_of = {name: node for node in graph.node for name in node.output}
    node = maker_of.get(scores)
    while node and node.op_type not in DENSE_LAYERS:
        node = next((maker_of[name] for name in node.input if name in maker_of), None)
    if node is None:
        return None
    maker = maker_of.get(node.input[0])
    if maker is None:  # the layer reads the audio itself
        return None
    return str(maker.input[0] if maker.op_type in QUANTISERS else node.input[0])


def tapped(path: Path, scores: str | None, named: str | None) -> Tapped:
    """The file on disk stays as it is, and so do the scores."""
    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    outputs = [each.name for each in graph.output]
    if output := embedding_output(outputs, named):
        return Tapped(path, output)
    is_computed = any(named in node.output for node in graph.node)
    tensor = named if is_computed else _last_layer_input(graph, scores or outputs[0])
    if tensor is None:
        return Tapped(path, None)
    output = f"songpost.{EMBEDDING}"
    graph.node.append(helper.make_node("Cast", [tensor], [output], to=TensorProto.FLOAT))
    graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, None))
    return Tapped(model.SerializeToString(), output)
