"""A sheet of spectrograms that shows one recording under each of a member's augmentations."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from pydantic import BaseModel
from torch import Tensor

from train.augment.blending import Blending
from train.augment.distance import Distance
from train.augment.mixing_options import Mixing
from train.augment.warping import Warping
from train.engine.batches import Batches
from train.recipe import MemberRecipe
from train.run import Run

COLUMNS = 4
SEEDS_TRIED = 8
ENOUGH_ELEMENTS = 20  # for a recording to show what the augmentations do
NOT_AUGMENTATIONS = {
    "foreground",
    "levelling",
    "label_overlays",
    "excuse_background",
    "segmentation",
    "balance",
    "follow_events",
    "filter",
    "level_db",
    "speeds",
    "site_adds",
}


def _changed[M: BaseModel](options: M, **changes: object) -> M:
    return options.model_copy(update=changes)


def _without_augmentation(member: MemberRecipe) -> MemberRecipe:
    mixing = Mixing(
        levelling=member.mixing.levelling,
        segmentation=member.mixing.segmentation,
        follow_events=True,
        speeds=member.mixing.speeds,
    )
    warping = Warping(filter=member.warping.filter)
    return _changed(
        member, mixing=mixing, warping=warping, distance=Distance(), blending=Blending()
    )


def _always_applied(name: str, value: Any) -> dict[str, object]:
    """By title, a value of this option for each augmentation in it, which always applies that."""
    if name == "parts":
        return {part: {part: 1.0} for part in value if part != "original"}
    if name == "overlays":
        return {
            f"+ {overlay.pool}, {overlay.part}": (_changed(overlay, probability=1.0),)
            for overlay in value
        }
    if isinstance(value, BaseModel):
        return {name: _changed(value, probability=1.0)}
    if name.endswith("probability") or name in Blending.model_fields:
        return {name: 1.0}
    return {name: value}


def _variants(member: MemberRecipe) -> Iterator[tuple[str, MemberRecipe]]:
    """Titles and members: with no augmentation, with each one alone, and with all."""
    plain = _without_augmentation(member)
    yield "plain", plain
    for section in ("mixing", "warping", "blending"):
        plain_options = getattr(plain, section)
        for name, value in getattr(member, section):
            if name in NOT_AUGMENTATIONS or value == getattr(plain_options, name):
                continue
            for title, applied in _always_applied(name, value).items():
                options = _changed(plain_options, **{name: applied})
                yield title, _changed(plain, **{section: options})
    if member.distance.probability:
        yield "distance", _changed(plain, distance=_changed(member.distance, probability=1.0))
    mixing = _changed(member.mixing, foreground={"listed": 1}, follow_events=True)
    yield "all together", _changed(member, mixing=mixing)


def _batches(run: Run, member: MemberRecipe) -> Batches:
    every_recording = np.ones(len(run.columns), bool)
    return Batches(run, member, every_recording, torch.device("cpu"))


def _seed_with_calls(run: Run, member: MemberRecipe, seed: int) -> int:
    """Of several seeds that follow from `seed`, the one whose recording has most calls to show."""
    batches = _batches(run, _without_augmentation(member))
    audio = run.audio(member)

    def element_count(candidate: int) -> int:
        recording = batches.draw(1, np.random.default_rng(candidate)).foregrounds[0] or 0
        return min(len(audio.elements(recording)), ENOUGH_ELEMENTS)

    return max(range(seed * SEEDS_TRIED, (seed + 1) * SEEDS_TRIED), key=element_count)


def _save(titles: list[str], spectrograms: list[Tensor], path: Path) -> None:
    """All are coloured on the first one's scale."""
    rows = math.ceil(len(titles) / COLUMNS)
    figure = Figure(figsize=(3.4 * COLUMNS, 2.6 * rows), layout="constrained")
    lowest = float(spectrograms[0].min())
    highest = float(spectrograms[0].max())
    for place, (title, spectrogram) in enumerate(zip(titles, spectrograms, strict=True), 1):
        words = title.removesuffix("_probability").removesuffix("_s").replace("_", " ")
        axes = figure.add_subplot(rows, COLUMNS, place, title=words, xticks=[], yticks=[])
        axes.imshow(
            spectrogram, origin="lower", aspect="auto", cmap="magma", vmin=lowest, vmax=highest
        )
    figure.savefig(path, dpi=90)


def draw_sheet(run: Run, member: MemberRecipe, path: Path, seed: int) -> list[str]:
    """Write the sheet to `path`, and return the titles of its spectrograms."""
    seed = _seed_with_calls(run, member, seed)  # from one seed, every variant takes one recording
    titles = []
    spectrograms = []
    for title, variant in _variants(member):
        batch = _batches(run, variant).make(1, np.random.default_rng(seed))
        titles.append(title)
        spectrograms.append(batch.inputs[0][0])
    _save(titles, spectrograms, path)
    return titles
