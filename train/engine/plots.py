"""Pictures of training: a run's curves, and a sheet that shows each augmentation alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from pydantic import BaseModel

from train.augment.blending import Blending
from train.augment.distance import Distance
from train.augment.mixing import Mixing
from train.augment.warping import Warping
from train.engine.batches import Batches
from train.recipe import MemberRecipe
from train.run import Run

SHEET_COLUMNS, SEEDS_TRIED = 4, 8
NOT_AUGMENTATION = {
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
}


def draw_curves(history: list[dict[str, float]], metric: str, path: Path) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    titles = {"loss": "training loss", "score": f"validation {metric}"}
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        lines = [line for line in history if key in line]
        axes.plot([line["step"] for line in lines], [line[key] for line in lines], marker=".")
        axes.set(title=title, xlabel="step")
    figure.savefig(path, dpi=100)


def _certain(name: str, value: object) -> object:
    """The same option, but always applied."""
    if isinstance(value, BaseModel):
        return value.model_copy(update={"probability": 1.0})
    return 1.0 if name.endswith("probability") or name in Blending.model_fields else value


def _variants(member: MemberRecipe) -> Iterator[tuple[str, MemberRecipe]]:
    mixing = Mixing(
        levelling=member.mixing.levelling,
        segmentation=member.mixing.segmentation,
        follow_events=True,
        speeds=member.mixing.speeds,
    )
    warping = Warping(filter=member.warping.filter)
    plain = member.model_copy(
        update={
            "mixing": mixing,
            "warping": warping,
            "distance": Distance(),
            "blending": Blending(),
        }
    )
    yield "plain", plain
    for section in ("mixing", "warping", "blending"):
        own, bare = getattr(member, section), getattr(plain, section)
        for name, value in own:
            if name in NOT_AUGMENTATION or value == getattr(bare, name):
                continue
            options = {name: _certain(name, value)}
            if name == "parts":
                options = {part: {part: 1.0} for part in value if part != "original"}
            elif name == "overlays":
                options = {
                    f"+ {layer.pool}, {layer.part}": (_certain(name, layer),) for layer in value
                }
            for title, option in options.items():
                yield (
                    title,
                    plain.model_copy(update={section: bare.model_copy(update={name: option})}),
                )
    if member.distance.probability:
        yield "distance", plain.model_copy(update={"distance": _certain("", member.distance)})
    yield (
        "all together",
        member.model_copy(
            update={
                "mixing": member.mixing.model_copy(
                    update={"foreground": {"listed": 1}, "follow_events": True}
                )
            }
        ),
    )


def draw_sheet(run: Run, member: MemberRecipe, path: Path, seed: int) -> list[str]:
    """One recording under each of a member's augmentations. Returns the titles."""
    variants = list(_variants(member))
    rows = -(-len(variants) // SHEET_COLUMNS)
    figure = Figure(figsize=(3.4 * SHEET_COLUMNS, 2.6 * rows), layout="constrained")
    everything, cpu = np.ones(len(run.columns), bool), torch.device("cpu")
    plain, audio = Batches(run, variants[0][1], everything, cpu), run.audio(member)
    # Every variant draws the same recording from the same seed. It should have calls to show.
    seeds = range(seed * SEEDS_TRIED, (seed + 1) * SEEDS_TRIED)
    seed = max(
        seeds,
        key=lambda own: min(
            len(audio.elements(plain.draw(1, np.random.default_rng(own)).foregrounds[0] or 0)), 20
        ),
    )
    spectrograms = [
        Batches(run, variant, everything, cpu).make(1, np.random.default_rng(seed)).inputs[0][0]
        for _, variant in variants
    ]
    for place, ((title, _), spectrogram) in enumerate(zip(variants, spectrograms, strict=True), 1):
        title = title.removesuffix("_probability").removesuffix("_s").replace("_", " ")
        axes = figure.add_subplot(rows, SHEET_COLUMNS, place, title=title, xticks=[], yticks=[])
        axes.imshow(
            spectrogram,
            origin="lower",
            aspect="auto",
            cmap="magma",
            vmin=float(spectrograms[0].min()),
            vmax=float(spectrograms[0].max()),
        )
    figure.savefig(path, dpi=90)
    return [title for title, _ in variants]
