"""A program's scores beside the ground truth, interval by interval.

A model may know thousands of species, so not every score is kept. All those of the annotated
species are, and of the others only the high ones. No figure depends on the rest, except the
species' ranks in each recording, which are worked out as it ends.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.ranking import Bools, Doubles

LEAST_KEPT_SCORE = 0.1
# One species in one interval.
CELL = np.dtype([("row", "i4"), ("column", "i4"), ("score", "f4"), ("reported", "?")])
Cells = NDArray[np.void]


@dataclass(frozen=True)
class IntervalTable:
    """One row for each interval that was read. A recording's rows are together, and in order."""

    files: list[str]
    recording: NDArray[np.intp]  # (intervals,) into `files`
    spans_s: Doubles  # (intervals, 2): start and end

    @cached_property
    def first_rows(self) -> NDArray[np.intp]:
        """(recordings,): where each one's intervals begin."""
        return np.searchsorted(self.recording, np.arange(len(self.files)))

    @property
    def durations_s(self) -> Doubles:
        """(intervals,)"""
        return self.spans_s[:, 1] - self.spans_s[:, 0]

    def by_file(self) -> Iterator[tuple[str, Doubles]]:
        """Each recording with its rows of `spans_s`."""
        return zip(self.files, np.split(self.spans_s, self.first_rows[1:]), strict=True)

    def locate(self, row: int) -> tuple[str, float, float]:
        """An interval's file, start and end."""
        start_s, end_s = self.spans_s[row].tolist()
        return self.files[self.recording[row]], start_s, end_s


class Ranking(NamedTuple):
    """A way to rank a recording's species: by the mean of their scores to a power."""

    power: int = 2
    background: bool = False  # whether background species are looked for too


RANKINGS = (Ranking(), Ranking(background=True), Ranking(power=1))


@dataclass(frozen=True)
class Predictions:
    """Songpost's, or those of another program, which has no `presence` and no `members_run`."""

    intervals: IntervalTable
    ground_truth: GroundTruth
    scores: Floats  # (intervals, annotated species), 0 where nothing was scored
    high_cells: Cells  # those that are reported or reach LEAST_KEPT_SCORE, in order
    rank_precisions: dict[Ranking, Doubles]  # (recordings,), NaN where no species is looked for
    presence: Floats | None = None  # (intervals,), the gate's score
    members_run: NDArray[np.intp] | None = None  # (intervals,)

    @cached_property
    def present(self) -> Bools:
        """(intervals, annotated species), background species included."""
        return np.concatenate([self.ground_truth.present(*own) for own in self.intervals.by_file()])

    @cached_property
    def has_bird(self) -> Bools:
        """(intervals,), whether or not the model knows the bird."""
        ground_truth = self.ground_truth
        return np.concatenate([ground_truth.has_bird(*own) for own in self.intervals.by_file()])

    @cached_property
    def known(self) -> Bools:
        """(intervals, annotated species): false where a review left it open."""
        truth = self.ground_truth
        return np.concatenate(
            [truth.known(*own, truth.columns) for own in self.intervals.by_file()]
        )

    @cached_property
    def is_bird_known(self) -> Bools:
        """(intervals,): false where a review left open whether there is a bird."""
        truth = self.ground_truth
        return np.concatenate([truth.is_bird_known(*own) for own in self.intervals.by_file()])

    @cached_property
    def foreground(self) -> Bools:
        """(recordings, annotated species), background species left out."""
        columns = self.ground_truth.columns
        in_recording = self.ground_truth.in_recording
        return np.stack(
            [in_recording(file, background=False)[columns] for file in self.intervals.files]
        )

    def _of_annotated_species(self, cells: Cells) -> tuple[Bools, tuple[NDArray[Any], ...]]:
        """Which cells are of an annotated species, and where those lie in `scores`."""
        columns = self.ground_truth.columns
        is_annotated = np.isin(cells["column"], columns)
        own = cells[is_annotated]
        return is_annotated, (own["row"], np.searchsorted(columns, own["column"]))

    def are_right(self, cells: Cells) -> Bools:
        """(cells,): whether each one's species is annotated in its interval."""
        is_annotated, places = self._of_annotated_species(cells)
        right = np.zeros(len(cells), bool)
        right[is_annotated] = self.present[places]
        return right

    def reported(self) -> Bools:
        """(intervals, annotated species)"""
        _, places = self._of_annotated_species(self.detections)
        reported = np.zeros(self.scores.shape, bool)
        reported[places] = True
        return reported

    @cached_property
    def detections(self) -> Cells:
        reported: Bools = self.high_cells["reported"]
        return self.high_cells[reported]

    @cached_property
    def false_detections(self) -> Cells:
        return self.detections[~self.are_right(self.detections)]
