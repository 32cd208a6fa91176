"""The figures of an evaluation, each with an interval from resampling the recordings."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from monitor.evaluation.predictions import Predictions
from monitor.evaluation.ranking import (
    Bools,
    Curve,
    Doubles,
    calibration_error,
    ranking_precision,
    threshold_for,
)

RESAMPLES = 200
Figure = Callable[[Doubles], float]  # of how many times each recording is counted


def _ratio(above: Any, below: Any) -> Figure:
    """Of two sums over recordings."""
    return lambda weights: (
        float(weights @ above / total) if (total := weights @ below) else math.nan
    )


def _mean(values: list[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return sum(known) / len(known) if known else math.nan


def rounded(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)


class Metrics:
    """The unit is the interval where events are timed, and the recording where they are not."""

    def __init__(self, predictions: Predictions) -> None:
        self.predictions, grid = predictions, predictions.grid
        self.is_timed = predictions.truth.annotations.timed
        self.scores, self.reported, self.present = map(
            self.by_unit, (predictions.scores, predictions.reported, predictions.present)
        )
        self.recording = grid.recording if self.is_timed else np.arange(len(grid.files))
        # A background species is no false alarm, but missing it is no miss.
        self.expected = self.present if self.is_timed else predictions.foreground

    def by_unit(self, values: Any) -> Any:
        return values if self.is_timed else self._highest(values)

    def _highest(self, values: Any) -> Any:
        return np.maximum.reduceat(values, self.predictions.grid.firsts)

    def _sums(self, by_unit: Any) -> Doubles:
        return np.asarray(np.bincount(self.recording, by_unit), np.float64)

    @cached_property
    def curves(self) -> dict[int, Curve]:
        """By label, for the species that are present."""
        return {
            int(at): Curve(self.scores[:, at], self.present[:, at])
            for at in np.flatnonzero(self.present.any(axis=0))
        }

    def _mrr(self, truth: Bools, power: int = 2) -> Figure:
        pooled = np.add.reduceat(self.predictions.scores**power, self.predictions.grid.firsts)
        ranks = [
            ranking_precision(scores, own) if own.any() else 0
            for scores, own in zip(pooled, truth, strict=True)
        ]
        return _ratio(ranks, truth.any(axis=1))

    def figures(self) -> dict[str, Figure]:
        predictions, units = self.predictions, self.recording
        in_recording, named = (
            self._highest(predictions.present),
            self._highest(predictions.reported).any(axis=1),
        )
        highest, has_bird = self._highest(predictions.scores), self._highest(predictions.has_bird)
        whole = [Curve(highest[:, at], in_recording[:, at]) for at in self.curves]
        recordings = predictions.grid.recording
        hours = np.bincount(recordings, np.diff(predictions.grid.spans_s)[:, 0]) / 3600
        unlisted = has_bird & ~predictions.foreground.any(axis=1)
        named_falsely = self._highest(predictions.reported & ~predictions.present).any(axis=1)
        figures = {
            "mrr": self._mrr(predictions.foreground),
            "mrr_with_background": self._mrr(in_recording),
            "cmap": lambda weights: _mean(
                [curve.average_precision(weights[units]) for curve in self.curves.values()]
            ),
            "cmap_by_recording": lambda weights: _mean(
                [curve.average_precision(weights) for curve in whole]
            ),
            "auc": lambda weights: _mean(
                [curve.area_under_roc(weights[units]) for curve in self.curves.values()]
            ),
            "precision": _ratio(
                self._sums((self.reported & self.present).sum(axis=1)),
                self._sums(self.reported.sum(axis=1)),
            ),
            "recall": _ratio(
                self._sums((self.reported & self.expected).sum(axis=1)),
                self._sums(self.expected.sum(axis=1)),
            ),
            "false_detections_per_hour": _ratio(
                np.bincount(recordings, (predictions.reported & ~predictions.present).sum(axis=1)),
                hours,
            ),
            "unlisted_birds_named": _ratio(unlisted & named_falsely, unlisted),
            "birdless_named": _ratio(~has_bird & named, ~has_bird),
        }
        if predictions.presence is not None:
            gate = Curve(self.by_unit(predictions.presence), self.by_unit(predictions.has_bird))
            figures["gate_auc"] = lambda weights: gate.area_under_roc(weights[units])
        return figures

    def mrr(self, power: int = 2) -> float:
        """Each recording's species are ranked by the mean of their scores to this power."""
        return self._mrr(self.predictions.foreground, power)(
            np.ones(len(self.predictions.grid.files))
        )

    def species(self, precision: float, usual: float) -> list[dict[str, Any]]:
        rows = []
        for at in np.flatnonzero((self.present | self.reported).any(axis=0)).tolist():
            reported, present, expected = (
                each[:, at] for each in (self.reported, self.present, self.expected)
            )
            curve, label = self.curves.get(at), self.predictions.truth.labels[at]
            rows.append(
                {
                    **dict(label),
                    "annotated": int(expected.sum()),
                    "reported": int(reported.sum()),
                    "precision": rounded(present[reported].mean()) if reported.any() else None,
                    "recall": rounded(reported[expected].mean()) if expected.any() else None,
                    "average_precision": curve and rounded(curve.average_precision()),
                    "auc": curve and rounded(curve.area_under_roc()),
                    "threshold": threshold_for(self.scores[:, at], present, precision, usual),
                }
            )
        return rows

    def result(self, precision: float, usual: float) -> dict[str, Any]:
        """`precision` is the goal of each species' threshold, and `usual` the one in force."""
        predictions, figures = self.predictions, self.figures()
        count = len(predictions.grid.files)
        draws = (
            np.random.default_rng(0)
            .multinomial(count, np.full(count, 1 / count), RESAMPLES)
            .astype(float)
        )
        values = {name: rounded(figure(np.ones(count))) for name, figure in figures.items()}
        ranges = {
            name: [
                rounded(edge)
                for edge in np.nanpercentile(
                    [figure(weights) for weights in draws], [2.5, 97.5]
                ).tolist()
            ]
            for name, figure in figures.items()
            if values[name] is not None and count > 1
        }
        return {
            "recordings": count,
            "hours": round(float(np.diff(predictions.grid.spans_s).sum()) / 3600, 4),
            "unit": "interval" if self.is_timed else "recording",
            **values,
            "detections": int(predictions.reported.sum()),
            "false_detections": int((predictions.reported & ~predictions.present).sum()),
            "calibration_error": rounded(
                calibration_error(
                    predictions.scores[predictions.reported],
                    predictions.present[predictions.reported],
                )
            ),
            "confidence_intervals": ranges,
            "species": self.species(precision, usual),
            "unknown_species": dict(predictions.truth.unknown.most_common()),
        }


def shortcuts(default: Metrics, exhaustive: Metrics, members: list[str]) -> dict[str, Any]:
    """What the gate and the early exits cost, against every member on every interval."""
    ours, reference, members_run = (
        default.predictions.reported,
        exhaustive.predictions.reported,
        default.predictions.members_run,
    )
    assert members_run is not None

    def share(detections: Bools) -> float | None:
        return rounded(detections.sum() / reference.sum()) if reference.any() else None

    return {
        "exhaustive_detections": int(reference.sum()),
        "kept": share(ours & reference),
        "added": share(ours & ~reference),
        "kept_by_gate": share(reference[members_run > 0]),
        "exhaustive_mrr": rounded(exhaustive.mrr()),
        "mrr_lost": rounded(exhaustive.mrr() - default.mrr()),
        "reaching": {
            name: rounded(float((members_run > at).mean())) for at, name in enumerate(members)
        },
    }
