"""The gate, then the members in order of cost, until more of them would change nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.common.place import Place
from monitor.models.bundle import Entry, Exit
from monitor.models.context import context
from monitor.models.model import Model, logit, sigmoid
from monitor.models.runtime import NUMPY
from monitor.pipeline.features import Features, signal_fault
from monitor.pipeline.intervals import Interval, WindowPlan
from monitor.pipeline.spectral import SpectralFeatures

Made = dict[object, Features | SpectralFeatures]  # of one batch, by the arrays that hold them


@dataclass
class Scored:
    """What the networks made of one interval."""

    interval: Interval
    thresholds: Floats | None  # (labels,), infinite for a species left out; None if all are
    fault: str | None = None
    presence: float = 0.0
    gated: bool = True
    member_scores: list[Floats] = field(default_factory=list)  # (labels,) from each member that ran
    confidence: Floats | None = None  # (labels,), calibrated

    def detected(self) -> NDArray[np.intp]:
        """Label columns, the most confident first."""
        if self.confidence is None or self.thresholds is None:
            return np.zeros(0, np.intp)
        columns = np.flatnonzero(self.confidence >= self.thresholds)
        return columns[np.argsort(-self.confidence[columns], kind="stable")]


def pool(scores: Floats, how: str) -> Floats:
    """(..., windows and channels, outputs) -> (..., outputs)"""
    if how == "max":
        return np.asarray(scores.max(axis=-2))
    return np.asarray((np.square(scores) if how == "mean_square" else scores).mean(axis=-2))


def average(member_scores: Floats, weights: Sequence[float]) -> Floats:
    """(..., the first members, labels) -> (..., labels). NaN is no vote; no vote at all is NaN."""
    says = (
        ~np.isnan(member_scores)
        * np.array(weights[: member_scores.shape[-2]], member_scores.dtype)[:, None]
    )
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(member_scores * says, axis=-2) / says.sum(axis=-2))


def calibrated_logits(scores: Floats, point: Exit) -> Floats:
    return np.asarray(point.slope * logit(scores) + point.bias, np.float32)


def may_leave(distances: Floats, margins: tuple[float, float]) -> NDArray[np.bool_]:
    """(..., labels) of logits over each threshold -> (...). An unscored species keeps it open."""
    return np.asarray(((distances <= -margins[0]) | (distances >= margins[1])).all(axis=-1))


class Cascade:
    def __init__(self, model: Model, window_plan: WindowPlan, place: Place | None = None) -> None:
        self.model, self.window_plan, self._place = model, window_plan, place
        self.gate_threshold = model.manifest.gate_threshold

    def _pooled(
        self, entry: Entry, items: Sequence[Scored], made: Made, *, is_member: bool
    ) -> Floats:
        """(intervals, outputs): one network's pooled scores, NaN for an interval with no window."""
        grid, intervals = self.window_plan.grid(entry), [item.interval for item in items]
        windows = [each.heard_by(entry, each.windows[grid]) for each in intervals]
        counts = np.array([len(own) for own in windows])
        outputs = len(self.model.manifest.labels) if is_member else 1
        pooled = np.full((len(items), outputs), np.nan, np.float32)
        if not counts.any():
            return pooled
        arrays = self.model.session(entry).arrays
        features = made.setdefault(
            arrays, Features() if arrays is NUMPY else SpectralFeatures(arrays)
        )
        inputs = [features.inputs(entry.front_end, [each for own in windows for each in own])]
        if entry.reads_context:
            inputs.append(np.repeat([self._context(each) for each in intervals], counts, axis=0))
        scores = self.model.scores(entry, inputs)
        scores = self.model.by_label(entry, scores) if is_member else scores
        firsts = np.cumsum(counts) - counts
        for count in set(counts.tolist()) - {0}:
            rows = counts == count
            pooled[rows] = pool(
                scores[firsts[rows, None] + np.arange(count)], entry.scoring.pooling
            )
        return pooled

    def _context(self, interval: Interval) -> Floats:
        when = None if interval.start_s is None else datetime.fromtimestamp(interval.start_s, UTC)
        return context(self._place or interval.origin.place, when)

    def _distances(self, logits: Floats, thresholds: Floats) -> Floats:
        # A threshold of 0 asks for every score, not for a different effort.
        usual = np.where(thresholds > 0, thresholds, np.float32(self.model.manifest.min_confidence))
        return np.where(np.isinf(thresholds), np.float32(-np.inf), logits - logit(usual))

    def _gate(self, items: Sequence[Scored], made: Made, *, exhaustive: bool) -> None:
        gates = [
            np.nan_to_num(self._pooled(gate, items, made, is_member=False)[:, 0], nan=1)
            for gate in self.model.manifest.gates
        ]
        presences = np.mean(gates or [np.ones(len(items), np.float32)], axis=0).tolist()
        for item, presence in zip(items, presences, strict=True):
            item.presence, item.gated = presence, not exhaustive and presence < self.gate_threshold

    def score(self, batch: Sequence[Scored], *, exhaustive: bool) -> None:
        """Fill in each item."""
        manifest = self.model.manifest
        made: Made = {}
        for item in batch:
            item.fault = signal_fault(item.interval)
        going = [item for item in batch if not item.fault]
        self._gate(going, made, exhaustive=exhaustive)
        going = [item for item in going if not item.gated and item.thresholds is not None]
        for member, point in zip(manifest.members, manifest.exits, strict=True):
            if not going:
                return
            for item, vote in zip(
                going, self._pooled(member, going, made, is_member=True), strict=True
            ):
                item.member_scores.append(vote)
            member_scores = np.array([item.member_scores for item in going])
            logits = calibrated_logits(average(member_scores, manifest.weights), point)
            for item, confidence in zip(going, sigmoid(logits), strict=True):
                item.confidence = confidence
            if point.margins and not exhaustive:
                distances = self._distances(logits, np.array([item.thresholds for item in going]))
                going = list(compress(going, ~may_leave(distances, point.margins)))
