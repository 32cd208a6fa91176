"""The audio that a bundle is fitted on: held-out recordings, and soundscapes mixed from them."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from export.checkpoints import Trained
from monitor.audio.decode import Block, read_audio
from monitor.common.errors import UsageError
from monitor.evaluation.calibration.calibration_set import CalibrationSet
from monitor.evaluation.ranking import Bools
from monitor.models.frontend import FrontEnd
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Interval, Origin
from monitor.pipeline.recordings import cut
from train.augment.distance import Distance
from train.augment.mixing_options import Mixing, Overlay
from train.data.folds import fingerprint
from train.engine.batches import Batches
from train.models.networks import Network
from train.recipe import MemberRecipe
from train.run import Run

log = logging.getLogger(__name__)

INTERVALS_PER_RECORDING = 4
MIXTURE_BATCH = 16
SOUNDSCAPE = Mixing(
    foreground={"listed": 0.7, "other": 0.24, "noise": 0.05, "speech": 0.01},
    overlays=(
        Overlay(pool="listed", probability=0.3, level_db=(-15, 0)),
        Overlay(pool="other", probability=0.35, level_db=(-15, 0)),
        Overlay(pool="noise", probability=0.35, level_db=(-25, 3)),
        Overlay(pool="hiss", probability=0.5, level_db=(-30, 3)),
    ),
    balance=0.4,
    follow_events=True,
    short_probability=0.15,
)
Labelled = tuple[Interval, list[str]]  # with the scientific names of its birds


@dataclass(frozen=True)
class HeldOut:
    """The recordings of one run that a bundle is fitted on."""

    run: Run
    usable: Bools  # (recordings,)
    is_unseen: bool  # by every member that names species; only then may their labels calibrate


def _trained_on(members: Sequence[Trained], run: Run) -> Bools:
    """(recordings of `run`,): those that any of the members learnt from, in whichever run."""
    seen: set[bytes | Path] = set()
    for each in members:
        recordings = each.run.plan.recordings
        paths = {recordings[at].path for at in np.flatnonzero(each.run.trains_on(each.member))}
        seen.update(map(fingerprint, paths))
    return np.array([fingerprint(row.path) in seen for row in run.plan.recordings])


def choose_held_out(trained: Sequence[Trained], *, for_cascade: bool = False) -> HeldOut:
    """The first member's held-out recordings, and if possible only those that no member saw.

    A cascade is fitted to its teacher, so it needs no labels, and takes the user's own audio first.
    """
    members = [each for each in trained if each.member.role == "species"]
    first = members[0] if members else trained[0]
    run = first.run
    held_out = run.held_out(first.member)
    has_label = run.columns >= 0
    if members:
        unseen = held_out & ~_trained_on(members, run)
        if (unseen & has_label).any() and not for_cascade:
            return HeldOut(run, unseen & ~run.unlabelled, is_unseen=True)
        for usable in (unseen & run.unlabelled, unseen & has_label):
            if usable.any():
                return HeldOut(run, usable, is_unseen=False)
        if for_cascade:
            raise UsageError("no recording was held out to fit the cascade on; train on more files")
        log.warning(
            "no recording was held out from every member, so the bundle is uncalibrated; "
            "`songpost models fit --annotations` can mend that"
        )
    usable = held_out if (held_out & has_label).any() else has_label | run.unlabelled
    return HeldOut(run, usable, is_unseen=False)


def recorded_intervals(
    held_out: HeldOut, analyser: Analyser, most: int | None = INTERVALS_PER_RECORDING
) -> Iterator[Labelled]:
    """The first few intervals of each recording, shuffled by recording. Its index is the identity."""
    for index in np.random.default_rng(0).permutation(np.flatnonzero(held_out.usable)):
        row = held_out.run.plan.recordings[index]
        samples, rate_hz, _ = read_audio(row.path)
        if row.span_s:
            first, end = (round(edge_s * rate_hz) for edge_s in row.span_s)
            samples = samples[first:end]
        start_s = row.when.timestamp() if row.when else None
        origin = Origin(str(index), "fit", start_s=start_s, place=row.place)
        intervals = cut([Block(samples, rate_hz)], origin, analyser.window_plan)
        for interval in islice(intervals, most):
            yield interval, [row.species]


def mixed_intervals(
    held_out: HeldOut, analyser: Analyser, mixing: Mixing = SOUNDSCAPE
) -> Iterator[Labelled]:
    """Endless soundscapes: several birds, near and far, over noise."""
    front_end = FrontEnd(window_s=analyser.window_plan.interval_s)
    chorus = MemberRecipe(
        name="chorus",
        front_end=front_end,
        network=Network(),
        mixing=mixing,
        distance=Distance(probability=0.5),
    )
    batches = Batches(held_out.run, chorus, held_out.usable, torch.device("cpu"))
    labels = held_out.run.plan.labels
    origin = Origin("mixture", "fit")
    rng = np.random.default_rng(0)
    while True:
        plan = batches.draw(MIXTURE_BATCH, rng)
        waves = batches.waves(plan, rng).numpy()
        for wave, size, targets in zip(waves, plan.sizes, plan.targets["species"], strict=True):
            full_scale = 2 * np.abs(wave).max() + np.float32(1e-9)  # so that nothing looks clipped
            block = Block(wave[:size, None] / full_scale, front_end.rate_hz)
            names = [labels[column].scientific_name for column in np.flatnonzero(targets == 1)]
            for interval in cut([block], origin, analyser.window_plan):
                yield interval, names


def _recordings_then_mixtures(
    held_out: HeldOut, analyser: Analyser, count: int
) -> Iterator[Labelled]:
    """Up to `count` intervals, as many of one kind as of the other."""
    if (held_out.usable <= held_out.run.unlabelled).all():  # these are soundscapes already
        most = math.ceil(count / held_out.usable.sum())
        yield from islice(recorded_intervals(held_out, analyser, most), count)
        return
    recorded = 0
    for labelled in islice(recorded_intervals(held_out, analyser), count // 2):
        recorded += 1
        yield labelled
    yield from islice(mixed_intervals(held_out, analyser), recorded)


def held_out_calibration_set(held_out: HeldOut, analyser: Analyser, count: int) -> CalibrationSet:
    """Every member's scores for up to `count` intervals."""
    names = np.array([label.scientific_name for label in analyser.manifest.labels])
    ground_truth: list[Bools | None] = []  # grows as the analyser reads, ahead of its results

    def intervals() -> Iterator[Interval]:
        for interval, species in _recordings_then_mixtures(held_out, analyser, count):
            ground_truth.append(np.isin(names, species) if held_out.is_unseen else None)
            yield interval

    scored = analyser.scored(intervals(), exhaustive=True)
    return CalibrationSet.gather((item, ground_truth[at]) for at, item in enumerate(scored))
