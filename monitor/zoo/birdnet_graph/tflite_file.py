"""Reading a TFLite file. Operators are known by their position, and tensors by their index."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

KINDS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
TYPES = {schema.TensorType.FLOAT32: np.float32, schema.TensorType.INT32: np.int32}


class UnsupportedGraph(Exception):
    """The file is not built as BirdNET 2.4 is."""


class Operator(NamedTuple):
    kind: str
    inputs: list[int]
    output: int
    options: Any

    @property
    def has_relu(self) -> bool:
        activation = getattr(self.options, "fusedActivationFunction", None)
        return bool(activation == schema.ActivationFunctionType.RELU)

    @property
    def keeps_size(self) -> bool:
        """Whether a convolution or a pool pads its own input."""
        return bool(self.options.padding == schema.Padding.SAME)


class TfliteFile:
    def __init__(self, path: Path) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
        graph = self._model.subgraphs[0]
        self._tensors = graph.tensors
        self.output = int(graph.outputs[0])
        kinds = [
            KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]
            for code in self._model.operatorCodes
        ]
        self.operators = [
            Operator(
                kinds[each.opcodeIndex],
                [int(tensor) for tensor in each.inputs if tensor >= 0],
                int(each.outputs[0]),
                each.builtinOptions,
            )
            for each in graph.operators
        ]

    def shape(self, tensor: int) -> list[int]:
        shape = self._tensors[tensor].shape
        return [] if shape is None else list(map(int, shape))

    def constant(self, tensor: int) -> Any:
        """A tensor's value, or None if it is computed."""
        described = self._tensors[tensor]
        data = self._model.buffers[described.buffer].data
        if data is None:
            return None
        return np.frombuffer(data, TYPES[described.type]).reshape(self.shape(tensor))

    def parameter(self, position: int) -> Any:
        """An operator's second input, which is a constant."""
        return self.constant(self.operators[position].inputs[1])

    def next(self, kind: str, position: int) -> int:
        """The nearest operator of a kind, from a position onwards."""
        while self.operators[position].kind != kind:
            position += 1
        return position

    def previous(self, kind: str, position: int) -> int:
        while self.operators[position].kind != kind:
            position -= 1
        return position
