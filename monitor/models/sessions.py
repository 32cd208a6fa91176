"""Running a graph, on the CPU or on CUDA."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import onnxruntime

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError, UsageError
from monitor.models.bundle import Graph, Manifest

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "cuda"]
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
CPU_BATCH_SIZE, GPU_BATCH_SIZE = 4, 32


class Port(NamedTuple):
    """An input or output of a graph. A free dimension is None."""

    name: str
    shape: tuple[int | None, ...]


class Session(Protocol):
    arrays: Any  # the library whose arrays it reads fastest: NumPy or CuPy
    inputs: list[Port]
    outputs: list[Port]

    def run(self, inputs: Sequence[Floats]) -> Floats:
        """Arrays (batch, ...) in the order of `inputs` -> (batch, outputs)"""


class OnnxSession:
    """On the CPU."""

    arrays: Any = np

    def __init__(self, folder: Path, graph: Graph) -> None:
        self._open(folder / graph.file, graph, CPU, {})
        # Floating-point sums on a CPU depend on the size of the batch; integer sums do not.
        self._batch_size = self.inputs[0].shape[0] or (CPU_BATCH_SIZE if graph.quantised else 1)

    def _open(
        self,
        path: Path,
        graph: Graph,
        provider: str,
        its_options: dict[str, str],
        batch_size: int = 0,
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_cpu_mem_arena = False  # each network would keep its own peak
        if batch_size:
            options.add_free_dimension_override_by_name("batch", batch_size)
        try:
            session = onnxruntime.InferenceSession(
                path, options, [(provider, its_options)], enable_fallback=0
            )
        except Exception as error:  # its errors share no base class
            raise SongpostError(f"cannot load {path}: {str(error).splitlines()[0]}") from None
        if session.get_providers()[0] != provider:
            raise SongpostError("ONNX Runtime could not start CUDA")
        self.inputs, self.outputs = (
            [
                Port(port.name, tuple(n if isinstance(n, int) else None for n in port.shape))
                for port in ports
            ]
            for ports in (session.get_inputs(), session.get_outputs())
        )
        self._session, self._output = session, graph.output or self.outputs[0].name

    def _run_batch(self, inputs: Sequence[Floats]) -> Floats:
        count = len(inputs[0])
        size = self.inputs[0].shape[0] or count
        feed = {
            port.name: array if size == count else np.resize(array, (size, *array.shape[1:]))
            for port, array in zip(self.inputs, inputs, strict=True)
        }
        output: Floats = self._session.run([self._output], feed)[0]
        return output[:count]

    def run(self, inputs: Sequence[Floats]) -> Floats:
        count, size = len(inputs[0]), self._batch_size
        parts = [
            self._run_batch([array[at : at + size] for array in inputs])
            for at in range(0, count, size)
        ]
        return np.concatenate(parts, dtype=np.float32).reshape(count, -1)


def open_session(folder: Path, graph: Graph, provider: str) -> Session:
    if graph.file.endswith(".tflite"):
        from monitor.models.tflite import TfliteSession

        return TfliteSession(folder / graph.file, graph.output)
    if provider == CUDA:
        from monitor.models.cuda import CudaSession

        return CudaSession(folder, graph)
    return OnnxSession(folder, graph)


def cuda_problem(folder: Path, manifest: Manifest) -> str | None:
    """Why CUDA cannot be used, or None once real graphs have run on it, and rightly."""
    import ctypes
    import sys

    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    try:
        from monitor.models.cuda import rehearse

        rehearse(folder, manifest)
    except Exception as error:
        return f"{str(error).strip().splitlines()[0]} (it needs a GPU and the extra 'cuda')"
    return None


def choose_provider(device: Device, folder: Path, manifest: Manifest) -> tuple[str, str | None]:
    problem = "not wanted" if device == "cpu" else cuda_problem(folder, manifest)
    if problem and device == "cuda":
        raise UsageError(f"CUDA does not work here: {problem}; mend that, or use --device cpu")
    if problem in (None, "not wanted", "no NVIDIA driver is installed"):
        return CPU if problem else CUDA, None
    return CPU, f"the GPU is not used: {problem}"
