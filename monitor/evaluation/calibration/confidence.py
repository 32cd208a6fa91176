"""Fitting confidence to the ground truth: members' weights, Platt scaling, the default threshold."""

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.ranking import Bools, Doubles
from monitor.models.bundle import Exit
from monitor.models.model import logit
from monitor.pipeline.cascade import average

TOP_SPECIES = 3  # only each interval's best are fitted on, since detections come from those
WEIGHT_SPREAD = 0.5  # the prior's standard deviation, for the logarithm of a member's weight
PRECISION = 0.93  # of intervals, at the default threshold; about 0.9 of recordings
CANDIDATE_THRESHOLDS = np.arange(50, 90, 5) / 100


def _top_columns(scores: Floats) -> NDArray[np.intp]:
    """(intervals, labels) -> (intervals, TOP_SPECIES)"""
    return np.argsort(-np.nan_to_num(scores), axis=1)[:, :TOP_SPECIES]


def _platt_scaling(scores: Floats, ground_truth: Bools) -> tuple[Exit, float]:
    """The slope and bias that best explain the ground truth, and their loss."""
    from scipy.optimize import minimize

    logits = logit(np.nan_to_num(scores)).ravel().astype(np.float64)
    targets = ground_truth.ravel()

    def loss(parameters: Doubles) -> float:
        slope, bias = parameters
        calibrated = slope * logits + bias
        log_loss = (np.logaddexp(0, calibrated) - targets * calibrated).sum()
        prior = 0.5 * ((slope - 1) ** 2 + 0.1 * bias**2)  # pulls towards changing nothing
        return float(log_loss + prior)

    best = minimize(loss, [1.0, 0.0], bounds=[(0.05, 10), (-20, 20)])
    slope, bias = best.x
    return Exit(slope=round(slope, 4), bias=round(bias, 4)), float(best.fun)


def calibrate(scores: Floats, ground_truth: Bools) -> Exit:
    """The calibration for `scores` (intervals, labels), as an exit that has no margins yet."""
    columns = _top_columns(scores)
    top_scores = np.take_along_axis(scores, columns, axis=1)
    top_truth = np.take_along_axis(ground_truth, columns, axis=1)
    calibration, _ = _platt_scaling(top_scores, top_truth)
    return calibration


def member_weights(member_scores: Floats, ground_truth: Bools) -> list[float]:
    """The weights whose calibrated average best explains the ground truth. The largest is 1.

    `member_scores` is (intervals, members, labels). With few intervals the weights stay equal.
    """
    from scipy.optimize import minimize

    members = member_scores.shape[1]
    columns = _top_columns(average(member_scores, [1] * members))
    top_scores = np.take_along_axis(member_scores, columns[:, None], axis=2)
    top_truth = np.take_along_axis(ground_truth, columns, axis=1)

    def loss(log_weights: Doubles) -> float:
        averaged = average(top_scores, np.exp(log_weights).tolist())
        _, calibrated_loss = _platt_scaling(averaged, top_truth)
        prior = 0.5 * float(np.square(log_weights / WEIGHT_SPREAD).sum())
        return calibrated_loss + prior

    best = minimize(loss, np.zeros(members), options={"eps": 1e-3, "gtol": 0.1})
    weights = np.exp(best.x)
    return [float(f"{weight:.2g}") for weight in weights / weights.max()]


def default_threshold(confidence: Floats, ground_truth: Bools) -> float:
    """The lowest candidate whose detections reach `PRECISION`, or else the highest."""
    for threshold in CANDIDATE_THRESHOLDS:
        reported = confidence >= threshold
        if not reported.any() or ground_truth[reported].mean() >= PRECISION:
            return float(threshold)
    return float(CANDIDATE_THRESHOLDS[-1])
