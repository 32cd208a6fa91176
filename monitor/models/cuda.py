"""Running a graph on an NVIDIA GPU, fed from arrays that CuPy keeps there."""

from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import cupy
import cupyx
import numpy as np
import onnxruntime

from monitor.audio.samples import Floats
from monitor.models.bundle import Graph
from monitor.models.frontend import order_statistic
from monitor.models.onnx_session import CUDA, OnnxSession
from monitor.models.runtime import Arrays

OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",
    "prefer_nhwc": "1",
    "use_tf32": "0",  # its ten bits would move BirdNET's confidences by up to 0.07
}

with redirect_stdout(StringIO()):
    onnxruntime.preload_dlls()

# A thread for each value counts the smaller ones in its row. The one with the wanted rank writes.
_select = cupy.ElementwiseKernel(
    "raw float32 values, raw int64 ranks, int32 width",
    "raw float32 selected",
    """
    const long long row = i / width;
    const float* others = &values[row * width];
    const float own = values[i];
    int below = 0, equal = 0;
    for (int at = 0; at < width; at++) {
        below += others[at] < own;
        equal += others[at] == own;
    }
    if (below <= ranks[row] && ranks[row] < below + equal) selected[row] = own;
    """,
    "order_statistic",
)


@order_statistic.register(cupy.ndarray)
def _order_statistic_on_gpu(values: Any, ranks: Any) -> Any:
    """CuPy would sort all the rows as one long array."""
    selected = cupy.zeros((*values.shape[:-1], 1), np.float32)
    ranks = cupy.ascontiguousarray(cupy.broadcast_to(ranks, selected.shape), np.int64)
    _select(cupy.ascontiguousarray(values), ranks, values.shape[-1], selected, size=values.size)
    return selected


class CudaSession(OnnxSession):
    """Every run has the same size and addresses, since cuDNN plans anew for each shape.

    A graph that `export` made for the GPU is recorded once, as a CUDA graph, and replayed. The
    recording belongs to the thread that made it, so always call from the same thread.
    """

    arrays = Arrays(cupy, cupyx.empty_pinned)

    def __init__(
        self, folder: Path, graph: Graph, batch_size: int, *, embeds: bool = False
    ) -> None:
        options = OPTIONS | {"enable_cuda_graph": "1" if graph.gpu_file else "0"}
        path = folder / (graph.gpu_file or graph.file)
        self._open(path, graph, CUDA, options, batch_size, embeds=embeds)
        self._batch_size = self.inputs[0].shape[0] or batch_size
        self._binding = self._session.io_binding()
        for name in self._wanted:
            self._binding.bind_output(name, "cuda")
        self._buffers: list[Any] = []

    def _bind(self, inputs: Sequence[Floats]) -> None:
        for port, array in zip(self.inputs, inputs, strict=True):
            buffer = cupy.zeros((self._batch_size, *array.shape[1:]), np.float32)
            self._binding.bind_input(
                port.name, "cuda", 0, np.float32, buffer.shape, buffer.data.ptr
            )
            self._buffers.append(buffer)

    def _run_batch(self, inputs: Sequence[Floats]) -> list[Floats]:
        if not self._buffers:
            self._bind(inputs)
        count = len(inputs[0])
        for buffer, array in zip(self._buffers, inputs, strict=True):
            buffer[:count] = cupy.asarray(array)
        cupy.cuda.get_current_stream().synchronize()
        self._session.run_with_iobinding(self._binding)
        return [output[:count] for output in self._binding.copy_outputs_to_cpu()]


def gpu_count() -> int:
    return int(cupy.cuda.runtime.getDeviceCount())


def gpu_memory_bytes() -> tuple[int, int]:
    """Free and in all, on the first GPU."""
    free, total = cupy.cuda.runtime.memGetInfo()
    return free, total
