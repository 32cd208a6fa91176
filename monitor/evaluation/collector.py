"""Gathering a program's scores into `Predictions`, one interval at a time."""

import math
from array import array
from dataclasses import dataclass, replace

import numpy as np

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.predictions import (
    CELL,
    LEAST_KEPT_SCORE,
    RANKINGS,
    IntervalTable,
    Predictions,
)
from monitor.evaluation.ranking import Bools, ranking_precision


@dataclass
class Outcome:
    """What a program made of one interval."""

    file: str
    start_s: float
    end_s: float
    scores: Floats  # (labels,)
    reported: Bools  # (labels,)
    presence: float = 0.0
    members_run: int = 0


class Collector:
    """Without `with_scores`, only the high scores and the ranks are kept."""

    def __init__(self, ground_truth: GroundTruth, *, with_scores: bool = True) -> None:
        self._ground_truth = ground_truth
        self._columns = ground_truth.columns if with_scores else ground_truth.columns[:0]
        self._files: list[str] = []
        self._recording = array("q")
        self._times_s = array("d")
        self._presence = array("f")
        self._members_run = array("q")
        self._scores = bytearray()
        self._high_cells = bytearray()
        self._rank_precisions = {ranking: array("d") for ranking in RANKINGS}
        # The current recording's sums of scores, by the power that they are raised to.
        self._sums = {ranking.power: np.zeros(len(ground_truth.labels)) for ranking in RANKINGS}

    def _rank_recording(self) -> None:
        for ranking, precisions in self._rank_precisions.items():
            wanted = self._ground_truth.in_recording(self._files[-1], background=ranking.background)
            sums = self._sums[ranking.power].astype(np.float32)
            precisions.append(ranking_precision(sums, wanted) if wanted.any() else math.nan)
        for total in self._sums.values():
            total.fill(0)

    def _add_high_cells(self, outcome: Outcome) -> None:
        columns = np.flatnonzero(outcome.reported | (outcome.scores >= LEAST_KEPT_SCORE))
        cells = np.empty(len(columns), CELL)
        cells["row"] = len(self._recording)
        cells["column"] = columns
        cells["score"] = outcome.scores[columns]
        cells["reported"] = outcome.reported[columns]
        self._high_cells += cells.tobytes()

    def _without_unknown(self, outcome: Outcome) -> Outcome:
        """A species that is not known to be there or absent is neither right nor wrong."""
        span_s = np.array([[outcome.start_s, outcome.end_s]])
        (known,) = self._ground_truth.known(outcome.file, span_s, np.arange(len(outcome.scores)))
        scores = np.where(known, outcome.scores, 0)
        return replace(outcome, scores=scores, reported=outcome.reported & known)

    def add(self, outcome: Outcome) -> None:
        """A recording's intervals come together, and in order."""
        if self._files[-1:] != [outcome.file]:
            if self._files:
                self._rank_recording()
            self._files.append(outcome.file)
        if self._ground_truth.has_doubts(outcome.file):
            outcome = self._without_unknown(outcome)
        self._add_high_cells(outcome)
        self._recording.append(len(self._files) - 1)
        self._times_s.extend((outcome.start_s, outcome.end_s))
        self._presence.append(outcome.presence)
        self._members_run.append(outcome.members_run)
        self._scores += outcome.scores[self._columns].astype(np.float32).tobytes()
        for power, total in self._sums.items():
            total += outcome.scores**power

    def finish(self, *, has_gate: bool = True) -> Predictions:
        if not self._files:
            raise SongpostError("none of the annotated recordings could be read")
        self._rank_recording()
        recording = np.array(self._recording, np.intp)
        spans_s = np.array(self._times_s).reshape(-1, 2)
        shape = len(recording), len(self._columns)
        return Predictions(
            IntervalTable(self._files, recording, spans_s),
            self._ground_truth,
            scores=np.frombuffer(self._scores, np.float32).reshape(shape),
            high_cells=np.frombuffer(self._high_cells, CELL),
            rank_precisions={key: np.array(own) for key, own in self._rank_precisions.items()},
            presence=np.array(self._presence, np.float32) if has_gate else None,
            members_run=np.array(self._members_run, np.intp) if has_gate else None,
        )
