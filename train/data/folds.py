"""Validation folds: stratified by class, and never splitting a recordist or an individual."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from monitor.evaluation.ranking import Doubles
from monitor.models.labels import Label
from train.data.recording import Recording
from train.data.species import label_columns

# individual: one species, recorded by one person on one day.
Grouping = Literal["recordist", "individual"]
OTHER_CLASSES = ("bird", "noise", "speech", "site", "unlabelled")
NO_FOLD = -1  # of a recording that no member may hold out
FINGERPRINT_BYTES = 1 << 16


def _classes(recordings: Sequence[Recording], labels: Sequence[Label]) -> NDArray[np.int64]:
    """(recordings,): each listed species is a class, and so is each other kind of recording."""
    columns = label_columns(recordings, labels)
    others = [len(labels) + OTHER_CLASSES.index(recording.kind) for recording in recordings]
    return np.where(columns >= 0, columns, others)


def _groups(recordings: Sequence[Recording], grouping: Grouping) -> list[list[int]]:
    """The recordings that must share a fold. A file with no recordist counts as one of its own."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, recording in enumerate(recordings):
        recordist = recording.recordist.casefold() or recording.path
        individual = (recordist, recording.species, recording.date)
        groups[recordist if grouping == "recordist" else individual].append(index)
    return list(groups.values())


def assign_folds(
    recordings: Sequence[Recording], labels: Sequence[Label], folds: int, grouping: Grouping
) -> NDArray[np.int64]:
    """(recordings,): each one's fold.

    Groups are placed one by one, beginning with those that hold the most of a class, each in the
    fold that has least of its classes so far. Fold 0 never gets a group that holds much of a
    class, so holding it out costs the least training data.

    Runs of release 0.1.0 store no folds, so this must go on dealing as it did then.
    """
    classes = _classes(recordings, labels)
    class_sizes = np.maximum(np.bincount(classes), 1)

    def class_shares(group: list[int]) -> Doubles:
        return np.asarray(np.bincount(classes[group], minlength=class_sizes.size) / class_sizes)

    groups = _groups(recordings, grouping)
    groups.sort(key=lambda group: class_shares(group).max(), reverse=True)
    filled = np.zeros((folds, class_sizes.size))  # each fold's share of each class
    assigned = np.zeros(len(recordings), np.int64)
    for group in groups:
        shares = class_shares(group)
        crowding = filled @ shares + 1e-6 * filled.sum(axis=1)  # in a tie, the emptier fold wins
        first_allowed = 1 if shares.max() > 2 / folds else 0
        last_first = np.arange(first_allowed, folds)[::-1]
        fold = last_first[np.argmin(crowding[last_first])]
        filled[fold] += shares
        assigned[group] = fold
    return assigned


def fingerprint(path: Path) -> bytes | Path:
    """Equal for copies of a file: its size and a piece from its middle."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            file.seek(max(0, size - FINGERPRINT_BYTES) // 2)
            return hashlib.sha256(b"%d " % size + file.read(FINGERPRINT_BYTES)).digest()
    except OSError:
        return path


def _inseparable(recordings: Sequence[Recording], grouping: Grouping) -> list[set[int]]:
    """The groups, joined wherever they share a file or copies of one."""
    fingerprints = {path: fingerprint(path) for path in {each.path for each in recordings}}
    by_content = defaultdict(list)
    for index, recording in enumerate(recordings):
        by_content[fingerprints[recording.path]].append(index)
    joined = DisjointSet(range(len(recordings)))
    for first, *others in (*_groups(recordings, grouping), *by_content.values()):
        for other in others:
            joined.merge(first, other)
    return list(joined.subsets())


def kept_folds(
    recordings: Sequence[Recording],
    grouping: Grouping,
    dealt: NDArray[np.int64],
    history: Iterable[tuple[Recording, int]],
) -> NDArray[np.int64]:
    """(recordings,): the folds as `dealt`, except where `history` gives a recording's earlier fold.

    A new recording follows its group. A group that has been in several folds is in none.
    """
    earlier = defaultdict(set)
    for recording, fold in history:
        earlier[recording].add(fold)
    kept = np.empty_like(dealt)
    for group in _inseparable(recordings, grouping):
        known = {fold for index in group for fold in earlier[recordings[index]]}
        fold, *others = known or [dealt[min(group)]]
        kept[list(group)] = NO_FOLD if others else fold
    return kept
