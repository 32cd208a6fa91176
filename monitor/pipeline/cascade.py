"""The gate, then the members in order of cost, until more of them would change nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.common.place import Place
from monitor.models.bundle import Entry, Exit
from monitor.models.context import context
from monitor.models.embeddings import Embedding
from monitor.models.model import Model, logit, sigmoid
from monitor.models.runtime import NUMPY, Arrays
from monitor.pipeline.embedding import windows_to_store
from monitor.pipeline.features import Features, is_untriggered, signal_fault
from monitor.pipeline.intervals import Grid, Interval, WindowPlan
from monitor.pipeline.spectral import SpectralFeatures

type BatchFeatures = dict[Arrays, Features | SpectralFeatures]  # shared by one batch's networks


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
    taught_confidence: Floats | None = None  # (taught labels,)
    embeddings: list[Embedding] = field(default_factory=list)  # only if they are to be stored
    is_embedded: bool = False  # the backbone has heard it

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
    if how == "mean_square":
        scores = np.square(scores)
    return np.asarray(scores.mean(axis=-2))


def _pool_by_interval(scores: Floats, counts: NDArray[np.int64], how: str) -> Floats:
    """(windows, outputs) -> (intervals, outputs), where each interval has `counts` windows."""
    pooled = np.full((len(counts), scores.shape[1]), np.nan, np.float32)
    firsts = np.cumsum(counts) - counts
    for count in set(counts.tolist()) - {0}:
        rows = counts == count
        pooled[rows] = pool(scores[firsts[rows, None] + np.arange(count)], how)
    return pooled


def average(member_scores: Floats, weights: Sequence[float]) -> Floats:
    """The weighted mean: (..., the first members, labels) -> (..., labels).

    A member gives NaN for a species that it does not know, and is then left out of that mean.
    """
    own_weights = np.array(weights[: member_scores.shape[-2]], member_scores.dtype)
    counted = np.where(np.isnan(member_scores), 0, own_weights[:, None])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(member_scores * counted, axis=-2) / counted.sum(axis=-2))


def calibrated_logits(scores: Floats, point: Exit) -> Floats:
    return np.asarray(point.slope * logit(scores) + point.bias, np.float32)


def may_leave(distances: Floats, margins: tuple[float, float]) -> NDArray[np.bool_]:
    """Whether every species is clearly under or clearly over its threshold.

    (..., labels) of logits less the thresholds' -> (...). A species with no score yet is unclear.
    """
    below, above = margins
    return np.asarray(((distances <= -below) | (distances >= above)).all(axis=-1))


class Cascade:
    """Scores batches of intervals. Each network sees only those that the ones before left open."""

    def __init__(
        self,
        model: Model,
        window_plan: WindowPlan,
        place_for: Callable[[Place | None], Place | None] = lambda recorded: recorded,
    ) -> None:
        self.model = model
        self.window_plan = window_plan
        self.gate_threshold = model.manifest.gate_threshold
        self._place_for = place_for
        self._own_labels = slice(model.manifest.first_taught)
        self._taught_labels = slice(model.manifest.first_taught, None)

    def _context(self, interval: Interval) -> Floats:
        when = None if interval.start_s is None else datetime.fromtimestamp(interval.start_s, UTC)
        return context(self._place_for(interval.origin.place), when)

    def _features(self, entry: Entry, shared: BatchFeatures) -> Features | SpectralFeatures:
        arrays = self.model.session(entry).arrays
        if arrays not in shared:
            shared[arrays] = Features() if arrays is NUMPY else SpectralFeatures(arrays)
        return shared[arrays]

    def _use_embeddings(
        self, items: Sequence[Scored], counts: NDArray[np.int64], embeddings: Floats, grid: Grid
    ) -> None:
        """(windows, width), of which each item has `counts`."""
        for item in items:
            item.is_embedded = True
        if self.model.manifest.taught:
            pooled = _pool_by_interval(self.model.taught_confidence(embeddings), counts, "max")
            for item, confidence in zip(items, pooled, strict=True):
                item.taught_confidence = confidence
        if self.model.wants_embeddings:
            kept = windows_to_store([item.interval for item in items], counts, embeddings, grid)
            for item, own in zip(items, kept, strict=True):
                item.embeddings = own

    def _pooled(
        self, entry: Entry, items: Sequence[Scored], shared: BatchFeatures, *, is_member: bool
    ) -> Floats:
        """(intervals, outputs): one network's pooled scores, NaN for an interval with no window."""
        grid = self.window_plan.grid(entry)
        intervals = [item.interval for item in items]
        windows = [each.heard_by(entry, each.windows[grid]) for each in intervals]
        counts = np.array([len(own) for own in windows])
        if not counts.any():
            outputs = len(self.model.manifest.labels) if is_member else 1
            return np.full((len(items), outputs), np.nan, np.float32)
        features = self._features(entry, shared)
        inputs = [features.inputs(entry.front_end, list(chain.from_iterable(windows)))]
        if entry.reads_context:
            inputs.append(np.repeat([self._context(each) for each in intervals], counts, axis=0))
        scores, embeddings = self.model.hear(entry, inputs)
        if embeddings is not None:
            self._use_embeddings(items, counts, embeddings, grid)
        if is_member:
            scores = self.model.by_label(entry, scores)
        return _pool_by_interval(scores, counts, entry.scoring.pooling)

    def _gate_threshold_for(self, item: Scored) -> float:
        """A published model hears fainter birds than the gate, so lower thresholds open it."""
        manifest = self.model.manifest
        if not manifest.gate_opens or item.thresholds is None:
            return self.gate_threshold
        lowest = float(item.thresholds[self._own_labels].min())
        if lowest >= manifest.min_confidence:
            return self.gate_threshold
        return self.gate_threshold * lowest / manifest.min_confidence

    def _gate(self, items: Sequence[Scored], shared: BatchFeatures, *, exhaustive: bool) -> None:
        """An interval that no gate can judge is let through."""
        gate_scores = [
            np.nan_to_num(self._pooled(gate, items, shared, is_member=False)[:, 0], nan=1)
            for gate in self.model.manifest.gates
        ]
        presences = np.mean(gate_scores or [np.ones(len(items), np.float32)], axis=0)
        for item, presence in zip(items, presences.tolist(), strict=True):
            item.presence = presence
            item.gated = not exhaustive and presence < self._gate_threshold_for(item)

    def _add_member(
        self, member: Entry, point: Exit, items: Sequence[Scored], shared: BatchFeatures
    ) -> Floats:
        """Brings each item's confidence up to date, and gives it as logits (intervals, labels)."""
        pooled = self._pooled(member, items, shared, is_member=True)
        for item, scores in zip(items, pooled, strict=True):
            item.member_scores.append(scores)
        member_scores = np.array([item.member_scores for item in items])
        logits = calibrated_logits(average(member_scores, self.model.manifest.weights), point)
        for item, confidence in zip(items, sigmoid(logits), strict=True):
            item.confidence = confidence
        return logits

    def _distances(self, logits: Floats, items: Sequence[Scored]) -> Floats:
        """(intervals, the members' labels): how far each logit lies over its species' threshold."""
        thresholds = np.array([item.thresholds for item in items])
        # A threshold of 0 asks to see every score. It must not change which members run.
        usual = np.where(thresholds > 0, thresholds, np.float32(self.model.manifest.min_confidence))
        distances = np.where(np.isinf(thresholds), np.float32(-np.inf), logits - logit(usual))
        return distances[:, self._own_labels]

    def _add_taught(self, item: Scored) -> None:
        """A taught sound need not be a bird, so it is reported whatever the gate said."""
        if item.taught_confidence is None:
            return
        if item.confidence is None:
            item.confidence = np.full(len(self.model.manifest.labels), np.nan, np.float32)
        item.confidence[self._taught_labels] = item.taught_confidence
        if item.gated and item.detected().size:
            item.gated = False

    def _embed_the_rest(self, items: Sequence[Scored], shared: BatchFeatures) -> None:
        """Run the backbone for its embeddings alone, where the cascade had no need of it."""
        manifest = self.model.manifest
        wanting = items if manifest.taught else [item for item in items if not item.gated]
        rest = [item for item in wanting if not item.is_embedded]
        if rest and self.model.embeds:
            self._pooled(manifest.backbone, rest, shared, is_member=False)

    def score(self, batch: Sequence[Scored], *, exhaustive: bool) -> None:
        """Fill in each item."""
        manifest = self.model.manifest
        shared: BatchFeatures = {}
        for item in batch:
            item.fault = signal_fault(item.interval)
        usable = [item for item in batch if not item.fault and not is_untriggered(item.interval)]
        self._gate(usable, shared, exhaustive=exhaustive)
        undecided = [item for item in usable if not item.gated and item.thresholds is not None]
        for member, point in zip(manifest.members, manifest.exits, strict=True):
            if not undecided:
                break
            logits = self._add_member(member, point, undecided, shared)
            if point.margins and not exhaustive:
                leaving = may_leave(self._distances(logits, undecided), point.margins)
                undecided = list(compress(undecided, ~leaving))
        if manifest.taught or self.model.wants_embeddings:
            self._embed_the_rest(usable, shared)
            for item in usable:
                self._add_taught(item)
