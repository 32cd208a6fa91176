"""Running an ONNX graph on the CPU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.models.bundle import Graph
from monitor.models.runtime import EMBEDDING, NUMPY, Port

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
CPU_BATCH_SIZE = 4
BATCH_SIZE_KEY = "songpost.cpu_batch_size"  # in a graph whose scores do not depend on the batch
FATAL_ONLY = 4  # ONNX Runtime's log level
WEIGHTS_FOLDER_KEY = "session.model_external_initializers_file_folder_path"


def _port(described: Any) -> Port:
    shape = tuple(size if isinstance(size, int) else None for size in described.shape)
    return Port(described.name, shape)


def _with_embedding(path: Path, graph: Graph) -> tuple[Path | bytes, str | None]:
    """What to load, and which output is the embedding. Few graphs need to be read for that."""
    if graph.embedding == EMBEDDING:
        return path, EMBEDDING
    from monitor.models.onnx_embedding import tapped

    return tapped(path, graph.output, graph.embedding)


class OnnxSession:
    """Runs on the calling thread, and any number of threads may call it."""

    arrays = NUMPY

    def __init__(self, folder: Path, graph: Graph, *, embeds: bool = False) -> None:
        self._open(folder / graph.file, graph, CPU, {}, embeds=embeds)
        # Floating-point sums on a CPU can depend on the size of the batch; integer sums do not.
        usual_size = CPU_BATCH_SIZE if graph.quantised else 1
        stated_size = self._session.get_modelmeta().custom_metadata_map.get(BATCH_SIZE_KEY)
        self._batch_size = self.inputs[0].shape[0] or int(stated_size or usual_size)

    def _open(
        self,
        path: Path,
        graph: Graph,
        provider: str,
        provider_options: dict[str, str],
        batch_size: int | None = None,
        *,
        embeds: bool,
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = FATAL_ONLY
        options.enable_cpu_mem_arena = False  # each network would keep its own peak
        if batch_size:
            options.add_free_dimension_override_by_name("batch", batch_size)
        try:
            source, embedding = _with_embedding(path, graph) if embeds else (path, None)
            if source is not path:
                options.add_session_config_entry(WEIGHTS_FOLDER_KEY, str(path.parent))
            self._session = onnxruntime.InferenceSession(
                source, options, [(provider, provider_options)], enable_fallback=0
            )
        except Exception as error:  # its errors share no base class
            raise SongpostError(f"cannot load {path}: {str(error).splitlines()[0]}") from None
        if self._session.get_providers()[0] != provider:
            raise SongpostError("ONNX Runtime could not start CUDA")
        self.inputs = [_port(each) for each in self._session.get_inputs()]
        self.outputs = [_port(each) for each in self._session.get_outputs()]
        self._wanted = [graph.output or self.outputs[0].name]
        self.embeds = any(port.name == embedding for port in self.outputs)
        if embedding and self.embeds:
            self._wanted.append(embedding)

    def _run_batch(self, inputs: Sequence[Floats]) -> list[Floats]:
        count = len(inputs[0])
        size = self.inputs[0].shape[0] or count
        feed = {
            port.name: array if size == count else np.resize(array, (size, *array.shape[1:]))
            for port, array in zip(self.inputs, inputs, strict=True)
        }
        return [output[:count] for output in self._session.run(self._wanted, feed)]

    def run_all(self, inputs: Sequence[Floats]) -> list[Floats]:
        count = len(inputs[0])
        batches = [
            self._run_batch([array[at : at + self._batch_size] for array in inputs])
            for at in range(0, count, self._batch_size)
        ]
        return [
            np.concatenate(parts, dtype=np.float32).reshape(count, -1)
            for parts in zip(*batches, strict=True)
        ]

    def run(self, inputs: Sequence[Floats]) -> Floats:
        return self.run_all(inputs)[0]
