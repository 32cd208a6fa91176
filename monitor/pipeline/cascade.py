"""The gate, then the members in order of cost, until more of them would change nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.models.bundle import Entry, Exit
from monitor.models.model import Model, logit, sigmoid
from monitor.models.place import Place, context
from monitor.pipeline.features import Features, signal_fault
from monitor.pipeline.intervals import Interval, Layout


@dataclass
class Scored:
    """What the networks made of one interval."""

    interval: Interval
    thresholds: Floats | None  # (labels,), infinite for a species left out; None if all are
    fault: str | None = None
    presence: float = 0.0
    gated: bool = True
    votes: list[Floats] = field(default_factory=list)  # (labels,) from each member that ran
    confidence: Floats | None = None  # (labels,), calibrated

    def detected(self) -> NDArray[np.intp]:
        """Label columns, the most confident first."""
        if self.confidence is None or self.thresholds is None:
            return np.zeros(0, np.intp)
        columns = np.flatnonzero(self.confidence >= self.thresholds)
        return columns[np.argsort(-self.confidence[columns], kind="stable")]


def pool(scores: Floats, how: str) -> Floats:
    """(windows and channels, outputs) -> (outputs,)"""
    if how == "max":
        return np.asarray(scores.max(axis=0))
    return np.asarray((np.square(scores) if how == "mean_square" else scores).mean(axis=0))


def average(votes: Floats) -> Floats:
    """(..., members, labels) -> (..., labels). A member's NaN is no vote; no vote at all is NaN."""
    known = ~np.isnan(votes)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, votes, 0).sum(axis=-2) / known.sum(axis=-2), np.float32)


def calibrated_logits(scores: Floats, point: Exit) -> Floats:
    return np.asarray(point.slope * logit(scores) + point.bias, np.float32)


def may_leave(distances: Floats, margins: tuple[float, float]) -> NDArray[np.bool_]:
    """(..., labels) of logits over each threshold -> (...). An unscored species keeps it open."""
    return np.asarray(((distances <= -margins[0]) | (distances >= margins[1])).all(axis=-1))


class Cascade:
    def __init__(self, model: Model, layout: Layout, place: Place | None = None) -> None:
        self.model, self.layout, self._place = model, layout, place
        self.gate_threshold = model.manifest.gate_threshold

    def _pooled(self, entry: Entry, batch: Sequence[Features], *, is_member: bool) -> Floats:
        """(intervals, outputs): one network's pooled scores, NaN for an interval with no window."""
        grid = self.layout.grid(entry)
        windows = [list(each.inputs(entry, each.interval.windows[grid])) for each in batch]
        counts = [len(own) for own in windows]
        outputs = len(self.model.manifest.labels) if is_member else 1
        pooled = np.full((len(batch), outputs), np.nan, np.float32)
        if not any(counts):
            return pooled
        inputs = [np.stack([window for own in windows for window in own])]
        if entry.reads_context:
            inputs.append(
                np.repeat([self._context(each.interval) for each in batch], counts, axis=0)
            )
        scores = self.model.scores(entry, inputs)
        scores = self.model.by_label(entry, scores) if is_member else scores
        for row, own in enumerate(np.split(scores, np.cumsum(counts)[:-1])):
            if len(own):
                pooled[row] = pool(own, entry.scoring.pooling)
        return pooled

    def _context(self, interval: Interval) -> Floats:
        when = None if interval.start_s is None else datetime.fromtimestamp(interval.start_s, UTC)
        return context(self._place or interval.origin.place, when)

    def _distances(self, logits: Floats, thresholds: Floats) -> Floats:
        # A threshold of 0 asks for every score, not for a different effort.
        usual = np.where(thresholds > 0, thresholds, np.float32(self.model.manifest.min_confidence))
        return np.where(np.isinf(thresholds), np.float32(-np.inf), logits - logit(usual))

    def score(self, batch: Sequence[Scored], *, exhaustive: bool) -> None:
        """Fill in each item."""
        manifest = self.model.manifest
        for item in batch:
            item.fault = signal_fault(item.interval)
        going = [(item, Features(item.interval)) for item in batch if not item.fault]
        if not going:
            return
        gates = [
            np.nan_to_num(
                self._pooled(gate, [each for _, each in going], is_member=False)[:, 0], nan=1
            )
            for gate in manifest.gates
        ]
        for (item, _), presence in zip(
            going, np.mean(gates or [np.ones(len(going), np.float32)], axis=0), strict=True
        ):
            item.presence = float(presence)
            item.gated = not exhaustive and item.presence < self.gate_threshold
        going = [
            (item, features)
            for item, features in going
            if not item.gated and item.thresholds is not None
        ]
        for member, point in zip(manifest.members, manifest.exits, strict=True):
            if not going:
                return
            votes = self._pooled(member, [features for _, features in going], is_member=True)
            staying = []
            for (item, features), vote in zip(going, votes, strict=True):
                item.votes.append(vote)
                logits = calibrated_logits(average(np.stack(item.votes)), point)
                item.confidence = sigmoid(logits)
                if (
                    exhaustive
                    or not point.margins
                    or item.thresholds is None
                    or not may_leave(self._distances(logits, item.thresholds), point.margins)
                ):
                    staying.append((item, features))
            going = staying
