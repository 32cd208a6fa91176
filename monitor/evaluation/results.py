"""An evaluation's result, as `songpost evaluate --json` prints it."""

import math
from typing import Any

import numpy as np

from monitor.evaluation.metrics import Metric, Metrics
from monitor.evaluation.ranking import Bools, calibration_error, threshold_for

Result = dict[str, Any]

RESAMPLES = 200


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)


def _confidence_intervals(metrics: dict[str, Metric], recordings: int) -> Result:
    """95 % intervals, by a bootstrap over whole recordings."""
    if recordings < 2:
        return {}
    chances = np.full(recordings, 1 / recordings)
    resamples = np.random.default_rng(0).multinomial(recordings, chances, RESAMPLES).astype(float)
    intervals = {}
    for key, metric in metrics.items():
        values = [metric(weights) for weights in resamples]
        edges = np.nanpercentile(values, [2.5, 97.5]).tolist()
        intervals[key] = [_rounded(edge) for edge in edges]
    return intervals


def _species_row(
    metrics: Metrics, column: int, target_precision: float, min_confidence: float
) -> Result:
    scores = metrics.scores[:, column]
    reported = metrics.reported[:, column]
    present = metrics.present[:, column]
    expected = metrics.expected[:, column]
    curve = metrics.curves.get(column)
    return {
        **dict(metrics.predictions.ground_truth.labels[column]),
        "annotated": int(expected.sum()),
        "reported": int(reported.sum()),
        "precision": _rounded(present[reported].mean()) if reported.any() else None,
        "recall": _rounded(reported[expected].mean()) if expected.any() else None,
        "average_precision": _rounded(curve.average_precision()) if curve else None,
        "auc": _rounded(curve.area_under_roc()) if curve else None,
        "threshold": threshold_for(scores, present, target_precision, min_confidence),
    }


def summarise(metrics: Metrics, target_precision: float, min_confidence: float) -> Result:
    """One program's figures, overall and for each species that was annotated or reported.

    Each species' threshold aims at `target_precision`. `min_confidence` is the one in force.
    """
    predictions = metrics.predictions
    by_key = metrics.by_key()
    values = {key: _rounded(metric(metrics.equal_weights)) for key, metric in by_key.items()}
    defined = {key: metric for key, metric in by_key.items() if values[key] is not None}
    reported = predictions.reported
    error = calibration_error(predictions.scores[reported], predictions.present[reported])
    columns = np.flatnonzero((metrics.present | metrics.reported).any(axis=0)).tolist()
    return {
        "recordings": metrics.recordings,
        "hours": round(float(predictions.intervals.durations_s.sum()) / 3600, 4),
        "unit": "interval" if metrics.is_timed else "recording",
        **values,
        "detections": int(reported.sum()),
        "false_detections": int(predictions.false_detections.sum()),
        "calibration_error": _rounded(error),
        "confidence_intervals": _confidence_intervals(defined, metrics.recordings),
        "species": [_species_row(metrics, at, target_precision, min_confidence) for at in columns],
        "unknown_species": dict(predictions.ground_truth.unknown.most_common()),
    }


def early_exit_costs(usual: Metrics, exhaustive: Metrics, member_names: list[str]) -> Result:
    """What the gate and the early exits cost, against every member on every interval."""
    reported = usual.predictions.reported
    reference = exhaustive.predictions.reported
    members_run = usual.predictions.members_run
    assert members_run is not None

    def share(detections: Bools) -> float | None:
        return _rounded(detections.sum() / reference.sum()) if reference.any() else None

    exhaustive_mrr = exhaustive.mrr()
    return {
        "exhaustive_detections": int(reference.sum()),
        "kept": share(reported & reference),
        "added": share(reported & ~reference),
        "kept_by_gate": share(reference[members_run > 0]),
        "exhaustive_mrr": _rounded(exhaustive_mrr),
        "mrr_lost": _rounded(exhaustive_mrr - usual.mrr()),
        "reaching": {
            name: _rounded(float((members_run > earlier).mean()))
            for earlier, name in enumerate(member_names)
        },
    }
