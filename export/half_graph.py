"""From a float32 graph to a half-precision one for a GPU, which shares the int8 graph's weights."""

from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

HALF_MAX = 65_504


def _cast(source: str, target: str, data_type: int) -> NodeProto:
    return helper.make_node("Cast", [source], [target], to=data_type)


def _halved(tensor: TensorProto) -> TensorProto:
    if tensor.data_type != TensorProto.FLOAT:
        return tensor
    array = numpy_helper.to_array(tensor).clip(-HALF_MAX, HALF_MAX)
    return numpy_helper.from_array(array.astype(np.float16), tensor.name)


def _weights(
    graph: onnx.GraphProto, int8_graph: onnx.GraphProto
) -> tuple[list[TensorProto], list[NodeProto]]:
    """The tensors to store, and the nodes that turn those in int8 into half precision."""
    stored = {tensor.name: tensor for tensor in int8_graph.initializer}
    tensors: list[TensorProto] = []
    nodes: list[NodeProto] = []
    for tensor in graph.initializer:
        name = tensor.name
        quantised = stored.get(f"{name}_quantized")
        if quantised is None or quantised.data_location != TensorProto.EXTERNAL:
            tensors.append(_halved(tensor))
            continue
        one_per_channel = (-1,) + (1,) * (len(tensor.dims) - 1)
        scale = numpy_helper.to_array(stored[f"{name}_scale"]).reshape(one_per_channel)
        tensors += [quantised, numpy_helper.from_array(scale, f"{name}_scale")]
        nodes += [
            _cast(quantised.name, f"{name}_steps", TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}_steps", f"{name}_scale"], [f"{name}_float"]),
            _cast(f"{name}_float", name, TensorProto.FLOAT16),
        ]
    return tensors, nodes


def _nodes(graph: onnx.GraphProto) -> list[NodeProto]:
    """Copies of the graph's nodes, between casts that keep its inputs and outputs in float32."""
    inner = {port.name: f"{port.name}_half" for port in (*graph.input, *graph.output)}
    nodes = [_cast(port.name, inner[port.name], TensorProto.FLOAT16) for port in graph.input]
    for original in graph.node:
        node = NodeProto()
        node.CopyFrom(original)
        node.input[:] = [inner.get(name, name) for name in original.input]
        node.output[:] = [inner.get(name, name) for name in original.output]
        for attribute in node.attribute:
            if (
                node.op_type == "Cast"
                and attribute.name == "to"
                and attribute.i == TensorProto.FLOAT
            ):
                attribute.i = TensorProto.FLOAT16
        nodes.append(node)
    nodes += [_cast(inner[port.name], port.name, TensorProto.FLOAT) for port in graph.output]
    return nodes


def half_graph(model: onnx.ModelProto, int8_path: Path) -> onnx.ModelProto:
    """`model` in half precision, to be saved beside its int8 graph, which must not be fused yet.

    Its weights are unpacked from the int8 graph's file of weights once, as it loads.
    """
    graph = model.graph
    int8_graph = onnx.load(int8_path, load_external_data=False).graph
    tensors, unpacking = _weights(graph, int8_graph)
    nodes = unpacking + _nodes(graph)
    half = helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors)
    return helper.make_model(half, opset_imports=model.opset_import, ir_version=model.ir_version)
