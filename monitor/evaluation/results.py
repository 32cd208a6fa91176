"""An evaluation's result, as `songpost evaluate --json` prints it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.metrics import Metric, Metrics, mean_reciprocal_rank
from monitor.evaluation.predictions import LEAST_KEPT_SCORE, Predictions, Ranking
from monitor.evaluation.ranking import Bools, calibration_error
from monitor.evaluation.thresholds import offer_threshold

Result = dict[str, Any]

RESAMPLES = 200


def _rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)


def _confidence_intervals(metrics: dict[str, Metric], recordings: int) -> Result:
    """95 % intervals, by a bootstrap over whole recordings."""
    if recordings < 2:
        return {}
    chances = np.full(recordings, 1 / recordings)
    random = np.random.default_rng(0)
    resamples = (random.multinomial(recordings, chances).astype(float) for _ in range(RESAMPLES))
    values = np.array([[metric(weights) for metric in metrics.values()] for weights in resamples])
    return {
        key: [_rounded(edge) for edge in np.nanpercentile(own, [2.5, 97.5]).tolist()]
        for key, own in zip(metrics, values.T, strict=True)
    }


def _threshold_figures(scores: Floats, is_right: Bools, goal: float) -> Result:
    """Scores too low ever to be reported are most of all scores, and would bend the curve."""
    is_candidate = scores >= LEAST_KEPT_SCORE
    offer = offer_threshold(scores[is_candidate], is_right[is_candidate], goal)
    return {
        "checked": int(is_candidate.sum()),
        "threshold": offer.threshold,
        "threshold_interval": offer.interval,
        "no_threshold": offer.reason,
    }


def _annotated_figures(metrics: Metrics, at: int, goal: float) -> Result:
    """Of the species with this place among the annotated ones."""
    reported = metrics.reported[:, at]
    present = metrics.present[:, at]
    expected = metrics.expected[:, at]
    return {
        "annotated": int(expected.sum()),
        "reported": int(reported.sum()),
        "precision": _rounded(present[reported].mean()) if reported.any() else None,
        "recall": _rounded(reported[expected].mean()) if expected.any() else None,
        "average_precision": _rounded(metrics.curves[at].average_precision()),
        "auc": _rounded(metrics.curves[at].area_under_roc()),
        **_threshold_figures(metrics.scores[:, at], present, goal),
    }


def _species_rows(metrics: Metrics, goal: float) -> Iterator[Result]:
    """Each threshold aims at the precision `goal`."""
    ground_truth = metrics.predictions.ground_truth
    labels = ground_truth.labels
    places = {int(ground_truth.columns[at]): at for at in metrics.curves}
    counts = np.bincount(metrics.detections["column"], minlength=len(labels))
    for column, label in enumerate(labels):
        if column in places:
            yield dict(label) | _annotated_figures(metrics, places[column], goal)
        elif counts[column]:
            scores = metrics.high_scores(column)
            yield dict(label) | {
                "annotated": 0,
                "reported": int(counts[column]),
                "precision": 0.0,
                **dict.fromkeys(("recall", "average_precision", "auc")),
                **_threshold_figures(scores, np.zeros(len(scores), bool), goal),
            }


def summarise(metrics: Metrics, target_precision: float) -> Result:
    """One program's figures, overall and for each species that was annotated or reported.

    Each species' threshold aims at `target_precision`.
    """
    predictions = metrics.predictions
    by_key = metrics.by_key()
    values = {key: _rounded(metric(metrics.equal_weights)) for key, metric in by_key.items()}
    defined = {key: metric for key, metric in by_key.items() if values[key] is not None}
    detections = predictions.detections
    error = calibration_error(detections["score"], predictions.are_right(detections))
    return {
        "recordings": metrics.recordings,
        "hours": round(float(predictions.intervals.durations_s.sum()) / 3600, 4),
        "unit": "interval" if metrics.is_timed else "recording",
        **values,
        "detections": len(detections),
        "false_detections": len(predictions.false_detections),
        "calibration_error": _rounded(error),
        "confidence_intervals": _confidence_intervals(defined, metrics.recordings),
        "species": list(_species_rows(metrics, target_precision)),
        "unknown_species": dict(predictions.ground_truth.unknown.most_common()),
    }


def _detection_numbers(predictions: Predictions) -> NDArray[np.int64]:
    """(detections,): the same number for the same species in the same interval."""
    cells = predictions.detections
    labels = len(predictions.ground_truth.labels)
    return np.asarray(cells["row"].astype(np.int64) * labels + cells["column"])


def early_exit_costs(
    usual: Predictions, exhaustive: Predictions, member_names: list[str]
) -> Result:
    """What the gate and the early exits cost, against every member on every interval."""
    reference = exhaustive.detections
    is_in_reference = np.isin(_detection_numbers(usual), _detection_numbers(exhaustive))
    members_run = usual.members_run
    assert members_run is not None

    def share(counted: Bools) -> float | None:
        return _rounded(counted.sum() / len(reference)) if len(reference) else None

    def mrr(predictions: Predictions) -> float:
        return mean_reciprocal_rank(predictions, Ranking())(np.ones(len(usual.intervals.files)))

    return {
        "exhaustive_detections": len(reference),
        "kept": share(is_in_reference),
        "added": share(~is_in_reference),
        "kept_by_gate": share(members_run[reference["row"]] > 0),
        "exhaustive_mrr": _rounded(mrr(exhaustive)),
        "mrr_lost": _rounded(mrr(exhaustive) - mrr(usual)),
        "reaching": {
            name: _rounded(float((members_run > earlier).mean()))
            for earlier, name in enumerate(member_names)
        },
    }
