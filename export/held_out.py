"""The audio that a bundle is fitted on: held-out recordings, and soundscapes mixed from them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch

from monitor.audio.decode import Block, read_audio
from monitor.evaluation.fitting import CalibrationSet
from monitor.evaluation.ranking import Bools
from monitor.models.frontend import FrontEnd
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Interval, Origin
from monitor.pipeline.recordings import cut
from train.augment.distance import Distance
from train.augment.mixing import Mixing, Overlay
from train.engine.batches import Batches
from train.models.networks import Network
from train.recipe import MemberRecipe
from train.run import Run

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
Labelled = tuple[Interval, list[str]]


def _recordings(run: Run, usable: Bools, analyser: Analyser) -> Iterator[Labelled]:
    for index in np.random.default_rng(0).permutation(np.flatnonzero(usable)):
        row = run.plan.recordings[index]
        samples, rate_hz, _ = read_audio(row.path)
        if row.span_s:
            samples = samples[round(row.span_s[0] * rate_hz) : round(row.span_s[1] * rate_hz)]
        start_s = row.when.timestamp() if row.when else None
        origin = Origin(str(index), "fit", start_s=start_s, place=row.place)
        for interval in islice(
            cut([Block(samples, rate_hz)], origin, analyser.window_plan), INTERVALS_PER_RECORDING
        ):
            yield interval, [row.species]


def _mixtures(run: Run, usable: Bools, analyser: Analyser) -> Iterator[Labelled]:
    """Several birds, near and far, over noise."""
    spec = FrontEnd(window_s=analyser.window_plan.interval_s)
    chorus = MemberRecipe(
        name="chorus",
        front_end=spec,
        network=Network(),
        mixing=SOUNDSCAPE,
        distance=Distance(probability=0.5),
    )
    batches, rng = Batches(run, chorus, usable, torch.device("cpu")), np.random.default_rng(0)
    while True:
        draw = batches.draw(MIXTURE_BATCH, rng)
        for wave, size, targets in zip(
            batches.waves(draw, rng).numpy(), draw.sizes, draw.targets["species"], strict=True
        ):
            samples = wave[:size, None] / (2 * np.abs(wave).max() + np.float32(1e-9))
            names = [run.plan.labels[column].scientific_name for column in np.flatnonzero(targets)]
            for interval in cut(
                [Block(samples, spec.rate_hz)], Origin("mixture", "fit"), analyser.window_plan
            ):
                yield interval, names


def held_out_calibration_set(
    run: Run, usable: Bools, analyser: Analyser, count: int, *, labelled: bool
) -> CalibrationSet:
    """Up to `count` intervals, half of each kind."""
    names = np.array([label.scientific_name for label in analyser.manifest.labels])
    truths: list[Bools] = []

    def intervals() -> Iterator[Interval]:
        for interval, species in islice(_recordings(run, usable, analyser), count // 2):
            truths.append(np.isin(names, species))
            yield interval
        for interval, species in islice(_mixtures(run, usable, analyser), len(truths)):
            truths.append(np.isin(names, species))
            yield interval

    scored = analyser.scored(intervals(), exhaustive=True)
    return CalibrationSet.gather(
        (item, truths[at] if labelled else None) for at, item in enumerate(scored)
    )
