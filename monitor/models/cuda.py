"""Running a graph on an NVIDIA GPU, fed from arrays that CuPy keeps there."""

from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import onnxruntime

from monitor.audio.samples import Floats
from monitor.models.bundle import Graph
from monitor.models.sessions import CUDA, GPU_BATCH_SIZE, OnnxSession

OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC", "prefer_nhwc": "1"}

with redirect_stdout(StringIO()):
    onnxruntime.preload_dlls()


class CudaSession(OnnxSession):
    """Every run has the same size and addresses, since cuDNN plans anew for each shape.

    A graph that `export` made for the GPU is recorded once and replayed. Call from one thread.
    """

    arrays = cupy

    def __init__(self, folder: Path, graph: Graph) -> None:
        options = OPTIONS | {"enable_cuda_graph": str(int(bool(graph.gpu_file)))}
        self._open(folder / (graph.gpu_file or graph.file), graph, CUDA, options, GPU_BATCH_SIZE)
        self._batch_size = self.inputs[0].shape[0] or GPU_BATCH_SIZE
        self._binding = self._session.io_binding()
        self._binding.bind_output(self._output, "cuda")
        self._buffers: list[Any] = []

    def _run_batch(self, inputs: Sequence[Floats]) -> Floats:
        count, size = len(inputs[0]), self._batch_size
        if not self._buffers:
            self._buffers = [cupy.zeros((size, *own.shape[1:]), np.float32) for own in inputs]
            for port, buffer in zip(self.inputs, self._buffers, strict=True):
                self._binding.bind_input(
                    port.name, "cuda", 0, np.float32, buffer.shape, buffer.data.ptr
                )
        for buffer, array in zip(self._buffers, inputs, strict=True):
            buffer[:count] = cupy.asarray(array)
        cupy.cuda.get_current_stream().synchronize()
        self._session.run_with_iobinding(self._binding)
        output: Floats = self._binding.copy_outputs_to_cpu()[0]
        return output[:count]


def rehearse(folder: Path, graph: Graph) -> None:
    """Raises unless CuPy's kernels and a real graph both run."""
    session = CudaSession(folder, graph)
    cupy.abs(cupy.fft.rfft(cupy.ones((2, 2), np.float32) @ cupy.ones((2, 4), np.float32))).get()
    session.run([np.zeros([n or 1 for n in port.shape], np.float32) for port in session.inputs])


def gpus() -> tuple[int, int]:
    """How many there are, and the bytes that are free on the first."""
    return cupy.cuda.runtime.getDeviceCount(), cupy.cuda.runtime.memGetInfo()[0]
