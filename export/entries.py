"""Turning a run's members into a bundle's entries, each checked against torch on real audio."""

import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from export.graphs import float_graph, fuse, half_graph, integer_graph
from export.rounding import round_weights
from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.models.bundle import Entry, Graph
from monitor.models.sessions import OnnxSession
from train.engine.batches import Batches
from train.models.optimiser import activate
from train.recipe import MemberRecipe
from train.run import Run, snapshot_names

log = logging.getLogger(__name__)

RANGE_WINDOWS, CHECK_WINDOWS = 96, 24
FLOAT_TOLERANCE = 1e-3  # of any score
NARROW_TOLERANCE = 0.06  # of each window's worst score, on average, in int8 and half precision


@dataclass
class Trained:
    """One set of weights: a member's last checkpoint, or one of its best snapshots."""

    run: Run
    member: MemberRecipe
    snapshot: str
    finished: bool


def trained_in(run: Run) -> Iterator[Trained]:
    for member in (each for each in run.plan.recipe.members if not each.draft):
        checkpoint = run.load(member)
        if not checkpoint:
            log.warning("%s: %s has not been trained, and is left out", run.folder, member.name)
            continue
        for name in snapshot_names(member, checkpoint["history"]) or ["checkpoint"]:
            yield Trained(run, member, name, checkpoint["finished"])


def _spectrograms(trained: Trained, count: int, seed: int) -> list[Floats]:
    member = trained.member
    batches = Batches(trained.run, member, ~trained.run.held_out(member), torch.device("cpu"))
    return [
        tensor.contiguous().numpy()
        for tensor in batches.make(count, np.random.default_rng(seed)).inputs
    ]


def _errors(member: MemberRecipe, expected: Floats, path: Path, inputs: Sequence[Floats]) -> Floats:
    """(windows,): the largest difference from torch's scores."""
    logits = OnnxSession(path.parent, Graph(name=path.name, file=path.name)).run(inputs)
    scores = activate(member.optimiser, torch.from_numpy(logits)).numpy()
    return np.asarray(np.nan_to_num(np.abs(scores - expected), nan=1).max(axis=1))


def _operations(network: nn.Module, inputs: Sequence[Floats]) -> float:
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(*(torch.from_numpy(array[:1]) for array in inputs))
    return float(counter.get_total_flops())


def export_entry(trained: Trained, name: str, folder: Path) -> tuple[Entry, float]:
    """Write one network into `folder`. Also gives its cost, in operations a second of audio."""
    run, member = trained.run, trained.member
    network = run.network(member, (run.load(member, trained.snapshot) or {})["network"]).eval()
    share = 1 if trained.finished else 8  # an unfinished run is a rehearsal
    inputs = _spectrograms(trained, CHECK_WINDOWS // share, seed=1)
    with torch.no_grad():
        expected = activate(member.optimiser, network(*map(torch.from_numpy, inputs))).numpy()
    graph = Graph(name=name, file=f"{name}.onnx")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        exact, integer, half = (
            Path(scratch, file) for file in ("float.onnx", graph.file, f"{name}.gpu.onnx")
        )
        float_graph(network, inputs, exact)
        if (error := _errors(member, expected, exact, inputs).max()) > FLOAT_TOLERANCE:
            raise SongpostError(
                f"{name}: ONNX differs from torch by {error:.3g}, so no bundle was written"
            )
        log.info("%s: ONNX is within %.1g of torch", name, error)
        kept = {exact: graph.file}
        if member.network.kind == "backbone":  # the others are too small to gain
            weights = Path(scratch, f"{name}.weights")
            ranges, rounded = (
                _spectrograms(trained, RANGE_WINDOWS // share, seed=2),
                Path(scratch, "rounded.onnx"),
            )
            round_weights(network, [array[:CHECK_WINDOWS] for array in ranges])
            float_graph(network, inputs, rounded)
            integer_graph(rounded, ranges, integer, weights.name)
            half_graph(rounded, integer, half)
            fuse(integer)
            errors = [
                float(_errors(member, expected, path, inputs).mean()) for path in (integer, half)
            ]
            log.info("%s: int8 differs by %.3f on average, half precision by %.3f", name, *errors)
            if max(errors) <= NARROW_TOLERANCE:
                kept = {path: path.name for path in (integer, half, weights)}
                graph = graph.model_copy(update={"gpu_file": half.name, "quantised": True})
            else:
                log.warning(
                    "%s loses too much in int8, so it stays in float32, which is larger and slower",
                    name,
                )
        for path, file in kept.items():
            shutil.copyfile(
                path, folder / file
            )  # onnx writes weights that only their owner can read
    activation = "softmax" if member.optimiser.loss == "softmax" else "sigmoid"
    entry = Entry(
        **dict(graph),
        front_end=member.front_end,
        reads_context=member.network.reads_context,
        scoring=member.scoring.model_copy(update={"activation": activation}),
    )
    return entry, _operations(network, inputs) / member.scoring.hop_s
