"""Metrics that depend only on the order of scores. Ties are treated as scikit-learn treats them."""

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats

Bools = NDArray[np.bool_]
Doubles = NDArray[np.float64]


def ranking_precision(scores: Floats, truth: Bools) -> float:
    """(species,): the mean precision at each true species' rank. For one, its reciprocal rank."""
    at_least = scores >= scores[truth][:, None]
    return float(((at_least & truth).sum(axis=1) / at_least.sum(axis=1)).mean())


class Curve:
    """True and false positives at each distinct score of one class, from the highest down."""

    def __init__(self, scores: Floats, truth: Bools) -> None:
        # Only the scores of positives shape either curve, so rows are binned between those.
        self.thresholds = np.unique(scores[truth])[::-1]
        rising = self.thresholds[::-1]
        above = (
            2 * len(rising)
            - np.searchsorted(rising, scores)
            - np.searchsorted(rising, scores, "right")
        )
        self._bins = 2 * above + truth  # even `above`: between two thresholds; odd: on one
        self._size = 4 * len(rising) + 2

    def _counts(self, weights: Doubles | None) -> tuple[Doubles, Doubles]:
        counts = np.bincount(self._bins, weights, self._size).astype(np.float64).reshape(-1, 2)
        return counts[:, 1], counts[:, 0]

    def points(self, weights: Doubles | None = None) -> tuple[Doubles, Doubles]:
        """Precision and recall at each of `thresholds`."""
        true, false = (np.cumsum(counts)[1::2] for counts in self._counts(weights))
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(true / (true + false)), true / (true[-1] if true.size else 0)

    def average_precision(self, weights: Doubles | None = None) -> float:
        precision, recall = self.points(weights)
        return float(precision @ np.diff(recall, prepend=0)) if recall.size else float("nan")

    def area_under_roc(self, weights: Doubles | None = None) -> float:
        true, false = self._counts(weights)
        pairs = true.sum() * false.sum()
        return float(false @ (np.cumsum(true) - true / 2) / pairs) if pairs else float("nan")


def calibration_bins(
    confidence: Floats, right: Bools, bins: int = 10
) -> list[tuple[int, float, float]]:
    """(count, mean confidence, share that was right) for each tenth that holds a detection."""
    index = np.minimum((confidence * bins).astype(int), bins - 1)
    groups = (index == at for at in np.unique(index))
    return [
        (int(own.sum()), float(confidence[own].mean()), float(right[own].mean())) for own in groups
    ]


def calibration_error(confidence: Floats, right: Bools) -> float:
    gaps = [count * abs(said - found) for count, said, found in calibration_bins(confidence, right)]
    return sum(gaps) / len(confidence) if gaps else float("nan")


def threshold_for(scores: Floats, truth: Bools, precision: float, usual: float = 0) -> float:
    """The lowest threshold at which that share is right.

    Where there is none, one that is above every score and no lower than the usual one.
    """
    curve = Curve(scores, truth)
    reaching = curve.thresholds[(curve.points()[0] >= precision) & (curve.thresholds > 0)]
    if reaching.size:
        return max(float(np.floor(reaching[-1] * 1e4 - 0.5)) / 1e4, 1e-4)
    return min(max(float(np.floor(scores.max(initial=0) * 100) + 1) / 100, usual), 1.0)
