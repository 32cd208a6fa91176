"""The metrics of some predictions. Each takes weights, so that recordings can be resampled."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.predictions import Cells, Predictions, Ranking
from monitor.evaluation.ranking import Bools, Curve, Doubles

# From how many times each recording is counted (recordings,) to a value; NaN if it has none.
Metric = Callable[[Doubles], float]


def _ratio(numerators: NDArray[Any], denominators: NDArray[Any]) -> Metric:
    """The ratio of two sums over recordings."""

    def metric(weights: Doubles) -> float:
        total = weights @ denominators
        return float(weights @ numerators / total) if total else math.nan

    return metric


def mean_reciprocal_rank(predictions: Predictions, ranking: Ranking) -> Metric:
    """Over the recordings that have a species to look for."""
    precisions = predictions.rank_precisions[ranking]
    return _ratio(np.nan_to_num(precisions), ~np.isnan(precisions))


def _mean_of_known(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return sum(known) / len(known) if known else math.nan


class Metrics:
    """Predictions by unit: the interval where events are timed, and otherwise the recording."""

    def __init__(self, predictions: Predictions) -> None:
        self.predictions = predictions
        self.is_timed = predictions.ground_truth.annotations.timed
        self.recordings = len(predictions.intervals.files)
        self.equal_weights = np.ones(self.recordings)
        # These four are (units, annotated species).
        self.scores = self._by_unit(predictions.scores)
        self.reported = self._by_unit(predictions.reported())
        self.present = self._by_unit(predictions.present)
        # Reporting a background species is not false, but missing it is no miss.
        self.expected = self.present if self.is_timed else predictions.foreground
        self._recording_of_unit = (
            predictions.intervals.recording if self.is_timed else np.arange(self.recordings)
        )

    def _by_recording(self, by_interval: NDArray[Any]) -> NDArray[Any]:
        """(intervals, ...) -> (recordings, ...): the highest value in each."""
        return np.maximum.reduceat(by_interval, self.predictions.intervals.first_rows)

    def _by_unit(self, by_interval: NDArray[Any]) -> NDArray[Any]:
        return by_interval if self.is_timed else self._by_recording(by_interval)

    def _count_by_recording(self, marked: Bools) -> NDArray[Any]:
        """(units, annotated species) -> (recordings,)"""
        return np.bincount(self._recording_of_unit, marked.sum(axis=1))

    def _cells_by_recording(self, cells: Cells) -> NDArray[Any]:
        """(cells,) -> (recordings,): how many lie in each."""
        recordings = self.predictions.intervals.recording[cells["row"]]
        return np.bincount(recordings, minlength=self.recordings)

    @cached_property
    def detections(self) -> Cells:
        """One for each species that is reported in a unit."""
        cells = self.predictions.detections
        if self.is_timed:
            return cells
        recordings = self.predictions.intervals.recording[cells["row"]]
        labels = len(self.predictions.ground_truth.labels)
        _, firsts = np.unique(recordings * labels + cells["column"], return_index=True)
        return cells[firsts]

    def high_scores(self, column: int) -> Floats:
        """The highest score in each unit where a species has a high one, annotated or not."""
        cells = self.predictions.high_cells
        own = np.sort(cells[cells["column"] == column], order="score")[::-1]
        units = own["row"] if self.is_timed else self.predictions.intervals.recording[own["row"]]
        _, firsts = np.unique(units, return_index=True)
        return np.asarray(own["score"][firsts])

    def _curve(self, scores: NDArray[Any], positive: Bools, known: Bools) -> Curve:
        """Of the units that are `known`. All three are (units,)."""
        return Curve(scores[known], positive[known], self._recording_of_unit[known])

    @cached_property
    def curves(self) -> dict[int, Curve]:
        """By place among the annotated species, for those that are present."""
        known = self._by_unit(self.predictions.known)
        return {
            at: self._curve(self.scores[:, at], self.present[:, at], known[:, at])
            for at in np.flatnonzero(self.present.any(axis=0)).tolist()
        }

    @cached_property
    def _recording_curves(self) -> list[Curve]:
        """The same species' curves, from each recording's highest score."""
        if not self.is_timed:
            return list(self.curves.values())
        scores = self._by_recording(self.predictions.scores)
        present = self._by_recording(self.predictions.present)
        return [Curve(scores[:, at], present[:, at]) for at in self.curves]

    @cached_property
    def _gate_curve(self) -> Curve:
        presence = self.predictions.presence
        assert presence is not None
        has_bird = self._by_unit(self.predictions.has_bird)
        known = self._by_unit(self.predictions.is_bird_known)
        return self._curve(self._by_unit(presence), has_bird, known)

    def mrr(self, power: int = 2) -> float:
        """Each recording's species are ranked by the mean of their scores to this power, 1 or 2."""
        return mean_reciprocal_rank(self.predictions, Ranking(power))(self.equal_weights)

    def cmap(self, weights: Doubles) -> float:
        """Class-wise mean average precision."""
        return _mean_of_known(curve.average_precision(weights) for curve in self.curves.values())

    def cmap_by_recording(self, weights: Doubles) -> float:
        return _mean_of_known(curve.average_precision(weights) for curve in self._recording_curves)

    def auc(self, weights: Doubles) -> float:
        return _mean_of_known(curve.area_under_roc(weights) for curve in self.curves.values())

    def gate_auc(self, weights: Doubles) -> float:
        return self._gate_curve.area_under_roc(weights)

    def _precision(self) -> Metric:
        right = self._count_by_recording(self.reported & self.present)
        return _ratio(right, self._cells_by_recording(self.detections))

    def _recall(self) -> Metric:
        found = self._count_by_recording(self.reported & self.expected)
        return _ratio(found, self._count_by_recording(self.expected))

    def _false_detections_per_hour(self) -> Metric:
        intervals = self.predictions.intervals
        hours = np.bincount(intervals.recording, intervals.durations_s) / 3600
        return _ratio(self._cells_by_recording(self.predictions.false_detections), hours)

    def _unlisted_birds_named(self) -> Metric:
        """Of the recordings of birds that the model lacks, the share with a false detection."""
        predictions = self.predictions
        unlisted = self._by_recording(predictions.has_bird) & ~predictions.foreground.any(axis=1)
        named_falsely = self._cells_by_recording(predictions.false_detections) > 0
        return _ratio(unlisted & named_falsely, unlisted)

    def _birdless_named(self) -> Metric:
        """Of the recordings without birds, the share with a detection."""
        birdless = ~self._by_recording(self.predictions.has_bird | ~self.predictions.is_bird_known)
        named = self._cells_by_recording(self.predictions.detections) > 0
        return _ratio(birdless & named, birdless)

    def by_key(self) -> dict[str, Metric]:
        """Every metric, by its key in the JSON result."""
        predictions = self.predictions
        metrics = {
            "mrr": mean_reciprocal_rank(predictions, Ranking()),
            "mrr_with_background": mean_reciprocal_rank(predictions, Ranking(background=True)),
            "cmap": self.cmap,
            "cmap_by_recording": self.cmap_by_recording,
            "auc": self.auc,
            "precision": self._precision(),
            "recall": self._recall(),
            "false_detections_per_hour": self._false_detections_per_hour(),
            "unlisted_birds_named": self._unlisted_birds_named(),
            "birdless_named": self._birdless_named(),
        }
        if predictions.presence is not None:
            metrics["gate_auc"] = self.gate_auc
        return metrics
