"""Turning a run's members into a bundle's entries, each checked against torch on real audio."""

import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from export.checkpoints import Trained
from export.float_graph import float_graph
from export.half_graph import half_graph
from export.int8_graph import fuse, write_int8_graph
from export.rounding import round_weights
from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.models.bundle import Entry, Graph
from monitor.models.onnx_session import OnnxSession
from train.engine.batches import Batches
from train.models.losses import activate

log = logging.getLogger(__name__)

RANGE_WINDOWS = 96  # on which the quantiser measures each layer's range
CHECK_WINDOWS = 24  # on which each graph is compared with torch
TRIAL_DIVISOR = 8  # a trial is exported on that many times fewer
FLOAT_TOLERANCE = 1e-3  # of any score
QUANTISED_TOLERANCE = 0.06  # of each window's worst score, on average, in int8 and half precision


class _Exporter:
    """Writes one network's graphs into a scratch folder, and checks them against torch."""

    def __init__(self, trained: Trained, name: str, scratch: Path, is_trial: bool) -> None:
        self._trained = trained
        self._name = name
        self._scratch = scratch
        self._member = trained.member
        self._network = trained.network()
        trained_on = trained.run.trains_on(trained.member)
        self._batches = Batches(trained.run, trained.member, trained_on, torch.device("cpu"))
        self._divisor = TRIAL_DIVISOR if is_trial else 1
        self._inputs = self._training_windows(CHECK_WINDOWS, seed=1)

    def _training_windows(self, count: int, seed: int) -> list[Floats]:
        batch = self._batches.make(count // self._divisor, np.random.default_rng(seed))
        return [tensor.contiguous().numpy() for tensor in batch.inputs]

    @torch.no_grad()
    def _torch_scores(self, network: nn.Module) -> Floats:
        logits = network(*map(torch.from_numpy, self._inputs))
        return activate(self._member.optimiser, logits).numpy()

    def _errors(self, path: Path, expected: Floats) -> Floats:
        """(windows,): the largest difference between a graph's scores and the expected ones."""
        session = OnnxSession(path.parent, Graph(name=path.name, file=path.name))
        logits = torch.from_numpy(session.run(self._inputs))
        scores = activate(self._member.optimiser, logits).numpy()
        differences = np.nan_to_num(np.abs(scores - expected), nan=1)
        return np.asarray(differences.max(axis=1))

    def _write_checked(self, network: nn.Module, path: Path) -> onnx.ModelProto:
        """Write a float32 graph. Raises unless it gives the network's scores."""
        expected = self._torch_scores(network)
        model = float_graph(network, self._inputs)
        onnx.save(model, path)
        error = self._errors(path, expected).max()
        if error > FLOAT_TOLERANCE:
            raise SongpostError(
                f"{self._name}: ONNX differs from torch by {error:.3g}, so no bundle was written"
            )
        log.info("%s: ONNX is within %.1g of torch", self._name, error)
        return model

    def write_float(self) -> tuple[Graph, list[Path]]:
        """The float32 graph, and its one file."""
        path = self._scratch / f"{self._name}.onnx"
        self._write_checked(self._network, path)
        return Graph(name=self._name, file=path.name), [path]

    def write_quantised(self) -> tuple[Graph, list[Path]] | None:
        """The int8 and half-precision graphs and their files, or None if they lose too much."""
        name = self._name
        float_path = self._scratch / f"{name}.float.onnx"
        unfused_path = self._scratch / f"{name}.unfused.onnx"
        int8_path = self._scratch / f"{name}.onnx"
        half_path = self._scratch / f"{name}.gpu.onnx"
        weights_path = self._scratch / f"{name}.weights"

        range_inputs = self._training_windows(RANGE_WINDOWS, seed=2)
        rounded = self._trained.network()
        round_weights(rounded, [array[:CHECK_WINDOWS] for array in range_inputs])
        model = self._write_checked(rounded, float_path)
        write_int8_graph(float_path, range_inputs, unfused_path, weights_path.name)
        onnx.save(half_graph(model, unfused_path), half_path)
        fuse(unfused_path, int8_path)

        expected = self._torch_scores(self._network)
        errors = [float(self._errors(path, expected).mean()) for path in (int8_path, half_path)]
        log.info("%s: int8 differs by %.3f on average, half precision by %.3f", name, *errors)
        if max(errors) > QUANTISED_TOLERANCE:
            log.warning(
                "%s loses too much in int8, so it stays in float32, which is larger and slower",
                name,
            )
            return None
        graph = Graph(name=name, file=int8_path.name, gpu_file=half_path.name, quantised=True)
        return graph, [int8_path, half_path, weights_path]

    def operations_per_window(self) -> float:
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            self._network(*(torch.from_numpy(array[:1]) for array in self._inputs))
        return float(counter.get_total_flops())


def export_entry(
    trained: Trained, name: str, folder: Path, *, is_trial: bool = False
) -> tuple[Entry, float]:
    """Write one network into `folder`. Also gives its cost, in operations a second of audio."""
    member = trained.member
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        exporter = _Exporter(trained, name, Path(scratch), is_trial)
        is_large = member.network.kind == "backbone"  # the others gain nothing from int8
        quantised = exporter.write_quantised() if is_large else None
        graph, files = quantised or exporter.write_float()
        for path in files:
            # Copied, not moved: onnx writes weights that only their owner can read.
            shutil.copyfile(path, folder / path.name)
    activation = "softmax" if member.optimiser.loss == "softmax" else "sigmoid"
    entry = Entry(
        **dict(graph),
        front_end=member.front_end,
        reads_context=member.network.reads_context,
        scoring=member.scoring.model_copy(update={"activation": activation}),
    )
    return entry, exporter.operations_per_window() / member.scoring.hop_s
