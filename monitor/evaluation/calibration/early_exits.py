"""Fitting the gate's threshold and the exits' margins, so that they change few results.

The reference is the exhaustive result, in which every member scores every interval. An interval
that leaves early may lose detections, gain some, and rank its species worse. Each exit gets the
margins that let most intervals leave while those three costs stay within their allowances.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.ranking import Bools, Doubles
from monitor.models.model import sigmoid
from monitor.pipeline.cascade import may_leave

Margins = tuple[float, float]  # in logits: below the threshold, and above it


class Allowances(NamedTuple):
    """Shares of the exhaustive detections. They are tighter than is promised: other audio differs.

    `benchmarks/starter_fit.py` chooses these values.
    """

    gate_loss: float = 0.0025  # that the gate may lose
    exit_loss: float = 0.004  # that all exits together may lose
    exit_gain: float = 0.002  # that all exits together may add
    rank_loss: float = 0.008  # of the mean reciprocal rank, at each exit


USUAL_ALLOWANCES = Allowances()
EARLY_SHARE = 1 / 3  # of the unused loss and gain, for an exit that another early exit follows

# Few detections change at any one threshold, so costs are summed over these five, in logits.
THRESHOLD_OFFSETS = np.linspace(-0.5, 0.5, 5)
CANDIDATE_MARGINS = np.append(np.arange(0.25, 8.01, 0.125), 99)
GATE_STEP = 1e-4  # the gate's threshold is rounded down to a multiple of this


def gate_threshold(presence: Floats, detections: NDArray[np.intp], loss: float) -> float:
    """The highest threshold that loses at most the share `loss` of the `detections` (intervals,)."""
    by_detection = np.sort(np.repeat(presence, detections))
    lowest_kept = by_detection[int(loss * len(by_detection))]
    steps = np.floor(lowest_kept / GATE_STEP)
    return round(float(steps * GATE_STEP), 4)


def _expected_reciprocal_rank(logits: Floats, confidence: Floats) -> Floats:
    """(intervals,): one over each species' rank by `logits`, weighted by its `confidence`."""
    order = np.argsort(-logits, axis=1)
    ranked_confidence = np.take_along_axis(confidence, order, axis=1)
    ranks = np.arange(1, logits.shape[1] + 1, dtype=np.float32)
    return np.asarray(ranked_confidence @ (1 / ranks))


def _nearest(logits: Floats, threshold: np.float32) -> Floats:
    """(intervals, 2): the signed distances of the species just below and just above `threshold`.

    Only those two decide whether an interval may leave.
    """
    distances = logits - threshold
    detected = logits >= threshold
    below = np.where(detected, -np.inf, distances).max(axis=1)
    above = np.where(detected, distances, np.inf).min(axis=1)
    return np.column_stack([below, above])


def _costs(detected: Bools, reference: Bools, rank_lost: Floats) -> Doubles:
    """(intervals, 3): the detections lost, those added, and the rank lost, by leaving."""
    lost = (reference & ~detected).sum(axis=1)
    added = (detected & ~reference).sum(axis=1)
    return np.column_stack([lost, added, rank_lost])


def _best_margins(nearest: Floats, costs: Doubles, allowances: Doubles) -> Margins | None:
    """The margins that let most rows leave with their summed `costs` within the `allowances`."""
    # How many candidates each row clears on either side.
    below, above = np.searchsorted(CANDIDATE_MARGINS, np.nan_to_num(np.abs(nearest.T)), "right")
    count_and_costs = np.column_stack([np.ones(len(costs)), costs])
    size = len(CANDIDATE_MARGINS) + 1
    histogram = np.zeros((size, size, count_and_costs.shape[1]))
    np.add.at(histogram, (below, above), count_and_costs)

    # A row that clears a margin clears every narrower one, so sum from the widest down.
    widest_first = CANDIDATE_MARGINS[::-1]
    totals = histogram[:0:-1, :0:-1].cumsum(axis=0).cumsum(axis=1)
    affordable = (totals[..., 1:] <= allowances).all(axis=-1)
    leaving = np.where(affordable, totals[..., 0], 0)
    if not leaving.any():
        return None
    best_below, best_above = np.unravel_index(leaving.argmax(), leaving.shape)
    return float(widest_first[best_below]), float(widest_first[best_above])


def exit_margins(
    logits: Sequence[Floats],
    threshold_logit: float,
    passed_gate: Bools,
    allowed: Allowances = USUAL_ALLOWANCES,
) -> list[Margins | None]:
    """Each exit's margins, from its `logits` (intervals, labels). The last exit needs none."""
    *early_logits, final_logits = logits
    thresholds = (threshold_logit + THRESHOLD_OFFSETS).astype(np.float32)
    references = [final_logits >= threshold for threshold in thresholds]
    confidence = np.nan_to_num(sigmoid(final_logits))
    final_rank = _expected_reciprocal_rank(final_logits, confidence)
    rank_allowance = allowed.rank_loss * confidence.sum() * len(thresholds)
    unused_allowances = np.sum(references) * np.array([allowed.exit_loss, allowed.exit_gain])

    # From here on there is one row for each interval at each threshold.
    remaining = np.tile(passed_gate, len(thresholds))
    all_margins = []
    for number, own in enumerate(early_logits, 1):
        rank_lost = final_rank - _expected_reciprocal_rank(own, confidence)
        nearest = np.concatenate([_nearest(own, threshold) for threshold in thresholds])
        costs = np.concatenate(
            [
                _costs(own >= threshold, reference, rank_lost)
                for threshold, reference in zip(thresholds, references, strict=True)
            ]
        )
        share = 1 if number == len(early_logits) else EARLY_SHARE
        allowances = np.append(unused_allowances * share, rank_allowance)
        margins = _best_margins(nearest[remaining], costs[remaining], allowances)
        all_margins.append(margins)
        if margins:
            leaving = remaining & may_leave(nearest, margins)
            unused_allowances -= costs[leaving, :2].sum(axis=0)
            remaining &= ~leaving
    return [*all_margins, None]
