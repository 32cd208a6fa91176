"""Metrics on plain arrays of scores. Ties are treated as scikit-learn treats them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats

Bools = NDArray[np.bool_]
Doubles = NDArray[np.float64]

CALIBRATION_BINS = 10


def ranking_precision(scores: Floats, present: Bools) -> float:
    """The mean precision at the rank of each species that is present. Both arrays are (labels,).

    With one species present, this is its reciprocal rank.
    """
    as_high = scores >= scores[present][:, None]  # (present species, labels)
    precisions = (as_high & present).sum(axis=1) / as_high.sum(axis=1)
    return float(precisions.mean())


class Curve:
    """One class's precision-recall and ROC curves, from its `scores` and `positive` (rows,).

    Rows are binned and counted once, so that each of a bootstrap's `weights` costs little. There
    is a weight for each number in `groups` (rows,), or else for each row.
    Only the scores of positives shape either curve, so those are the thresholds. From the highest
    score down, the bins are: above the first threshold, on it, between it and the next, and so on.
    """

    def __init__(
        self, scores: Floats, positive: Bools, groups: NDArray[np.intp] | None = None
    ) -> None:
        rising = np.unique(scores[positive])
        self.thresholds = rising[::-1]
        thresholds_above = len(rising) - np.searchsorted(rising, scores, "right")
        thresholds_at_or_above = len(rising) - np.searchsorted(rising, scores, "left")
        bins = thresholds_above + thresholds_at_or_above
        self._shape = (2 * len(rising) + 1, 2)  # each bin's negatives and positives
        cells = np.ravel_multi_index((bins, positive.astype(np.intp)), self._shape)
        groups = np.arange(len(scores)) if groups is None else groups
        size = math.prod(self._shape)
        pairs, rows = np.unique(groups * size + cells, return_counts=True)
        self._groups, self._cells, self._rows = np.array([*np.divmod(pairs, size), rows], np.int32)

    def _counts(self, weights: Doubles | None) -> tuple[Doubles, Doubles]:
        """The positives and the negatives in each bin."""
        weighted = self._rows if weights is None else self._rows * weights[self._groups]
        counts = np.bincount(self._cells, weighted, minlength=math.prod(self._shape))
        table = counts.astype(np.float64).reshape(self._shape)
        return table[:, 1], table[:, 0]

    def points(self, weights: Doubles | None = None) -> tuple[Doubles, Doubles]:
        """Precision and recall at each of `thresholds`."""
        positives, negatives = self._counts(weights)
        on_thresholds = slice(1, None, 2)
        true_positives = np.cumsum(positives)[on_thresholds]
        false_positives = np.cumsum(negatives)[on_thresholds]
        all_positives = true_positives[-1] if true_positives.size else 0
        with np.errstate(invalid="ignore"):
            precision = np.nan_to_num(true_positives / (true_positives + false_positives))
            recall = true_positives / all_positives
        return precision, recall

    def average_precision(self, weights: Doubles | None = None) -> float:
        precision, recall = self.points(weights)
        return float(precision @ np.diff(recall, prepend=0)) if recall.size else math.nan

    def area_under_roc(self, weights: Doubles | None = None) -> float:
        """The share of pairs in which the positive outscores the negative. A tie counts half."""
        positives, negatives = self._counts(weights)
        pairs = positives.sum() * negatives.sum()
        positives_ahead = np.cumsum(positives) - positives / 2
        return float(negatives @ positives_ahead / pairs) if pairs else math.nan


class CalibrationBin(NamedTuple):
    detections: int
    mean_confidence: float
    share_right: float


def calibration_bins(confidence: Floats, right: Bools) -> list[CalibrationBin]:
    """Detections by tenths of confidence. Empty bins are left out."""
    numbers = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    bins = []
    for number in np.unique(numbers):
        inside = numbers == number
        mean_confidence = float(confidence[inside].mean())
        bins.append(CalibrationBin(int(inside.sum()), mean_confidence, float(right[inside].mean())))
    return bins


def calibration_error(confidence: Floats, right: Bools) -> float:
    """The expected calibration error: how far confidence lies from the share that is right."""
    gaps = [
        each.detections * abs(each.mean_confidence - each.share_right)
        for each in calibration_bins(confidence, right)
    ]
    return sum(gaps) / len(confidence) if gaps else math.nan
