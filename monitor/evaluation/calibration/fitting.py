"""Fitting a manifest to a calibration set: first its confidence, then its gate and early exits."""

import logging

import numpy as np

from monitor.audio.samples import Floats
from monitor.evaluation.calibration.calibration_set import CalibrationSet
from monitor.evaluation.calibration.confidence import calibrate, default_threshold, member_weights
from monitor.evaluation.calibration.early_exits import (
    USUAL_ALLOWANCES,
    Allowances,
    Margins,
    exit_margins,
    gate_threshold,
)
from monitor.evaluation.ranking import Bools
from monitor.models.bundle import Manifest
from monitor.models.model import logit, sigmoid
from monitor.pipeline.cascade import average, calibrated_logits, may_leave

log = logging.getLogger(__name__)

FEWEST_DETECTIONS = 50  # with fewer, a share of them means nothing


def _scores_at_exits(member_scores: Floats, weights: list[float]) -> list[Floats]:
    """For each exit, the average (intervals, labels) of the members that have run by then."""
    return [average(member_scores[:, :count], weights) for count in range(1, len(weights) + 1)]


def _fit_confidence(
    manifest: Manifest, member_scores: Floats, ground_truth: Bools, fits_weights: bool
) -> Manifest:
    """With new weights, calibration and default threshold, if enough intervals are labelled."""
    if ground_truth.sum() < FEWEST_DETECTIONS:
        log.warning(
            "calibration needs %d labelled intervals and got %d, so it is not fitted",
            FEWEST_DETECTIONS,
            ground_truth.sum(),
        )
        return manifest
    weights = member_weights(member_scores, ground_truth) if fits_weights else manifest.weights
    members = tuple(
        member.model_copy(update={"weight": weight})
        for member, weight in zip(manifest.members, weights, strict=True)
    )
    scores = _scores_at_exits(member_scores, weights)
    exits = tuple(calibrate(each, ground_truth) for each in scores)
    confidence = sigmoid(calibrated_logits(scores[-1], exits[-1]))
    return manifest.model_copy(
        update={
            "members": members,
            "exits": exits,
            "calibrated": True,
            "min_confidence": default_threshold(confidence, ground_truth),
        }
    )


def _with_early_exits(manifest: Manifest, gate: float, margins: list[Margins | None]) -> Manifest:
    exits = tuple(
        point.model_copy(update={"margins": own})
        for point, own in zip(manifest.exits, margins, strict=True)
    )
    return manifest.model_copy(update={"gate_threshold": gate, "exits": exits})


def fit_early_exits(
    manifest: Manifest, calibration_set: CalibrationSet, allowed: Allowances = USUAL_ALLOWANCES
) -> Manifest:
    """With a new gate threshold and margins. With too few detections, nothing is ever skipped."""
    scores = _scores_at_exits(calibration_set.member_scores, manifest.weights)
    logits = [
        calibrated_logits(own, point) for own, point in zip(scores, manifest.exits, strict=True)
    ]
    threshold_logit = float(logit(np.array(manifest.min_confidence, np.float32)))
    detections = (logits[-1] >= threshold_logit).sum(axis=1)
    if detections.sum() < FEWEST_DETECTIONS:
        log.warning(
            "fitting the gate and the early exits needs %d detections and got %d, "
            "so this bundle will skip no audio, which is safe but slower",
            FEWEST_DETECTIONS,
            detections.sum(),
        )
        return _with_early_exits(manifest, 0.0, [None] * len(manifest.exits))

    gate = 0.0
    if manifest.gates:
        gate = gate_threshold(calibration_set.presence, detections, allowed.gate_loss)
    remaining = calibration_set.presence >= gate
    margins = exit_margins(logits, threshold_logit, remaining, allowed)
    for member, own_logits, own_margins in zip(manifest.members, logits, margins, strict=True):
        log.info("%.0f %% of intervals reach %s", 100 * remaining.mean(), member.name)
        if own_margins:
            remaining &= ~may_leave(own_logits - threshold_logit, own_margins)
    return _with_early_exits(manifest, gate, margins)


def fit(
    manifest: Manifest, calibration_set: CalibrationSet, *, fits_weights: bool = True
) -> Manifest:
    """The fitted manifest. Without ground truth, its weights and confidence stay as they are."""
    ground_truth = calibration_set.ground_truth
    if ground_truth is not None:
        manifest = _fit_confidence(
            manifest, calibration_set.member_scores, ground_truth, fits_weights
        )
    return fit_early_exits(manifest, calibration_set)
