"""A species' threshold from its checked detections. Review and `evaluate` both offer this one.

Right or wrong is regressed on the logit of the score, and the threshold is the score from which
a detection is right with the chance that was asked for. So it does not matter how many detections
were picked for checking at each score.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.audio.samples import Floats
from monitor.evaluation.ranking import Bools, Doubles

LEAST_REVIEWS = 20
LEAST_RIGHT_KEPT = 5  # checked detections that bear a threshold out
HIGHEST_PRECISION = 0.999  # a logistic curve never reaches 1
STEPS = 10_000  # scores and thresholds have four decimals
Z_95 = 1.96
MOST_ITERATIONS = 200

Reason = Literal["too few reviews", "precision not reached"]


@dataclass(frozen=True)
class Offer:
    """A threshold with its 95 % interval, or else the reason why there is none."""

    threshold: float | None = None
    interval: tuple[float, float] | None = None
    reason: Reason | None = None


def _logit(shares: Doubles | float) -> Doubles:
    """Not SciPy's, which would add 33 MB and half a second to every station."""
    return np.asarray(np.log(shares) - np.log1p(-shares))


def _terms(steps: Doubles, has_slope: bool) -> Doubles:
    """(scores,) -> (scores, 2): a constant and the logit. Or the constant alone."""
    logits = _logit(np.clip(steps, 0.5, STEPS - 0.5) / STEPS)
    return np.vander(logits, 2 if has_slope else 1, increasing=True)


def _fit(terms: Doubles, checked: Doubles, right: Doubles) -> tuple[Doubles, Doubles]:
    """Coefficients and their covariance, from the counts (scores,) at each score.

    Firth's penalty keeps both finite where all that are right outscore all that are wrong.
    """
    coefficients = np.zeros(terms.shape[1])
    for _ in range(MOST_ITERATIONS):
        chances = (1 + np.tanh(terms @ coefficients / 2)) / 2
        weights = checked * chances * (1 - chances)
        covariance = np.linalg.pinv(terms.T @ (terms * weights[:, None]))
        leverages = weights * _variances(terms, covariance)
        residuals = right - checked * chances + leverages * (0.5 - chances)
        change = covariance @ terms.T @ residuals / 2  # a whole step can overshoot
        coefficients += change
        if np.abs(change).max() < 1e-7:
            break
    return coefficients, covariance


def _variances(terms: Doubles, covariance: Doubles) -> Doubles:
    """(scores,): of the fitted log odds."""
    return np.asarray((terms @ covariance * terms).sum(axis=1))


def _log_odds(steps: Doubles, checked: Doubles, right: Doubles) -> tuple[Doubles, Doubles]:
    """That a detection is right at each of `steps`, and the 95 % margin of that.

    The line is flat unless higher scores are right more often.
    """
    is_used = checked > 0
    has_slope = checked.sum() * (right @ steps) > right.sum() * (checked @ steps)
    terms = _terms(steps, has_slope)
    coefficients, covariance = _fit(terms[is_used], checked[is_used], right[is_used])
    return terms @ coefficients, Z_95 * np.sqrt(_variances(terms, covariance))


def _from_each_up(counts: Doubles) -> Doubles:
    return np.cumsum(counts[::-1])[::-1]


def _threshold(step: float) -> float:
    """A step lower, since a score may itself have been rounded up to four decimals."""
    return max(float(step) - 1, 1) / STEPS


def offer_threshold(scores: Floats, is_right: Bools, precision: float) -> Offer:
    """From one species' checked detections (detections,). It lies within their scores.

    The checked detections that it keeps reach `precision` too, whatever the curve says.
    """
    if len(scores) < LEAST_REVIEWS:
        return Offer(reason="too few reviews")
    scored = np.rint(scores * STEPS).astype(np.intp)
    steps = np.arange(scored.min(), scored.max() + 1, dtype=float)
    checked = np.bincount(scored - scored.min()).astype(float)
    right = np.bincount(scored - scored.min(), is_right).astype(float)
    log_odds, margins = _log_odds(steps, checked, right)
    goal = float(_logit(min(precision, HIGHEST_PRECISION)))

    right_kept = _from_each_up(right)
    is_borne_out = right_kept / _from_each_up(checked) >= precision
    reaching = np.flatnonzero((log_odds >= goal) & is_borne_out)
    if not reaching.size:
        return Offer(reason="too few reviews" if is_right.all() else "precision not reached")
    at = reaching[0]
    if right_kept[at] < LEAST_RIGHT_KEPT:
        return Offer(reason="too few reviews")

    may_reach = steps[log_odds + margins >= goal]
    surely_reach = steps[at:][(log_odds - margins >= goal)[at:]]
    highest = _threshold(surely_reach[0]) if surely_reach.size else 1.0
    return Offer(_threshold(steps[at]), (_threshold(may_reach[0]), highest))
