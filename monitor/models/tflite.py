"""TFLite graphs, behind the same interface as ONNX ones. They run on the CPU."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.models.bundle import Entry, Graph
from monitor.models.runtime import NUMPY, Port, embedding_output


def _with_embedding(path: Path, named: str | None) -> tuple[bytes | None, int | None]:
    """The graph with its embedding among its outputs, if that is a change, and that tensor.

    Unless it is named, or is an output already, it is what the last dense layer reads.
    """
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.tools.flatbuffer_utils import convert_object_to_bytearray

    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    graph = model.subgraphs[0]
    names = [(tensor.name or b"").decode() for tensor in graph.tensors]
    if output := embedding_output([names[tensor] for tensor in graph.outputs], named):
        return None, names.index(output)
    kinds = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    tensors = [
        int(operator.inputs[0])
        for operator in graph.operators
        if kinds[operator.opcodeIndex] == schema.BuiltinOperator.FULLY_CONNECTED
    ]
    if named in names:
        tensors = [names.index(named)]
    if not tensors:
        return None, None
    graph.outputs = [*graph.outputs, tensors[-1]]
    return bytes(convert_object_to_bytearray(model)), tensors[-1]


def _values(interpreter: Any, port: dict[str, Any]) -> Floats:
    """An output's row, as real numbers even if the graph keeps it in integers."""
    row = interpreter.get_tensor(port["index"]).ravel().astype(np.float32)
    scale, zero = port["quantization"]
    return np.asarray((row - zero) * scale if scale else row, np.float32)


class TfliteSession:
    arrays = NUMPY

    def __init__(self, path: Path, graph: Graph, *, embeds: bool = False) -> None:
        self._path = path
        self._local = threading.local()
        # XNNPACK is faster, but it copies the weights and announces itself on standard error.
        runs_often = isinstance(graph, Entry)
        self._resolver = (
            OpResolverType.AUTO if runs_often else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        )
        self._content, embedding = (
            _with_embedding(path, graph.embedding) if embeds else (None, None)
        )
        self.embeds = embedding is not None
        interpreter = self._interpreter()
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        self.inputs, self.outputs = (
            [Port(port["name"], tuple(map(int, port["shape"]))) for port in ports]
            for ports in (inputs, outputs)
        )
        self._inputs = [port["index"] for port in inputs]
        self._wanted = [next(port for port in outputs if graph.output in (None, port["name"]))]
        self._wanted += [port for port in outputs if port["index"] == embedding]

    def _interpreter(self) -> Any:
        """One a thread: an interpreter holds the state of its call."""
        if not hasattr(self._local, "interpreter"):
            try:
                self._local.interpreter = Interpreter(
                    None if self._content else str(self._path),
                    self._content,
                    num_threads=1,
                    experimental_op_resolver_type=self._resolver,
                )
                self._local.interpreter.allocate_tensors()
            except (ValueError, RuntimeError) as error:
                raise SongpostError(f"cannot load {self._path}: {error}") from None
        return self._local.interpreter

    def run_all(self, inputs: Sequence[Floats]) -> list[Floats]:
        interpreter, rows = self._interpreter(), []
        for arrays in zip(*inputs, strict=True):
            for index, array in zip(self._inputs, arrays, strict=True):
                interpreter.set_tensor(index, array[None])
            interpreter.invoke()
            rows.append([_values(interpreter, port) for port in self._wanted])
        return [np.array(output) for output in zip(*rows, strict=True)]

    def run(self, inputs: Sequence[Floats]) -> Floats:
        return self.run_all(inputs)[0]
