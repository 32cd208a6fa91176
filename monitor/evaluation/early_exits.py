"""Fitting the gate's threshold and the exits' margins, so that they change few results."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.models.model import sigmoid
from monitor.pipeline.cascade import may_leave

Margins = tuple[float, float]

# Shares of the exhaustive detections. They are tighter than is promised, since other audio differs.
GATE_LOSS, EXIT_LOSS, EXIT_GAIN = 0.005, 0.002, 0.001
EARLY_SHARE = 1 / 3  # of what is left of those, for an exit before the last
RANK_LOSS = 0.004  # of the mean reciprocal rank, at each exit
NEARBY = np.linspace(-0.5, 0.5, 5)  # thresholds, in logits; at one alone few detections change
MARGINS = np.append(np.arange(0.25, 8.01, 0.125), 99)
LEAST_GATE_SCORE = 1e-4


def gate_threshold(presence: Floats, detections: NDArray[np.intp]) -> float:
    """The highest that loses no more than its share of the `detections` (intervals,)."""
    ordered = np.sort(np.repeat(presence, detections))
    steps = np.floor(ordered[int(GATE_LOSS * len(ordered))] / LEAST_GATE_SCORE)
    return round(float(steps * LEAST_GATE_SCORE), 4)


def _expected_rank(logits: Floats, confidence: Floats) -> Floats:
    """(intervals,): reciprocal ranks by `logits`, summed over the birds that `confidence` expects."""
    ranked = np.take_along_axis(confidence, np.argsort(-logits, axis=1), 1)
    return np.asarray(ranked @ (1 / np.arange(1, ranked.shape[1] + 1, dtype=np.float32)))


def _widest(nearest: Floats, costs: Floats, allowed: Floats) -> Margins | None:
    """The margins that let most rows leave, with their `costs` (rows, kinds) within `allowed`."""
    below, above = np.searchsorted(MARGINS, np.nan_to_num(np.abs(nearest.T)), "right")
    table = np.zeros((len(MARGINS) + 1, len(MARGINS) + 1, 1 + len(allowed)))
    np.add.at(table, (below, above), np.column_stack([np.ones(len(costs)), costs]))
    # From the widest margins to the narrowest, the sums over all rows that clear both.
    sums = table[:0:-1, :0:-1].cumsum(axis=0).cumsum(axis=1)
    leaving = sums[..., 0] * (sums[..., 1:] <= allowed).all(axis=-1)
    first, second = MARGINS[::-1][list(np.unravel_index(leaving.argmax(), leaving.shape))].tolist()
    return (first, second) if leaving.any() else None


def exit_margins(
    logits: Sequence[Floats], line: float, passed: NDArray[np.bool_]
) -> list[Margins | None]:
    """For each exit's `logits` (intervals, labels), with the threshold at `line`, after the gate."""
    confidence = np.nan_to_num(sigmoid(logits[-1]))
    best_rank = _expected_rank(logits[-1], confidence)
    lines = (line + NEARBY).astype(np.float32)
    reference = [logits[-1] >= each for each in lines]
    spare = np.sum(reference) * np.array([EXIT_LOSS, EXIT_GAIN])
    going, margins = np.tile(passed, len(lines)), []
    for ran, own in enumerate(logits[:-1]):
        rank_lost, nearest, costs = best_rank - _expected_rank(own, confidence), [], []
        for each, wanted in zip(lines, reference, strict=True):
            distances, found = own - each, own >= each
            # Only the species nearest the threshold on either side decide.
            under = np.where(found, -np.inf, distances).max(axis=1)
            nearest.append([under, np.where(found, distances, np.inf).min(axis=1)])
            costs.append([(wanted & ~found).sum(axis=1), (found & ~wanted).sum(axis=1), rank_lost])
        near, cost = (np.concatenate(each, axis=1).T for each in (nearest, costs))
        allowed = np.append(
            spare * (EARLY_SHARE if ran < len(logits) - 2 else 1),
            RANK_LOSS * confidence.sum() * len(lines),
        )
        margins.append(widest := _widest(near[going], cost[going], allowed))
        if widest:
            leaving = going & may_leave(near, widest)
            spare -= cost[leaving, :2].sum(axis=0)
            going &= ~leaving
    return [*margins, None]
