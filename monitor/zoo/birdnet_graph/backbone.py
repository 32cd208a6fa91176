"""BirdNET's network from its spectrograms on, translated operator by operator."""

from typing import Any

import numpy as np

from monitor.zoo.birdnet_graph.builder import GraphBuilder
from monitor.zoo.birdnet_graph.tflite_file import Operator, TfliteFile, UnsupportedGraph

SHAPE_ARITHMETIC = {"SHAPE", "STRIDED_SLICE", "PACK"}
POOLS = {"AVERAGE_POOL_2D": "AveragePool", "MAX_POOL_2D": "MaxPool"}
CHANNEL_MULTIPLE = 4  # that ONNX Runtime needs, to keep to its fast layout
CHANNEL_BLOCK = 16


def _spare_channels(count: int) -> int:
    """The channels of zeros that let a squeeze layer's 18 or 27 stay in the fast layout."""
    if count < CHANNEL_MULTIPLE or count % CHANNEL_MULTIPLE == 0:
        return 0
    return -count % CHANNEL_BLOCK


def _steps(operator: Operator) -> dict[str, Any]:
    return {
        "strides": [operator.options.strideH, operator.options.strideW],
        "auto_pad": "SAME_UPPER" if operator.keeps_size else "VALID",
    }


class Backbone:
    """Tensors with four axes become channels-first."""

    def __init__(self, file: TfliteFile, builder: GraphBuilder) -> None:
        self._file = file
        self._node = builder.node
        self.embedding = ""  # the name of what the last dense layer reads
        self._names: dict[int, str] = {}  # in ONNX, by tensor
        self._paddings: dict[int, Operator] = {}  # by the tensor that each would make

    def _operand(self, tensor: int, rank: int) -> Any:
        """A computed tensor's name, or a constant with one value a channel."""
        constant = self._file.constant(tensor)
        if constant is None:
            return self._names[tensor]
        return constant.reshape(-1, *[1] * (rank - 2))

    def _convolution(self, operator: Operator) -> str:
        """It takes over the padding before it, which would otherwise copy the whole input."""
        source = operator.inputs[0]
        steps = _steps(operator)
        if padding := self._paddings.get(source):
            source, amounts = padding.inputs
            before, after = self._file.constant(amounts)[1:3].T.tolist()
            steps |= {"auto_pad": "NOTSET", "pads": before + after}
        kernel, bias = map(self._file.constant, operator.inputs[1:])
        if operator.kind == "DEPTHWISE_CONV_2D":
            kernel = kernel.transpose(3, 0, 1, 2)
            return self._node("Conv", self._names[source], kernel, bias, group=len(kernel), **steps)
        kernel = kernel.transpose(0, 3, 1, 2)
        spare_outputs, spare_inputs = map(_spare_channels, kernel.shape[:2])
        kernel = np.pad(kernel, ((0, spare_outputs), (0, spare_inputs), (0, 0), (0, 0)))
        bias = np.pad(bias, (0, spare_outputs))
        return self._node("Conv", self._names[source], kernel, bias, **steps)

    def _operator(self, operator: Operator) -> str:
        kind = operator.kind
        first = self._names.get(operator.inputs[0], "")
        match kind:
            case "CONV_2D" | "DEPTHWISE_CONV_2D":
                return self._convolution(operator)
            case "AVERAGE_POOL_2D" | "MAX_POOL_2D":
                size = [operator.options.filterHeight, operator.options.filterWidth]
                return self._node(POOLS[kind], first, kernel_shape=size, **_steps(operator))
            case "ADD" | "MUL":
                rank = len(self._file.shape(operator.output))
                operands = [self._operand(tensor, rank) for tensor in operator.inputs]
                return self._node(kind.title(), *operands)
            case "LOGISTIC":
                return self._node("Sigmoid", first)
            case "CONCATENATION":
                parts = [self._names[tensor] for tensor in operator.inputs]
                return self._node("Concat", *parts, axis=1)
            case "MEAN":
                return self._node("GlobalAveragePool", first)
            case "RESHAPE":  # it only ever puts back the two axes that MEAN keeps here
                return first
            case "FULLY_CONNECTED":
                constants = map(self._file.constant, operator.inputs[1:])
                self.embedding = self._node("Flatten", first)
                return self._node("Gemm", self.embedding, *constants, transB=1)
        raise UnsupportedGraph(kind)

    def translate(self, spectrograms: str, joined_at: int) -> str:
        """Gives the name of the scores. The operator at `joined_at` made the spectrograms."""
        joining, *operators = self._file.operators[joined_at:]
        self._names[joining.output] = spectrograms
        for operator in operators:
            if operator.kind == "PAD":
                self._paddings[operator.output] = operator
            elif operator.kind not in SHAPE_ARITHMETIC:
                name = self._operator(operator)
                self._names[operator.output] = (
                    self._node("Relu", name) if operator.has_relu else name
                )
        return self._names[self._file.output]
