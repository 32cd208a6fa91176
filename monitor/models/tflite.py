"""TFLite graphs, behind the same interface as ONNX ones. They run on the CPU."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.models.runtime import NUMPY, Port


class TfliteSession:
    arrays = NUMPY

    def __init__(self, path: Path, output: str | None, *, runs_often: bool = True) -> None:
        """XNNPACK is faster, but it copies the weights and announces itself on standard error."""
        self._path = path
        self._local = threading.local()
        self._resolver = (
            OpResolverType.AUTO if runs_often else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        )
        interpreter = self._interpreter()
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        self.inputs, self.outputs = (
            [Port(port["name"], tuple(map(int, port["shape"]))) for port in ports]
            for ports in (inputs, outputs)
        )
        self._inputs = [port["index"] for port in inputs]
        self._output = next(port["index"] for port in outputs if output in (None, port["name"]))

    def _interpreter(self) -> Any:
        """One a thread: an interpreter holds the state of its call."""
        if not hasattr(self._local, "interpreter"):
            try:
                self._local.interpreter = Interpreter(
                    str(self._path), num_threads=1, experimental_op_resolver_type=self._resolver
                )
                self._local.interpreter.allocate_tensors()
            except (ValueError, RuntimeError) as error:
                raise SongpostError(f"cannot load {self._path}: {error}") from None
        return self._local.interpreter

    def run(self, inputs: Sequence[Floats]) -> Floats:
        interpreter, rows = self._interpreter(), []
        for arrays in zip(*inputs, strict=True):
            for index, array in zip(self._inputs, arrays, strict=True):
                interpreter.set_tensor(index, array[None])
            interpreter.invoke()
            rows.append(interpreter.get_tensor(self._output).ravel())
        return np.array(rows, np.float32)
