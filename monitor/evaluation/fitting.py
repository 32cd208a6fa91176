"""Fitting a bundle's weights, calibration, default threshold, gate threshold and exit rules."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.evaluation.early_exits import exit_margins, gate_threshold
from monitor.evaluation.ranking import Bools
from monitor.models.bundle import Exit, Manifest
from monitor.models.model import logit, sigmoid
from monitor.pipeline.cascade import Scored, average, calibrated_logits, may_leave

log = logging.getLogger(__name__)

FEWEST_DETECTIONS = 50  # with fewer, a share of them means nothing and no shortcut is taken
PRECISION = 0.93  # of intervals, at the default threshold; about 0.9 of recordings
CONTENDERS = 3  # species an interval on which calibration is fitted
WEIGHT_SPREAD = 0.5  # expected of the logarithm of a member's weight, before any evidence


@dataclass
class CalibrationSet:
    """Every member's opinion of some intervals."""

    presence: Floats  # (intervals,)
    member_scores: Floats  # (intervals, members, labels)
    truth: Bools | None  # (intervals, labels)

    @classmethod
    def gather(cls, items: Iterable[tuple[Scored, Bools | None]]) -> "CalibrationSet":
        presence, member_scores, truths = [], [], []
        for item, truth in items:
            if item.member_scores and item.thresholds is not None:
                presence.append(item.presence)
                member_scores.append(
                    np.where(np.isinf(item.thresholds), np.float32(0), item.member_scores)
                )
                truths += [] if truth is None else [truth]
        if not member_scores:
            raise SongpostError("there is no usable audio to fit on")
        return cls(
            np.array(presence, np.float32),
            np.stack(member_scores),
            np.stack(truths) if truths else None,
        )


def _leading(scores: Floats) -> NDArray[np.intp]:
    """(intervals, labels) -> the columns of each interval's leading species, where detections come from."""
    return np.argsort(-np.nan_to_num(scores), axis=1)[:, :CONTENDERS]


def _platt(scores: Floats, truth: Bools) -> tuple[Exit, float]:
    """The calibration that best explains the truth, and its log loss."""
    from scipy.optimize import minimize

    x, y = logit(np.nan_to_num(scores)).ravel().astype(np.float64), truth.ravel()

    def cost(line: np.ndarray) -> float:
        z = line[0] * x + line[1]
        return float(
            (np.logaddexp(0, z) - y * z).sum() + 0.5 * ((line[0] - 1) ** 2 + 0.1 * line[1] ** 2)
        )

    best = minimize(cost, [1.0, 0.0], bounds=[(0.05, 10), (-20, 20)])
    return Exit(slope=round(best.x[0], 4), bias=round(best.x[1], 4)), float(best.fun)


def calibrate(scores: Floats, truth: Bools) -> Exit:
    leading = _leading(scores)
    return _platt(np.take_along_axis(scores, leading, 1), np.take_along_axis(truth, leading, 1))[0]


def member_weights(member_scores: Floats, truth: Bools) -> list[float]:
    """Those whose calibrated average best explains the truth. With little evidence they stay equal."""
    from scipy.optimize import minimize

    count = member_scores.shape[1]
    leading = _leading(average(member_scores, [1] * count))
    member_scores, truth = (
        np.take_along_axis(member_scores, leading[:, None], 2),
        np.take_along_axis(truth, leading, 1),
    )

    def cost(logs: np.ndarray) -> float:
        loss = _platt(average(member_scores, np.exp(logs).tolist()), truth)[1]
        return loss + 0.5 * float(np.square(logs / WEIGHT_SPREAD).sum())

    weights = np.exp(minimize(cost, np.zeros(count), options={"eps": 1e-3, "gtol": 0.1}).x)
    return [float(f"{weight:.2g}") for weight in weights / weights.max()]


def default_threshold(confidence: Floats, truth: Bools) -> float:
    for threshold in np.arange(50, 90, 5) / 100:
        reported = confidence >= threshold
        if not reported.any() or truth[reported].mean() >= PRECISION:
            break
    return float(threshold)


def fit(manifest: Manifest, calibration_set: CalibrationSet) -> Manifest:
    """With truth, weights and calibration are fitted too. Without, they stay as they are."""
    count, weights = len(manifest.members), manifest.weights
    truth, threshold, calibrated = (
        calibration_set.truth,
        manifest.min_confidence,
        manifest.calibrated,
    )
    if truth is not None and truth.sum() < FEWEST_DETECTIONS:
        log.warning(
            "calibration needs %d labelled intervals and got %d, so it is not fitted",
            FEWEST_DETECTIONS,
            truth.sum(),
        )
        truth = None
    if truth is not None:
        weights = member_weights(calibration_set.member_scores, truth)
    scores = [average(calibration_set.member_scores[:, : ran + 1], weights) for ran in range(count)]
    exits = [point.model_copy(update={"margins": None}) for point in manifest.exits]
    if truth is not None:
        exits, calibrated = [calibrate(own, truth) for own in scores], True
        threshold = default_threshold(sigmoid(calibrated_logits(scores[-1], exits[-1])), truth)
    line = float(logit(np.array(threshold, np.float32)))
    logits = [calibrated_logits(own, point) for own, point in zip(scores, exits, strict=True)]
    detections = (logits[-1] >= line).sum(axis=1)
    total, gate = int(detections.sum()), 0.0
    if total < FEWEST_DETECTIONS:
        log.warning(
            "the gate and the exits stay open: they need %d detections to fit on, and got %d",
            FEWEST_DETECTIONS,
            total,
        )
    else:
        if manifest.gates:
            gate = gate_threshold(calibration_set.presence, detections)
        going = calibration_set.presence >= gate
        for ran, margins in enumerate(exit_margins(logits, line, going)):
            exits[ran] = exits[ran].model_copy(update={"margins": margins})
            log.info(
                "%.0f %% of intervals reach %s", 100 * going.mean(), manifest.members[ran].name
            )
            if margins:
                going = going & ~may_leave(logits[ran] - line, margins)
    return manifest.model_copy(
        update={
            "members": tuple(
                member.model_copy(update={"weight": weight})
                for member, weight in zip(manifest.members, weights, strict=True)
            ),
            "exits": tuple(exits),
            "calibrated": calibrated,
            "min_confidence": threshold,
            "gate_threshold": gate,
        }
    )
