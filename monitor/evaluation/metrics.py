"""The figures of an evaluation, each with an interval from resampling the recordings."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from monitor.evaluation.outcome import Outcome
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

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, grid = outcome, outcome.grid
        self.is_timed = outcome.truth.annotations.timed
        self.scores, self.reported, self.present = map(
            self.by_unit, (outcome.scores, outcome.reported, outcome.present)
        )
        self.recording = grid.recording if self.is_timed else np.arange(len(grid.files))
        # A background species is no false alarm, but missing it is no miss.
        self.expected = self.present if self.is_timed else outcome.foreground

    def by_unit(self, values: Any) -> Any:
        return values if self.is_timed else self._highest(values)

    def _highest(self, values: Any) -> Any:
        return np.maximum.reduceat(values, self.outcome.grid.firsts)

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
        pooled = np.add.reduceat(self.outcome.scores**power, self.outcome.grid.firsts)
        ranks = [
            ranking_precision(scores, own) if own.any() else 0
            for scores, own in zip(pooled, truth, strict=True)
        ]
        return _ratio(ranks, truth.any(axis=1))

    def figures(self) -> dict[str, Figure]:
        outcome, units = self.outcome, self.recording
        in_recording, named = (
            self._highest(outcome.present),
            self._highest(outcome.reported).any(axis=1),
        )
        highest, has_bird = self._highest(outcome.scores), self._highest(outcome.has_bird)
        whole = [Curve(highest[:, at], in_recording[:, at]) for at in self.curves]
        recordings = outcome.grid.recording
        hours = np.bincount(recordings, np.diff(outcome.grid.spans_s)[:, 0]) / 3600
        unlisted = has_bird & ~outcome.foreground.any(axis=1)
        named_falsely = self._highest(outcome.reported & ~outcome.present).any(axis=1)
        figures = {
            "mrr": self._mrr(outcome.foreground),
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
                np.bincount(recordings, (outcome.reported & ~outcome.present).sum(axis=1)), hours
            ),
            "unlisted_birds_named": _ratio(unlisted & named_falsely, unlisted),
            "birdless_named": _ratio(~has_bird & named, ~has_bird),
        }
        if outcome.presence is not None:
            gate = Curve(self.by_unit(outcome.presence), self.by_unit(outcome.has_bird))
            figures["gate_auc"] = lambda weights: gate.area_under_roc(weights[units])
        return figures

    def mrr(self, power: int = 2) -> float:
        """Each recording's species are ranked by the mean of their scores to this power."""
        return self._mrr(self.outcome.foreground, power)(np.ones(len(self.outcome.grid.files)))

    def species(self, precision: float, usual: float) -> list[dict[str, Any]]:
        rows = []
        for at in np.flatnonzero((self.present | self.reported).any(axis=0)).tolist():
            reported, present, expected = (
                each[:, at] for each in (self.reported, self.present, self.expected)
            )
            curve, label = self.curves.get(at), self.outcome.truth.labels[at]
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
        outcome, figures = self.outcome, self.figures()
        count = len(outcome.grid.files)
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
            "hours": round(float(np.diff(outcome.grid.spans_s).sum()) / 3600, 4),
            "unit": "interval" if self.is_timed else "recording",
            **values,
            "detections": int(outcome.reported.sum()),
            "false_detections": int((outcome.reported & ~outcome.present).sum()),
            "calibration_error": rounded(
                calibration_error(
                    outcome.scores[outcome.reported], outcome.present[outcome.reported]
                )
            ),
            "confidence_intervals": ranges,
            "species": self.species(precision, usual),
            "unknown_species": dict(outcome.truth.unknown.most_common()),
        }


def shortcuts(default: Metrics, exhaustive: Metrics, members: list[str]) -> dict[str, Any]:
    """What the gate and the early exits cost, against every member on every interval."""
    ours, reference, members_run = (
        default.outcome.reported,
        exhaustive.outcome.reported,
        default.outcome.members_run,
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
