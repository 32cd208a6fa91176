"""From examples to a bundle: the base model, with the new labels after its own."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from monitor.common.errors import UsageError
from monitor.models.bundle import TAUGHT, Bundle
from monitor.models.labels import Label
from monitor.models.model import logit
from monitor.models.staging import staged
from monitor.search.classifier import Example, Figures, Fitted, fit_label
from monitor.search.new_labels import BACKGROUND

FEWEST_EXAMPLES = 2
ENOUGH_EXAMPLES = 10
ENOUGH_RECORDINGS = 5
ENOUGH_BACKGROUND = 20
POOR = 0.7  # precision or recall
SURE_RANGE = (0.01, 0.99)  # in which a threshold has a logit


def fit_labels(labels: Sequence[str], examples: Sequence[Example]) -> list[Fitted]:
    for label in labels:
        count = sum(label in each.knowledge.labels for each in examples)
        if count < FEWEST_EXAMPLES:
            raise UsageError(
                f"{label!r} has {'only one example' if count else 'no example'}, which is too few; "
                f"give at least {FEWEST_EXAMPLES} different ones, and {ENOUGH_EXAMPLES} if you can"
            )
    if not any(each.knowledge.is_judged and not each.knowledge.labels for each in examples):
        raise UsageError(
            "there is no background, so any other sound would be given a label; add a folder "
            f"called {BACKGROUND} with sounds of every other kind, or give a survey with --data-dir"
        )
    return [fit_label(label, examples) for label in labels]


def advice(figures: Figures) -> list[str]:
    """What would make a label, or its figures, better."""
    label = figures.label
    notes = []
    if figures.examples < ENOUGH_EXAMPLES:
        notes.append(
            f"{label}: {figures.examples} examples are too few to trust the figures; "
            f"find at least {ENOUGH_EXAMPLES}"
        )
    if figures.recordings < min(ENOUGH_RECORDINGS, figures.examples):
        where = "one recording" if figures.recordings == 1 else f"{figures.recordings} recordings"
        notes.append(
            f"{label}: the examples come from only {where}, which is too few, so it may do worse "
            "than this on others"
        )
    if figures.others < ENOUGH_BACKGROUND:
        notes.append(
            f"{label}: {figures.others} examples of other sounds are too few; add background"
        )
    if min(figures.precision, figures.recall) < POOR:
        notes.append(f"{label} is often mistaken; add examples, and background that resembles it")
    return notes


def write_taught(base: Bundle, fitted: Sequence[Fitted], out: Path, name: str) -> Bundle:
    """Labels that the base was taught stay, unless they are taught again.

    Each label's bias puts its threshold at the model's `min_confidence`, so that a user's own
    thresholds mean the same for every label.
    """
    manifest = base.manifest
    layers = {}
    if manifest.taught:
        layers = dict(zip(manifest.taught, np.load(base.folder / TAUGHT), strict=True))
    shift = logit(np.array([manifest.min_confidence], np.float32).clip(*SURE_RANGE))
    for layer, figures in fitted:
        layers[figures.label] = np.append(layer[:-1], layer[-1] + shift)
    own = manifest.labels[: manifest.first_taught]
    changes: dict[str, object] = {
        "name": name,
        "labels": (*own, *(Label(scientific_name=each, common_name=each) for each in layers)),
        "taught": tuple(layers),
        "members": tuple(
            member.model_copy(update={"columns": member.columns or tuple(range(len(own)))})
            for member in manifest.members
        ),
    }
    if (graph := manifest.range_model) and not graph.columns:
        changes["range_model"] = graph.model_copy(update={"columns": tuple(range(len(own)))})
    with staged(out) as folder:
        for file in manifest.checksums:
            shutil.copyfile(base.folder / file, folder / file)
        np.save(folder / TAUGHT, np.array(list(layers.values()), np.float32))
        written = Bundle.write(folder, manifest.model_copy(update=changes))
    return Bundle(out, written.manifest)
