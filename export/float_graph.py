"""From a torch network to an ONNX graph in float32."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from monitor.audio.samples import Floats

OPSET = 18  # the oldest that torch writes; ONNX Runtime has CUDA kernels for all of it that we use
INPUTS = ("spectrograms", "contexts")
OUTPUT = "logits"
BATCH = "batch"
TRACED_BATCH_SIZE = 2  # torch takes a size of 1 for a constant
MEAN_KERNEL_SUFFIX = "_mean_kernel"  # marks a convolution's weights that were not learnt
MEAN_3X3 = {"kernel_shape": [3, 3], "strides": [1, 1], "pads": [1] * 4, "count_include_pad": 1}
POINTWISE = {"strides": [1, 1], "pads": [0] * 4, "group": 1}


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the advice that the exporter and the quantiser give to those who program with them."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _has_attributes(node: onnx.NodeProto, wanted: dict[str, Any]) -> bool:
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    return attributes.items() >= wanted.items()


def _readers(graph: onnx.GraphProto, value: str) -> list[onnx.NodeProto]:
    return [node for node in graph.node if value in node.input]


def _merge_concatenations(graph: onnx.GraphProto) -> None:
    """Where one concatenation only feeds another along the same axis, copy its inputs once."""
    for inner in [node for node in graph.node if node.op_type == "Concat"]:
        joined = inner.output[0]
        readers = _readers(graph, joined)
        if [node.op_type for node in readers] != ["Concat"]:
            continue
        outer = readers[0]
        if outer.attribute != inner.attribute:
            continue
        inputs: list[str] = []
        for name in outer.input:
            inputs += inner.input if name == joined else [name]
        outer.input[:] = inputs
        graph.node.remove(inner)


def _pool_after_convolution(graph: onnx.GraphProto) -> None:
    """Where a 3 x 3 mean feeds a 1 x 1 convolution, take the mean afterwards, as a convolution.

    The result is the same on far fewer channels. Those means are a fifth of InceptionV3's time.
    """
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    for pool in graph.node:
        if pool.op_type != "AveragePool" or not _has_attributes(pool, MEAN_3X3):
            continue
        between = pool.output[0]
        readers = _readers(graph, between)
        if [node.op_type for node in readers] != ["Conv"]:
            continue
        convolution = readers[0]
        _, weights, *bias = convolution.input
        channels, _, *kernel_shape = shapes[weights]
        if kernel_shape != [1, 1] or not _has_attributes(convolution, POINTWISE):
            continue
        kernel = np.full((channels, 1, 3, 3), 1 / 9, np.float32)
        kernel_name = f"{between}{MEAN_KERNEL_SUFFIX}"
        graph.initializer.append(numpy_helper.from_array(kernel, kernel_name))
        pointwise = helper.make_node("Conv", [pool.input[0], weights], [between], pool.name)
        mean = helper.make_node(
            "Conv",
            [between, kernel_name, *bias],
            convolution.output,
            convolution.name,
            group=channels,
            pads=[1] * 4,
        )
        pool.CopyFrom(pointwise)
        convolution.CopyFrom(mean)


def _drop_annotations(graph: onnx.GraphProto) -> None:
    """Drop the exporter's notes, which hold stack traces with this machine's paths.

    The shapes of inner values go too: whatever loads the graph infers them again.
    """
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        del part.metadata_props[:]


def float_graph(network: nn.Module, example: Sequence[Floats]) -> onnx.ModelProto:
    """The network's graph. Its inputs have the shapes of `example`, with a free batch size."""
    inputs = tuple(torch.zeros(TRACED_BATCH_SIZE, *array.shape[1:]) for array in example)
    with quietly():
        program = torch.onnx.export(
            network.eval(),
            inputs,
            input_names=INPUTS[: len(inputs)],
            output_names=[OUTPUT],
            opset_version=OPSET,
            dynamic_shapes=tuple({0: BATCH} for _ in inputs),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _merge_concatenations(model.graph)
    _pool_after_convolution(model.graph)
    _drop_annotations(model.graph)
    return model
