"""Running a graph, on the CPU or on CUDA."""

import logging
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np
import onnxruntime

from monitor.audio.samples import Floats
from monitor.errors import SongpostError, UsageError
from monitor.models.bundle import Graph

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "cuda"]
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
CPU_BATCH_SIZE, GPU_BATCH_SIZE = 4, 64


class Port(NamedTuple):
    """An input or output of a graph. A free dimension is None."""

    name: str
    shape: tuple[int | None, ...]


class Session(Protocol):
    inputs: list[Port]
    outputs: list[Port]

    def run(self, inputs: Sequence[Floats]) -> Floats:
        """Arrays (batch, ...) in the order of `inputs` -> (batch, outputs)"""


class OnnxSession:
    def __init__(self, folder: Path, graph: Graph, provider: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        on_gpu = provider == CUDA
        path = folder / (graph.gpu_file or graph.file if on_gpu else graph.file)
        try:
            with redirect_stdout(StringIO()):  # it prints its complaints among our data
                session = onnxruntime.InferenceSession(
                    path,
                    options,
                    [(CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}) if on_gpu else CPU],
                    enable_fallback=0,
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
        self._session, self._output, self._on_gpu = (
            session,
            graph.output or self.outputs[0].name,
            on_gpu,
        )
        # Floating-point sums on a CPU depend on the size of the batch; integer sums do not.
        cpu_size = CPU_BATCH_SIZE if graph.quantised else 1
        self._fixed_size = self.inputs[0].shape[0]
        self._batch_size = self._fixed_size or (GPU_BATCH_SIZE if on_gpu else cpu_size)

    def _run_batch(self, inputs: Sequence[Floats]) -> Floats:
        count = len(inputs[0])
        # cuDNN plans anew for each shape, so a GPU sees only a few.
        size = self._fixed_size or (1 << (count - 1).bit_length() if self._on_gpu else count)
        feed = {
            port.name: array if size == count else np.resize(array, (size, *array.shape[1:]))
            for port, array in zip(self.inputs, inputs, strict=True)
        }
        return np.asarray(self._session.run([self._output], feed)[0][:count], np.float32).reshape(
            count, -1
        )

    def run(self, inputs: Sequence[Floats]) -> Floats:
        size = self._batch_size
        starts = range(0, len(inputs[0]), size)
        return np.concatenate(
            [self._run_batch([array[at : at + size] for array in inputs]) for at in starts]
        )


def open_session(folder: Path, graph: Graph, provider: str) -> Session:
    if graph.file.endswith(".tflite"):
        from monitor.models.tflite import TfliteSession

        return TfliteSession(folder / graph.file, graph.output)
    return OnnxSession(folder, graph, provider)


def cuda_problem(folder: Path, probe: Graph) -> str | None:
    """Why CUDA cannot be used, or None once a real graph has run on it."""
    import ctypes
    import sys

    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    try:
        with redirect_stdout(StringIO()):
            onnxruntime.preload_dlls()
        session = OnnxSession(folder, probe, CUDA)
        session.run([np.zeros([n or 1 for n in port.shape], np.float32) for port in session.inputs])
    except Exception as error:
        return f"{str(error).splitlines()[0]} (it needs a GPU and the extra 'cuda')"
    return None


def choose_provider(device: Device, folder: Path, probe: Graph) -> str:
    problem = "not wanted" if device == "cpu" else cuda_problem(folder, probe)
    if problem and device == "cuda":
        raise UsageError(f"CUDA does not work here: {problem}; mend that, or use --device cpu")
    return CPU if problem else CUDA
