"""BirdNET 2.4's TFLite file as an ONNX graph, which is faster on a CPU and also runs on CUDA.

Each of its two spectrograms takes the real part of an FFT, so framing, window, FFT and mel bands
are one linear map. That becomes a matrix product; the rest is translated operator by operator.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto, helper, numpy_helper

OPERATORS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
TYPES = {schema.TensorType.FLOAT32: np.float32, schema.TensorType.INT32: np.int32}
SHAPE_ARITHMETIC = {"SHAPE", "STRIDED_SLICE", "PACK"}
CONVOLUTIONS = {"CONV_2D", "DEPTHWISE_CONV_2D"}
POOLS = {"AVERAGE_POOL_2D": "AveragePool", "MAX_POOL_2D": "MaxPool"}
OPSET = 17
IR_VERSION = 8


class UnsupportedGraph(Exception):
    """The file is not built as BirdNET 2.4 is."""


class _Translation:
    """Operators are known by their position in the file, and tensors by their index."""

    def __init__(self, path: Path, samples: int) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
        self._graph = self._model.subgraphs[0]
        self._samples = samples
        codes = [
            OPERATORS[max(code.builtinCode, code.deprecatedBuiltinCode)]
            for code in self._model.operatorCodes
        ]
        self._operators = [
            (codes[operator.opcodeIndex], operator) for operator in self._graph.operators
        ]
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []
        # The ONNX name of each tensor. Those with four axes become channels-first.
        self._names: dict[int, str] = {}

    def _constant(self, tensor: int) -> Any:
        """A tensor's value, or None if it is computed."""
        described = self._graph.tensors[tensor]
        data = self._model.buffers[described.buffer].data
        if data is None:
            return None
        shape = () if described.shape is None else described.shape
        return np.frombuffer(data, TYPES[described.type]).reshape(shape)

    def _weight(self, value: Any) -> str:
        name = f"w{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(np.array(value, order="C"), name))
        return name

    def _node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add an ONNX node, and return the name of its output. An input is a name or an array."""
        names = [given if isinstance(given, str) else self._weight(given) for given in inputs]
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _next(self, kind: str, position: int) -> int:
        """The nearest operator of a kind, from a position onwards."""
        while self._operators[position][0] != kind:
            position += 1
        return position

    def _previous(self, kind: str, position: int) -> int:
        while self._operators[position][0] != kind:
            position -= 1
        return position

    def _operator(self, position: int) -> Any:
        return self._operators[position][1]

    def _parameter(self, position: int) -> Any:
        """An operator's second input, which is a constant."""
        return self._constant(self._operator(position).inputs[1])

    def _hop_size(self, fft_at: int) -> int:
        """The file cuts the wave into small blocks, and steps over a number of them a frame."""
        blocks = self._operator(self._previous("GATHER", fft_at)).inputs[0]
        block_size = self._graph.tensors[blocks].shape[-1]
        blocks_a_hop = self._parameter(self._previous("RANGE", fft_at) + 1)
        return int(block_size * blocks_a_hop)

    def _filters(self, fft_at: int) -> Any:
        """(bands, samples of a frame): window function, FFT and mel bands as one matrix."""
        window = self._parameter(self._previous("MUL", fft_at))
        bands = self._parameter(self._next("FULLY_CONNECTED", fft_at))[::-1]
        bins_by_samples = np.outer(np.arange(bands.shape[1]), np.arange(window.size))
        cosines = np.cos(2 * np.pi * bins_by_samples / window.size)
        return bands @ cosines * window

    def _spectrogram(self, wave: str, fft_at: int) -> str:
        """(1, samples) -> (1, 1, bands, frames)

        With the wave cut into rows of one hop, a frame is a few rows that follow one another.
        So the filters can be a short convolution, whose channels are the samples of a row.
        """
        hop = self._hop_size(fft_at)
        filters = self._filters(fft_at)
        bands, frame_size = filters.shape
        frames = (self._samples - frame_size) // hop + 1
        rows_a_frame = math.ceil(frame_size / hop)
        rows = frames + rows_a_frame - 1
        filters = np.pad(filters, ((0, 0), (0, rows_a_frame * hop - frame_size)))
        kernel = filters.reshape(bands, rows_a_frame, hop).transpose(0, 2, 1)[:, :, None]
        padded = self._node("Pad", wave, np.array([0, 0, 0, rows * hop - self._samples]))
        in_rows = self._node("Reshape", padded, np.array([1, 1, rows, hop]))
        channels_first = self._node("Transpose", in_rows, perm=[0, 3, 1, 2])
        amplitude = self._node("Conv", channels_first, kernel.astype(np.float32))
        power = self._node("Mul", amplitude, amplitude)
        exponent = self._parameter(self._next("POW", fft_at))
        compressed = self._node("Exp", self._node("Mul", self._node("Log", power), exponent))
        return self._node("Reshape", compressed, np.array([1, 1, bands, frames]))

    def _normalised_wave(self) -> str:
        """The input, scaled to run from -1 to 1."""
        from_zero = self._node("Sub", "wave", self._node("ReduceMin", "wave", axes=[1]))
        epsilon = self._parameter(self._next("ADD", 0))
        height = self._node("Add", self._node("ReduceMax", from_zero, axes=[1]), epsilon)
        centred = self._node("Sub", self._node("Div", from_zero, height), np.float32(0.5))
        return self._node("Mul", centred, np.float32(2))

    def _front_end(self) -> int:
        """Translate the spectrograms, and return the position of the first operator after them."""
        ffts = [at for at, (kind, _) in enumerate(self._operators) if kind == "RFFT2D"]
        wave = self._normalised_wave()
        spectrograms = [self._spectrogram(wave, fft_at) for fft_at in ffts]
        join_at = self._next("CONCATENATION", self._next("POW", ffts[-1]))
        joined = self._operator(join_at).outputs[0]
        self._names[joined] = self._node("Concat", *spectrograms, axis=1)
        return join_at + 1

    def _operand(self, tensor: int, rank: int) -> Any:
        """A computed tensor's name, or a constant with one value a channel."""
        constant = self._constant(tensor)
        if constant is None:
            return self._names[tensor]
        return constant.reshape(-1, *[1] * (rank - 2))

    def _sliding(self, kind: str, first: str, constants: list[Any], options: Any) -> str:
        """A convolution or a pool."""
        steps = {
            "strides": [options.strideH, options.strideW],
            "auto_pad": "SAME_UPPER" if options.padding == schema.Padding.SAME else "VALID",
        }
        if kind in POOLS:
            size = [options.filterHeight, options.filterWidth]
            return self._node(POOLS[kind], first, kernel_shape=size, **steps)
        kernel, *bias = constants
        if kind == "CONV_2D":
            return self._node("Conv", first, kernel.transpose(0, 3, 1, 2), *bias, group=1, **steps)
        kernel = kernel.transpose(3, 0, 1, 2)
        return self._node("Conv", first, kernel, *bias, group=len(kernel), **steps)

    def _translate(self, kind: str, operator: Any) -> str:
        first = self._names.get(operator.inputs[0], "")
        constants = [self._constant(tensor) for tensor in operator.inputs[1:] if tensor >= 0]
        if kind in CONVOLUTIONS or kind in POOLS:
            return self._sliding(kind, first, constants, operator.builtinOptions)
        match kind:
            case "ADD" | "MUL":
                rank = len(self._graph.tensors[operator.outputs[0]].shape)
                operands = [self._operand(tensor, rank) for tensor in operator.inputs]
                return self._node(kind.title(), *operands)
            case "LOGISTIC":
                return self._node("Sigmoid", first)
            case "CONCATENATION":
                parts = [self._names[tensor] for tensor in operator.inputs]
                return self._node("Concat", *parts, axis=1)
            case "PAD":
                before_and_after = constants[0][[0, 3, 1, 2]].T
                return self._node("Pad", first, before_and_after.ravel().astype(np.int64))
            case "MEAN":
                return self._node("GlobalAveragePool", first)
            case "RESHAPE":  # it only ever puts back the two axes that MEAN keeps here
                return first
            case "FULLY_CONNECTED":
                return self._node("Gemm", self._node("Flatten", first), *constants, transB=1)
        raise UnsupportedGraph(kind)

    def model(self) -> onnx.ModelProto:
        backbone_at = self._front_end()
        for kind, operator in self._operators[backbone_at:]:
            if kind in SHAPE_ARITHMETIC:
                continue
            name = self._translate(kind, operator)
            activation = getattr(operator.builtinOptions, "fusedActivationFunction", None)
            if activation == schema.ActivationFunctionType.RELU:
                name = self._node("Relu", name)
            self._names[operator.outputs[0]] = name
        output = self._graph.outputs[0]
        output_shape = self._graph.tensors[output].shape.tolist()
        wave = helper.make_tensor_value_info("wave", TensorProto.FLOAT, [1, self._samples])
        scores = helper.make_tensor_value_info(self._names[output], TensorProto.FLOAT, output_shape)
        graph = helper.make_graph(self._nodes, "birdnet", [wave], [scores], self._weights)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )


def translate(source: Path, samples: int, target: Path) -> None:
    """The caller must compare the result with the original before trusting it."""
    try:
        onnx.save(_Translation(source, samples).model(), target)
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise UnsupportedGraph from error
