"""Running the pipeline over annotated recordings, to get its predictions."""

from collections.abc import Iterator
from itertools import batched

import numpy as np

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.predictions import IntervalTable, Predictions
from monitor.evaluation.ranking import Bools
from monitor.pipeline.cascade import Scored
from monitor.replay.job import Replay

RESCORED_AT_ONCE = 32  # intervals, whose audio is held until every member has scored them


class _Collector:
    """Keeps the results of scored intervals, without their audio."""

    def __init__(self, ground_truth: GroundTruth) -> None:
        self._ground_truth = ground_truth
        self._files: dict[str, int] = {}
        self._recording: list[int] = []
        self._spans_s: list[tuple[float, float]] = []
        self._scores: list[Floats] = []
        self._reported: list[Bools] = []
        self._presence: list[float] = []
        self._members_run: list[int] = []

    def add(self, item: Scored) -> None:
        interval = item.interval
        number = self._files.setdefault(interval.origin.file or "", len(self._files))
        self._recording.append(number)
        self._spans_s.append((interval.offset_s, interval.offset_s + interval.duration_s))

        labels = len(self._ground_truth.labels)
        scores = np.zeros(labels, np.float32)
        if item.confidence is not None and item.thresholds is not None:
            excluded = np.isinf(item.thresholds)
            scores = np.where(excluded, np.float32(0), np.nan_to_num(item.confidence))
        reported = np.zeros(labels, bool)
        reported[item.detected()] = True
        self._scores.append(scores)
        self._reported.append(reported)
        self._presence.append(item.presence)
        self._members_run.append(len(item.member_scores))

    def predictions(self) -> Predictions:
        if not self._files:
            raise SongpostError("none of the annotated recordings could be read")
        intervals = IntervalTable(
            files=list(self._files),
            recording=np.array(self._recording, np.intp),
            spans_s=np.array(self._spans_s, np.float64),
        )
        return Predictions(
            intervals,
            self._ground_truth,
            scores=np.array(self._scores),
            reported=np.array(self._reported),
            presence=np.array(self._presence, np.float32),
            members_run=np.array(self._members_run),
        )


def _scored(job: Replay, ground_truth: GroundTruth) -> Iterator[Scored]:
    return job.analyser.scored(job.intervals(ground_truth.annotations.file_names))


def predict(job: Replay, ground_truth: GroundTruth) -> Predictions:
    """The predictions under the job's settings."""
    collector = _Collector(ground_truth)
    for item in _scored(job, ground_truth):
        collector.add(item)
    return collector.predictions()


def predict_with_reference(
    job: Replay, ground_truth: GroundTruth
) -> tuple[Predictions, Predictions]:
    """The predictions under the job's settings, and the exhaustive ones. Audio is read once."""
    members = len(job.analyser.manifest.members)

    def left_early(item: Scored) -> bool:
        return len(item.member_scores) < members

    usual = _Collector(ground_truth)
    exhaustive = _Collector(ground_truth)
    for batch in batched(_scored(job, ground_truth), RESCORED_AT_ONCE):
        unfinished = [item.interval for item in batch if left_early(item)]
        rescored = job.analyser.scored(unfinished, exhaustive=True)
        for item in batch:
            usual.add(item)
            exhaustive.add(next(rescored) if left_early(item) else item)
    return usual.predictions(), exhaustive.predictions()
