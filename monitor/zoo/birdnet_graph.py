"""BirdNET 2.4's TFLite file as an ONNX graph, which is faster on a CPU and also runs on CUDA.

Each of its two spectrograms takes the real part of an FFT, so framing, window, FFT and mel bands
are one linear map. That becomes a matrix product; the rest is translated operator by operator.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto, helper, numpy_helper

OPERATORS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
TYPES = {schema.TensorType.FLOAT32: np.float32, schema.TensorType.INT32: np.int32}
SHAPE_ARITHMETIC = {"SHAPE", "STRIDED_SLICE", "PACK"}
SAME_PADDING, RELU = 0, 1
OPSET, IR_VERSION = 17, 8


class UnsupportedGraph(Exception):
    """The file is not built as BirdNET 2.4 is."""


class _Translation:
    def __init__(self, path: Path, samples: int) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
        self._graph, self._samples = self._model.subgraphs[0], samples
        codes = [
            OPERATORS[max(code.builtinCode, code.deprecatedBuiltinCode)]
            for code in self._model.operatorCodes
        ]
        self._operators = [
            (codes[operator.opcodeIndex], operator) for operator in self._graph.operators
        ]
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[TensorProto] = []
        self._names: dict[
            int, str
        ] = {}  # by TFLite tensor; those with four axes are channels-first here

    def _constant(self, tensor: int) -> Any:
        own = self._graph.tensors[tensor]
        data = self._model.buffers[own.buffer].data
        return (
            None
            if data is None
            else np.frombuffer(data, TYPES[own.type]).reshape(
                () if own.shape is None else own.shape
            )
        )

    def _node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a name or an array."""
        name, names = f"{kind}{len(self._nodes)}", []
        for given in inputs:
            if not isinstance(given, str):
                self._weights.append(
                    numpy_helper.from_array(np.array(given, order="C"), f"w{len(self._weights)}")
                )
            names.append(given if isinstance(given, str) else self._weights[-1].name)
        self._nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _nearest(self, kind: str, at: int, step: int) -> tuple[int, Any]:
        while self._operators[at][0] != kind:
            at += step
        return at, self._operators[at][1]

    def _spectrogram(self, wave: str, fft_at: int) -> str:
        """(1, samples) -> (1, 1, bands, frames)"""
        window = self._constant(self._nearest("MUL", fft_at, -1)[1].inputs[1])
        block = self._graph.tensors[self._nearest("GATHER", fft_at, -1)[1].inputs[0]].shape[-1]
        hop = int(
            block
            * self._constant(
                self._operators[self._nearest("RANGE", fft_at, -1)[0] + 1][1].inputs[1]
            )
        )
        bands = self._constant(self._nearest("FULLY_CONNECTED", fft_at, 1)[1].inputs[1])[::-1]
        cosines = np.cos(
            2 * np.pi * np.outer(np.arange(bands.shape[1]), np.arange(window.size)) / window.size
        )
        # Cut into rows of one hop, the wave is a picture, and the framing a short convolution.
        frames, taps = (self._samples - window.size) // hop + 1, -(-window.size // hop)
        kernel = np.pad(bands @ cosines * window, ((0, 0), (0, taps * hop - window.size))).reshape(
            -1, taps, hop
        )
        rows = frames + taps - 1
        fitted = self._node("Pad", wave, np.array([0, 0, 0, rows * hop - self._samples]))
        spectrogram = self._node(
            "Transpose",
            self._node("Reshape", fitted, np.array([1, 1, rows, hop])),
            perm=[0, 3, 1, 2],
        )
        linear = self._node(
            "Conv", spectrogram, kernel.transpose(0, 2, 1)[:, :, None].astype(np.float32)
        )
        exponent = self._constant(self._nearest("POW", fft_at, 1)[1].inputs[1])
        compressed = self._node(
            "Exp", self._node("Mul", self._node("Log", self._node("Mul", linear, linear)), exponent)
        )
        return self._node("Reshape", compressed, np.array([1, 1, len(bands), frames]))

    def _front_end(self) -> int:
        """Returns the first operator after it."""
        ffts = [at for at, (kind, _) in enumerate(self._operators) if kind == "RFFT2D"]
        raised = self._node("Sub", "wave", self._node("ReduceMin", "wave", axes=[1]))
        span = self._node(
            "Add",
            self._node("ReduceMax", raised, axes=[1]),
            self._constant(self._nearest("ADD", 0, 1)[1].inputs[1]),
        )
        wave = self._node(
            "Mul",
            self._node("Sub", self._node("Div", raised, span), np.float32(0.5)),
            np.float32(2),
        )
        at, joining = self._nearest("CONCATENATION", self._nearest("POW", ffts[-1], 1)[0], 1)
        self._names[joining.outputs[0]] = self._node(
            "Concat", *(self._spectrogram(wave, fft) for fft in ffts), axis=1
        )
        return at + 1

    def _operand(self, tensor: int, rank: int) -> Any:
        constant = self._constant(tensor)
        return self._names[tensor] if constant is None else constant.reshape(-1, *[1] * (rank - 2))

    def _translate(self, kind: str, operator: Any) -> str:
        first, options = self._names.get(operator.inputs[0], ""), operator.builtinOptions
        constants = [self._constant(tensor) for tensor in operator.inputs[1:] if tensor >= 0]
        if kind in ("CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D"):
            sliding = {
                "strides": [options.strideH, options.strideW],
                "auto_pad": "SAME_UPPER" if options.padding == SAME_PADDING else "VALID",
            }
            if "POOL" in kind:
                return self._node(
                    "MaxPool" if "MAX" in kind else "AveragePool",
                    first,
                    kernel_shape=[options.filterHeight, options.filterWidth],
                    **sliding,
                )
            kernel = constants[0].transpose((0, 3, 1, 2) if kind == "CONV_2D" else (3, 0, 1, 2))
            return self._node(
                "Conv",
                first,
                kernel,
                *constants[1:],
                group=1 if kind == "CONV_2D" else len(kernel),
                **sliding,
            )
        if kind in ("ADD", "MUL"):
            rank = len(self._graph.tensors[operator.outputs[0]].shape)
            return self._node(
                kind.title(), *(self._operand(tensor, rank) for tensor in operator.inputs)
            )
        translations = {
            "LOGISTIC": lambda: self._node("Sigmoid", first),
            "CONCATENATION": lambda: self._node(
                "Concat", *(self._names[tensor] for tensor in operator.inputs), axis=1
            ),
            "PAD": lambda: self._node(
                "Pad", first, constants[0][[0, 3, 1, 2]].T.ravel().astype(np.int64)
            ),
            "MEAN": lambda: self._node("GlobalAveragePool", first),
            "RESHAPE": lambda: first,  # only ever puts back the two axes that MEAN keeps here
            "FULLY_CONNECTED": lambda: self._node(
                "Gemm", self._node("Flatten", first), *constants, transB=1
            ),
        }
        return translations[kind]()

    def model(self) -> onnx.ModelProto:
        for kind, operator in self._operators[self._front_end() :]:
            if kind not in SHAPE_ARITHMETIC:
                name = self._translate(kind, operator)
                activation = getattr(operator.builtinOptions, "fusedActivationFunction", 0)
                self._names[operator.outputs[0]] = (
                    self._node("Relu", name) if activation == RELU else name
                )
        output = self._graph.outputs[0]
        ports = (
            ("wave", [1, self._samples]),
            (self._names[output], self._graph.tensors[output].shape.tolist()),
        )
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in ports
        )
        graph = helper.make_graph(self._nodes, "birdnet", inputs, outputs, self._weights)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )


def translate(source: Path, samples: int, target: Path) -> None:
    """The caller must compare the result with the original before trusting it."""
    try:
        onnx.save(_Translation(source, samples).model(), target)
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise UnsupportedGraph from error
