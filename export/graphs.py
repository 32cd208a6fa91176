"""From a torch network to ONNX graphs: int8 for a CPU and half precision for a GPU.

The two graphs are small files that point into one file of int8 weights.
"""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from torch import nn

from monitor.audio.samples import Floats
from monitor.models.sessions import CPU

OPSET = 17  # ONNX Runtime refuses the newest that `onnx` writes
HALF_MAX = 65_504
INPUTS = ("pictures", "contexts")
INTEGER_OPS = ["Conv", "Gemm", "Add", "Relu", "Clip", "MaxPool", "AveragePool", "Concat"]
SMOOTHING = {"kernel_shape": [3, 3], "strides": [1, 1], "pads": [1] * 4, "count_include_pad": 1}
POINTWISE = {"kernel_shape": [1, 1], "strides": [1, 1], "pads": [0] * 4, "group": 1}
KERNEL = "_mean"  # marks a constant that was not learnt


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def _smooth_late(graph: onnx.GraphProto) -> None:
    """Where a 3 x 3 mean feeds a 1 x 1 convolution, take the mean afterwards, as a convolution.

    The result is the same on far fewer channels. Those means are a fifth of InceptionV3's time.
    """
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    for pool in [node for node in graph.node if node.op_type == "AveragePool"]:
        readers = [node for node in graph.node if pool.output[0] in node.input]
        if not (
            len(readers) == 1
            and (mix := readers[0]).op_type == "Conv"
            and _attributes(pool).items() >= SMOOTHING.items()
            and _attributes(mix).items() >= POINTWISE.items()
        ):
            continue
        (maps,), (between,), (_, weights, *bias) = pool.input, pool.output, mix.input
        channels, kernel = shapes[weights][0], f"{between}{KERNEL}"
        graph.initializer.append(
            numpy_helper.from_array(np.full((channels, 1, 3, 3), 1 / 9, np.float32), kernel)
        )
        pool.CopyFrom(helper.make_node("Conv", [maps, weights], [between], pool.name))
        mix.CopyFrom(
            helper.make_node(
                "Conv", [between, kernel, *bias], mix.output, mix.name, group=channels, pads=[1] * 4
            )
        )


def float_graph(network: nn.Module, example: Sequence[Floats], path: Path) -> None:
    names = list(INPUTS[: len(example)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(torch.from_numpy(array[:1]) for array in example),
            path,
            input_names=names,
            output_names=["logits"],
            opset_version=OPSET,
            dynamo=False,
            dynamic_axes={name: {0: "batch"} for name in (*names, "logits")},
        )
    model = onnx.load(path)
    # The exporter shares equal constants through Identity nodes, which hides them from quantisation.
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in [
        node for node in model.graph.node if node.op_type == "Identity" and node.input[0] in weights
    ]:
        model.graph.initializer.append(
            numpy_helper.from_array(numpy_helper.to_array(weights[node.input[0]]), node.output[0])
        )
        model.graph.node.remove(node)
    for node in [node for node in model.graph.node if node.op_type == "Constant"]:
        model.graph.initializer.append(
            numpy_helper.from_array(numpy_helper.to_array(node.attribute[0].t), node.output[0])
        )
        model.graph.node.remove(node)
    _smooth_late(model.graph)
    onnx.save(model, path)


class _Feed(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Sequence[Floats]) -> None:
        self._rows = zip(*inputs, strict=True)

    def get_next(self) -> dict[str, Floats] | None:
        row = next(self._rows, None)
        return (
            None
            if row is None
            else {name: array[None] for name, array in zip(INPUTS, row, strict=False)}
        )


def integer_graph(source: Path, inputs: Sequence[Floats], path: Path, weights: str) -> None:
    """Static quantisation on real pictures. Weights take 7 bits: 8 overflow without VNNI."""
    logging.disable(logging.WARNING)  # the quantiser advises through the root logger
    try:
        with tempfile.TemporaryDirectory() as scratch:
            whole = Path(scratch, "whole.onnx")
            quantization.quantize_static(
                source,
                whole,
                _Feed(inputs),
                op_types_to_quantize=INTEGER_OPS,
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"]},
            )
            model = onnx.load(whole)
    finally:
        logging.disable(logging.NOTSET)
    for tensor in model.graph.initializer:
        is_learnt = len(tensor.dims) > 1 and KERNEL not in tensor.name
        if tensor.data_type == TensorProto.INT8 and is_learnt:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
            onnx.external_data_helper.set_external_data(tensor, weights)
    onnx.save(model, path)


def fuse(path: Path) -> None:
    """In place: the part of ONNX Runtime's work at loading that is the same on every CPU."""
    options, fused = onnxruntime.SessionOptions(), path.with_suffix(".fused.onnx")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath, options.log_severity_level = str(fused), 3
    onnxruntime.InferenceSession(path, options, [CPU])
    fused.replace(path)


def half_graph(source: Path, integer: Path, path: Path) -> None:
    """The float graph in half precision, with weights that are unpacked from int8 as it loads."""
    model = onnx.load(source)
    stored = {
        tensor.name: tensor
        for tensor in onnx.load(integer, load_external_data=False).graph.initializer
    }
    graph, before, tensors = model.graph, [], []
    for tensor in graph.initializer:
        name, packed = tensor.name, stored.get(f"{tensor.name}_quantized")
        if packed and packed.data_location == TensorProto.EXTERNAL:
            scale = numpy_helper.to_array(stored[f"{name}_scale"]).reshape(
                -1, *[1] * (len(tensor.dims) - 1)
            )
            tensors += [packed, numpy_helper.from_array(scale, f"{name}_scale")]
            before += [
                helper.make_node("Cast", [packed.name], [f"{name}_steps"], to=TensorProto.FLOAT),
                helper.make_node("Mul", [f"{name}_steps", f"{name}_scale"], [f"{name}_float"]),
                helper.make_node("Cast", [f"{name}_float"], [name], to=TensorProto.FLOAT16),
            ]
        else:
            array = numpy_helper.to_array(tensor)
            tensors.append(
                numpy_helper.from_array(
                    array.clip(-HALF_MAX, HALF_MAX).astype(np.float16)
                    if array.dtype == np.float32
                    else array,
                    name,
                )
            )
    ends = {port.name: f"{port.name}_half" for port in (*graph.input, *graph.output)}
    before += [
        helper.make_node("Cast", [port.name], [ends[port.name]], to=TensorProto.FLOAT16)
        for port in graph.input
    ]
    for node in graph.node:
        node.input[:], node.output[:] = (
            [ends.get(name, name) for name in names] for names in (node.input, node.output)
        )
        if node.op_type == "Cast" and node.attribute[0].i == TensorProto.FLOAT:
            node.attribute[0].i = TensorProto.FLOAT16
    after = helper.make_node("Cast", [ends["logits"]], ["logits"], to=TensorProto.FLOAT)
    half = helper.make_graph(
        [*before, *graph.node, after], graph.name, graph.input, graph.output, tensors
    )
    onnx.save(
        helper.make_model(half, opset_imports=model.opset_import, ir_version=model.ir_version), path
    )
