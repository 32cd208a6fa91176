"""Validation folds: stratified by class, and never splitting a recordist or an individual."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from monitor.models.labels import Label, Names
from train.data.dataset import Recording

# individual: one species, recorded by one person on one day.
Grouping = Literal["recordist", "individual"]
OTHER_CLASSES = ("bird", "noise", "speech", "site")


def label_columns(recordings: Sequence[Recording], labels: Sequence[Label]) -> NDArray[np.int64]:
    """(recordings,): each one's place among the labels, or -1."""
    columns = {label.scientific_name: column for column, label in enumerate(labels)}
    return np.array([columns.get(row.species, -1) for row in recordings])


def _unqualified(name: str) -> str:
    """One list's Common Blackbird or Grey Heron is another's Eurasian Blackbird or Gray Heron."""
    return re.sub(r"^(common|eurasian|european|northern) ", "", name.casefold()).replace(
        "grey", "gray"
    )


def background_columns(recordings: Sequence[Recording], labels: Sequence[Label]) -> list[list[int]]:
    """For each recording, the places among the labels of the species in its background."""
    exact = Names(labels)
    loose = Names(
        [
            label.model_copy(update={"common_name": _unqualified(label.common_name)})
            for label in labels
        ]
    )
    found = {
        name: {exact.find(name), loose.find(_unqualified(name))}
        for name in {name for row in recordings for name in row.background}
    }
    return [
        sorted({column for name in row.background for column in found[name] if column is not None})
        for row in recordings
    ]


def assign_folds(
    recordings: Sequence[Recording], labels: Sequence[Label], folds: int, grouping: Grouping
) -> NDArray[np.int64]:
    """(recordings,). Fold 0 never gets a group that holds much of a class, so it costs least."""
    columns = label_columns(recordings, labels)
    classes = np.where(
        columns >= 0, columns, [len(labels) + OTHER_CLASSES.index(row.kind) for row in recordings]
    )
    sizes = np.maximum(np.bincount(classes), 1)
    groups: dict[object, list[int]] = defaultdict(list)
    for index, row in enumerate(recordings):
        who = row.recordist.casefold() or row.path
        groups[who if grouping == "recordist" else (who, row.species, row.date)].append(index)

    def shares(rows: list[int]) -> NDArray[np.float64]:
        return np.asarray(np.bincount(classes[rows], minlength=sizes.size) / sizes)

    load = np.zeros((folds, sizes.size))
    assigned = np.zeros(len(recordings), np.int64)
    for rows in sorted(groups.values(), key=lambda rows: -shares(rows).max()):
        share = shares(rows)
        crowding = load @ share + 1e-6 * load.sum(axis=1)
        lowest = 1 if share.max() > 2 / folds else 0
        fold = folds - 1 - int(np.argmin(crowding[lowest:][::-1]))
        load[fold] += share
        assigned[rows] = fold
    return assigned
