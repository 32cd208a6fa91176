"""Running the pipeline over annotated recordings, to get its predictions."""

from collections.abc import Iterator
from itertools import batched

import numpy as np

from monitor.evaluation.collector import Collector, Outcome
from monitor.evaluation.exclusions import Exclusions
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.predictions import Predictions
from monitor.pipeline.cascade import Scored
from monitor.pipeline.intervals import Interval
from monitor.replay.job import Replay

RESCORED_AT_ONCE = 32  # intervals, whose audio is held until every member has scored them
LONGEST_TAIL_S = 1.0


def is_tail(interval: Interval) -> bool:
    """Whether it is only the scrap that is left after the last whole interval."""
    follows_another = interval.span[0] > 0
    return follows_another and interval.duration_s < LONGEST_TAIL_S - 1 / interval.rate_hz


def _outcome(item: Scored, labels: int) -> Outcome:
    scores = np.zeros(labels, np.float32)
    if item.confidence is not None and item.thresholds is not None:
        is_counted = np.isfinite(item.thresholds) & ~np.isnan(item.confidence)
        np.copyto(scores, item.confidence, where=is_counted)
    reported = np.zeros(labels, bool)
    reported[item.detected()] = True
    interval = item.interval
    return Outcome(
        file=interval.origin.file or "",
        start_s=interval.offset_s,
        end_s=interval.offset_s + interval.duration_s,
        scores=scores,
        reported=reported,
        presence=item.presence,
        members_run=len(item.member_scores),
    )


def _extend(outcome: Outcome, tail: Outcome) -> None:
    """A tail is too short to be judged. It adds its time, and any detection that it made."""
    outcome.end_s = tail.end_s
    if tail.reported.any():
        np.maximum(outcome.scores, tail.scores, out=outcome.scores, where=tail.reported)
        outcome.reported |= tail.reported
        outcome.members_run = max(outcome.members_run, tail.members_run)


class _Gatherer:
    """Holds each interval's outcome back until it is known whether a tail follows."""

    def __init__(self, ground_truth: GroundTruth, *, with_scores: bool = True) -> None:
        self._labels = len(ground_truth.labels)
        self._collector = Collector(ground_truth, with_scores=with_scores)
        self._held: Outcome | None = None

    def add(self, item: Scored) -> None:
        outcome = _outcome(item, self._labels)
        if self._held and is_tail(item.interval):
            _extend(self._held, outcome)
            return
        if self._held:
            self._collector.add(self._held)
        self._held = outcome

    def finish(self) -> Predictions:
        if self._held:
            self._collector.add(self._held)
        return self._collector.finish()


def _scored(job: Replay, ground_truth: GroundTruth) -> Iterator[Scored]:
    return job.analyser.scored(job.intervals(ground_truth.annotations.file_names))


def predict(job: Replay, ground_truth: GroundTruth) -> Predictions:
    """The predictions under the job's settings."""
    gatherer = _Gatherer(ground_truth)
    for item in _scored(job, ground_truth):
        gatherer.add(item)
    return gatherer.finish()


def predict_with_reference(
    job: Replay, ground_truth: GroundTruth, exclusions: Exclusions
) -> tuple[Predictions, Predictions]:
    """The predictions under the job's settings, and the exhaustive ones. Audio is read once.

    Of the exhaustive ones, only the detections and the ranks are kept.
    """
    members = len(job.analyser.manifest.members)

    def left_early(item: Scored) -> bool:
        return len(item.member_scores) < members

    usual = _Gatherer(ground_truth)
    exhaustive = _Gatherer(ground_truth, with_scores=False)
    for batch in batched(_scored(job, ground_truth), RESCORED_AT_ONCE):
        unfinished = [item.interval for item in batch if left_early(item)]
        rescored = job.analyser.scored(unfinished, exhaustive=True)
        for item in batch:
            usual.add(item)
            exclusions.add(item)
            exhaustive.add(next(rescored) if left_early(item) else item)
    return usual.finish(), exhaustive.finish()
