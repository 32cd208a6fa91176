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
from monitor.common.errors import SongpostError
from monitor.common.place import CONTEXT_SIZE
from monitor.models.bundle import Graph, Manifest
from monitor.models.frontend import power_spectrum, spectrogram
from monitor.models.sessions import CUDA, GPU_BATCH_SIZE, OnnxSession

BURST_SIZE = 2000  # samples of one level, in the noise that rehearsals hear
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


def rehearse(folder: Path, manifest: Manifest) -> None:
    """Raises unless the front end and the first networks give on CUDA what they give on the CPU."""
    halved = [member for member in manifest.members if member.gpu_file]
    rng = np.random.default_rng(0)
    for entry in (manifest.entries[0], *halved[:1]):
        on_gpu, spec = CudaSession(folder, entry), entry.front_end
        on_cpu = OnnxSession(
            folder, entry.model_copy(update={"file": entry.gpu_file or entry.file})
        )
        for _ in range(2):  # recorded, then replayed
            wave = rng.normal(0, 0.1, (1, spec.window_size)).astype(np.float32)
            wave *= (
                rng.random(spec.window_size // BURST_SIZE + 1).repeat(BURST_SIZE)[: wave.size] ** 4
            )
            outputs = []
            for session in (on_gpu, on_cpu):
                xp, own = session.arrays, session.arrays.asarray(wave)
                inputs = [
                    own
                    if spec.features == "waveform"
                    else spectrogram(power_spectrum(own, spec, xp), spec, xp)
                ]
                outputs.append(
                    session.run(
                        inputs + [np.zeros((1, CONTEXT_SIZE), np.float32)] * entry.reads_context
                    )
                )
            if not np.allclose(outputs[0], outputs[1], rtol=0.05, atol=0.5):
                raise SongpostError(f"{entry.name} gives other scores than on the CPU")


def gpus() -> tuple[int, int]:
    """How many there are, and the bytes that are free on the first."""
    return cupy.cuda.runtime.getDeviceCount(), cupy.cuda.runtime.memGetInfo()[0]
