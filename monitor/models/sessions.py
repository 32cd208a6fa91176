"""Opening a graph in the runtime that suits it. LiteRT and CuPy are imported only when needed."""

from pathlib import Path

from monitor.models.bundle import Graph
from monitor.models.onnx_session import CUDA, OnnxSession
from monitor.models.runtime import Session


def open_session(
    folder: Path, graph: Graph, provider: str, gpu_batch_size: int = 1, *, embeds: bool = False
) -> Session:
    if graph.file.endswith(".tflite"):
        from monitor.models.tflite import TfliteSession

        return TfliteSession(folder / graph.file, graph, embeds=embeds)
    if provider == CUDA:
        from monitor.models.cuda import CudaSession

        return CudaSession(folder, graph, gpu_batch_size, embeds=embeds)
    return OnnxSession(folder, graph, embeds=embeds)
