"""BirdNET 2.4's TFLite file as an ONNX graph, which is faster on a CPU and also runs on CUDA."""

from pathlib import Path

import numpy as np
import onnx

from monitor.zoo.birdnet_graph.backbone import Backbone
from monitor.zoo.birdnet_graph.builder import INPUT, GraphBuilder
from monitor.zoo.birdnet_graph.spectrograms import spectrograms
from monitor.zoo.birdnet_graph.tflite_file import TfliteFile, UnsupportedGraph

__all__ = ["UnsupportedGraph", "translate"]


def _model(file: TfliteFile, samples: int, half: bool) -> onnx.ModelProto:
    builder = GraphBuilder()
    name, joined_at = spectrograms(file, builder, INPUT, samples)
    if half:  # only from here on: the spectrograms' faintest bands need all of float32
        name = builder.cast(name, np.float16)
    backbone = Backbone(file, builder)
    name = backbone.translate(name, joined_at)
    if half:
        name = builder.cast(name, np.float32)
    return builder.model(samples, name, file.shape(file.output)[-1], backbone.embedding)


def translate(source: Path, samples: int, target: Path, *, half: bool = False) -> None:
    """Write a graph from (batch, samples) to (batch, labels) and the embedding.

    A GPU's is in `half` precision. The caller must compare it with the original before trusting it.
    """
    try:
        onnx.save(_model(TfliteFile(source), samples, half), target)
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise UnsupportedGraph from error
