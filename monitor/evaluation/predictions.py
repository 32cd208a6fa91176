"""A program's scores beside the ground truth, interval by interval."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.annotations import Event
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.ranking import Bools, Doubles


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

    def locate(self, row: int) -> tuple[str, float, float]:
        """An interval's file, start and end."""
        start_s, end_s = self.spans_s[row].tolist()
        return self.files[self.recording[row]], start_s, end_s


@dataclass(frozen=True)
class Predictions:
    """Songpost's, or those of another program, which has no `presence` and no `members_run`."""

    intervals: IntervalTable
    ground_truth: GroundTruth
    scores: Floats  # (intervals, labels), 0 where nothing was scored
    reported: Bools  # (intervals, labels)
    presence: Floats | None = None  # (intervals,), the gate's score
    members_run: NDArray[np.intp] | None = None  # (intervals,)

    @cached_property
    def events(self) -> list[list[Event]]:
        """The annotated birds of each interval."""
        rows = range(len(self.scores))
        return [self.ground_truth.events(*self.intervals.locate(row)) for row in rows]

    @cached_property
    def present(self) -> Bools:
        """(intervals, labels), background species included."""
        return np.stack([self.ground_truth.present(events) for events in self.events])

    @cached_property
    def has_bird(self) -> Bools:
        """(intervals,), whether or not the model knows the bird."""
        return np.array([bool(events) for events in self.events])

    @cached_property
    def foreground(self) -> Bools:
        """(recordings, labels), background species left out."""
        rows = []
        for file in self.intervals.files:
            events = self.ground_truth.events(file, 0, math.inf)
            rows.append(self.ground_truth.present(each for each in events if not each.background))
        return np.stack(rows)

    @property
    def false_detections(self) -> Bools:
        """(intervals, labels)"""
        return self.reported & ~self.present
