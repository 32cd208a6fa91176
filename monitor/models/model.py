"""A bundle made ready to run on one provider."""

import threading
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.models.bundle import TAUGHT, Bundle, Entry, Graph
from monitor.models.embeddings import normalised
from monitor.models.onnx_session import CPU, CUDA
from monitor.models.runtime import Session
from monitor.models.sessions import open_session

LOGIT_LIMIT = 1e-7
GPU_BATCH_SIZE = 128
SMALL_GPU_BATCH_SIZE = 32


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -60, 60))), np.float32)


def logit(scores: Floats) -> Floats:
    inside = np.clip(scores.astype(np.float64), LOGIT_LIMIT**2, 1 - LOGIT_LIMIT)
    return np.asarray(np.log(inside / (1 - inside)), np.float32)


def _activated(raw: Floats, activation: str) -> Floats:
    if activation == "softmax":
        powers = np.exp(raw - raw.max(axis=1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True), np.float32)
    return sigmoid(raw) if activation == "sigmoid" else raw


def taught_logits(layer: Floats, embeddings: Floats) -> Floats:
    """(labels, width + 1), (windows, width) -> (windows, labels), whatever the batch's size."""
    return np.asarray(np.vecdot(embeddings[:, None], layer[:, :-1]) + layer[:, -1], np.float32)


class Heard(NamedTuple):
    scores: Floats  # (windows, outputs), from 0 to 1
    embeddings: Floats | None  # (windows, width), normalised; only from a backbone that gives them


def _repeated_outputs(columns: Sequence[int]) -> NDArray[np.intp]:
    """The outputs whose species also has a later output."""
    last_output = {column: output for output, column in enumerate(columns)}
    repeated = [at for at, column in enumerate(columns) if column >= 0 and at < last_output[column]]
    return np.array(repeated, np.intp)


class Model:
    """Each network is loaded when it is first needed.

    On the CPU any thread may call it, on a GPU only one. So the speech detector and the range
    model, which are called from outside the cascade, always run on the CPU.
    """

    def __init__(self, bundle: Bundle, device: Literal["cpu", "cuda"] = "cpu") -> None:
        self.folder = bundle.folder
        self.manifest = bundle.manifest
        self.provider = CUDA if device == "cuda" else CPU
        self.problem: str | None = None  # why a machine with an NVIDIA driver uses its CPU
        self._taught_layer: Floats | None = None
        if self.manifest.taught:
            self._taught_layer = np.load(self.folder / TAUGHT)
        self.wants_embeddings = bundle.wants_embeddings
        self._embeds = bundle.wants_embeddings or bool(self.manifest.taught)
        self._sessions: dict[str, Session] = {}
        self._loading = threading.Lock()
        self._columns = {
            graph.name: np.array(graph.columns)
            for graph in (*self.manifest.members, self.manifest.range_model)
            if graph and graph.columns
        }
        self._repeated = {
            name: _repeated_outputs(columns.tolist()) for name, columns in self._columns.items()
        }

    @property
    def embeds(self) -> bool:
        """Whether it gives embeddings. One that was not asked for them is not loaded to find out."""
        return self._embeds and self.session(self.manifest.backbone).embeds

    def _gpu_batch_size(self, graph: Graph) -> int:
        """Batches are padded to this size, and fewer intervals are left after each early exit."""
        names = [member.name for member in self.manifest.members]
        if graph.name not in names:
            return GPU_BATCH_SIZE
        if not graph.gpu_file:  # a large network in float32 needs much memory
            return SMALL_GPU_BATCH_SIZE
        earlier = self.manifest.exits[: names.index(graph.name)]
        exits = sum(1 for point in earlier if point.margins)
        return max(GPU_BATCH_SIZE >> exits, SMALL_GPU_BATCH_SIZE)

    def _open(self, graph: Graph) -> Session:
        if graph in (self.manifest.speech, self.manifest.range_model):
            return open_session(self.folder, graph, CPU)
        embeds = self._embeds and graph.name == self.manifest.backbone.name
        batch_size = self._gpu_batch_size(graph)
        return open_session(self.folder, graph, self.provider, batch_size, embeds=embeds)

    def session(self, graph: Graph) -> Session:
        if graph.name not in self._sessions:
            with self._loading:
                if graph.name not in self._sessions:
                    self._sessions[graph.name] = self._open(graph)
        return self._sessions[graph.name]

    def unload(self, graph: Graph) -> None:
        """Free a network's memory. It is loaded again if it is needed."""
        with self._loading:
            self._sessions.pop(graph.name, None)

    def hear(self, entry: Entry, inputs: Sequence[Floats]) -> Heard:
        """(windows, ...) -> all that a network makes of them."""
        outputs = self.session(entry).run_all(inputs)
        if any(np.isnan(output).any() for output in outputs):
            raise SongpostError(f"the network {entry.name} gave NaN; check it, or use --device cpu")
        embeddings = normalised(outputs[1]) if len(outputs) > 1 else None
        return Heard(_activated(outputs[0], entry.scoring.activation), embeddings)

    def scores(self, entry: Entry, inputs: Sequence[Floats]) -> Floats:
        """(windows, ...) -> (windows, outputs), from 0 to 1."""
        return self.hear(entry, inputs).scores

    def taught_confidence(self, embeddings: Floats) -> Floats:
        """(windows, width) -> (windows, taught labels)"""
        assert self._taught_layer is not None
        return sigmoid(taught_logits(self._taught_layer, embeddings))

    def by_label(self, graph: Graph, scores: Floats) -> Floats:
        """(rows, outputs) -> (rows, labels), with NaN for a species that the graph does not know.

        A species with several outputs gets the highest. A softmax shares one chance out among
        them, so there it gets their sum.
        """
        labels = len(self.manifest.labels)
        columns = self._columns.get(graph.name)
        if scores.shape[1] != (labels if columns is None else len(columns)):
            raise SongpostError(
                f"{graph.name} has {scores.shape[1]} outputs, which do not fit its labels; export it again"
            )
        if columns is None:
            return scores
        # An output with no label has the column -1, which is a spare one.
        spread = np.full((len(scores), labels + 1), np.nan, np.float32)
        spread[:, columns] = scores
        if (repeated := self._repeated[graph.name]).size:
            is_softmax = isinstance(graph, Entry) and graph.scoring.activation == "softmax"
            merge = np.add if is_softmax else np.maximum
            merge.at(spread, (slice(None), columns[repeated]), scores[:, repeated])
        return spread[:, :-1]
