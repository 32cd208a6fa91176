"""A teacher's scores in terms of a run's labels: where to take a chunk, and what it holds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.ranking import Doubles
from monitor.models.labels import Label, Names
from train.data.pools import weighted_index
from train.data.recording import Recording
from train.data.teacher import FileScores, Teacher, TeacherCache

SCORED_KINDS = ("bird", "unlabelled")
NO_COLUMN = -1
AUDIBLE = 0.1  # a species with a lower score is taken to be absent
QUIET_WEIGHT = 0.1  # of an unlabelled interval with no bird, against about 1 for a typical bird
LEAST_OVERLAP = 0.5  # of the shorter of the two, for an interval's scores to hold for a chunk


def teacher_columns(teacher_labels: Sequence[Label], labels: Sequence[Label]) -> NDArray[np.int32]:
    """(teacher's labels,): each one's place among `labels`, or NO_COLUMN."""
    names = Names(teacher_labels)
    columns = np.full(len(teacher_labels), NO_COLUMN, np.int32)
    for column, label in enumerate(labels):
        if (own := names.find(label.scientific_name)) is not None:
            columns[own] = column
    return columns


class SoftLabels:
    """By a recording's index. Times are from the start of its span. It can be pickled."""

    def __init__(
        self, teacher: Teacher, recordings: Sequence[Recording], labels: Sequence[Label]
    ) -> None:
        cache = TeacherCache(teacher)
        columns = teacher_columns(cache.bundle.manifest.labels, labels)
        files = cache.scores(each.path for each in recordings if each.kind in SCORED_KINDS)
        by_path = {
            path: FileScores(columns[own.columns], own.scores * (columns[own.columns] >= 0))
            for path, own in files.items()
        }
        self.known = np.isin(np.arange(len(labels)), columns)  # (labels,), to the teacher
        self._interval_s = teacher.interval_s
        self._files = [
            by_path[each.path] if each.kind in SCORED_KINDS else None for each in recordings
        ]
        self._spans_s = [each.span_s or (0, np.inf) for each in recordings]
        unlabelled = [at for at, each in enumerate(recordings) if each.kind == "unlabelled"]
        self._rarity = self._species_rarity(unlabelled)
        self.unlabelled_weights = np.zeros(len(recordings))  # of being picked from that pool
        self.unlabelled_weights[unlabelled] = [self._weights(at, None).sum() for at in unlabelled]

    def _file(self, index: int) -> FileScores:
        file = self._files[index]
        assert file, "only recordings of birds and unlabelled ones are asked about"
        return file

    def _species_rarity(self, indices: Sequence[int]) -> Doubles:
        """(labels + 1,), so that each species is drawn by the square root of its abundance."""
        totals = np.zeros(len(self.known) + 1)
        for columns, scores in map(self._file, indices):
            np.add.at(totals, columns, scores * (scores >= AUDIBLE))
        rarity = 1 / np.sqrt(np.maximum(totals, 1))
        return np.asarray(rarity * max(totals.sum(), 1) / max(totals @ rarity, 1))

    def _overlaps(self, index: int, start_s: float, end_s: float) -> NDArray[np.intp]:
        """The intervals that lie well within a stretch of the file."""
        count = len(self._file(index).scores)
        end_s = min(end_s, count * self._interval_s)
        least_s = LEAST_OVERLAP * min(self._interval_s, end_s - start_s)
        first = int(np.ceil((start_s + least_s) / self._interval_s - 1 - 1e-6))
        last = int(np.floor((end_s - least_s) / self._interval_s + 1e-6))
        return np.arange(max(first, 0), min(last + 1, count))

    def _weights(self, index: int, column: int | None) -> Doubles:
        """(intervals,): by the score of that species, or else by all that is heard."""
        columns, scores = self._file(index)
        audible = np.where(scores >= AUDIBLE, scores, 0).astype(float)
        if column is None:
            return np.asarray((audible * self._rarity[columns]).max(axis=1) + QUIET_WEIGHT)
        return np.asarray((audible * (columns == column)).sum(axis=1))

    def choose_middle_s(
        self, index: int, column: int | None, rng: np.random.Generator
    ) -> float | None:
        """The middle of a random interval, or None if the teacher never hears that species."""
        intervals = self._overlaps(index, *self._spans_s[index])
        cumulative = np.cumsum(self._weights(index, column)[intervals])
        if not cumulative.any():
            return None
        chosen = int(intervals[weighted_index(cumulative, rng)])
        return (chosen + 0.5) * self._interval_s - self._spans_s[index][0]

    def scores(self, index: int, start_s: float, end_s: float) -> Floats:
        """(labels,): each species' highest score in a stretch."""
        offset_s = self._spans_s[index][0]
        intervals = self._overlaps(index, offset_s + start_s, offset_s + end_s)
        columns, scores = self._file(index)
        highest = np.zeros(len(self.known) + 1, np.float32)  # the last is for NO_COLUMN
        np.maximum.at(highest, columns[intervals], scores[intervals])
        return highest[:-1]
