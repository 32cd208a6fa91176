"""Which species an evaluation could report, and from what confidence."""

import numpy as np

from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.results import Result
from monitor.pipeline.cascade import Scored
from monitor.pipeline.species_filter import SpeciesFilter


class Exclusions:
    """Notes the intervals in which the species list, or the place and week, ruled out each species."""

    def __init__(self, ground_truth: GroundTruth) -> None:
        self._ground_truth = ground_truth
        self._intervals = 0
        self._allowed = np.zeros(len(ground_truth.labels), np.int64)

    def add(self, item: Scored) -> None:
        self._intervals += 1
        if item.thresholds is not None:
            self._allowed += np.isfinite(item.thresholds)

    def summarise(self, species_filter: SpeciesFilter) -> Result:
        """`ruled_out` has the annotated species that were, with their share of the intervals."""
        labels = self._ground_truth.labels
        thresholds = species_filter.thresholds
        is_own = np.isfinite(thresholds) & (thresholds != np.float32(species_filter.min_confidence))
        ruled_out = self._intervals - self._allowed
        return {
            "model_species": len(labels),
            "allowed_species": int(np.count_nonzero(self._allowed)),
            "ruled_out": [
                dict(labels[column]) | {"share": round(int(ruled_out[column]) / self._intervals, 4)}
                for column in self._ground_truth.columns.tolist()
                if ruled_out[column]
            ],
            "own_thresholds": [
                dict(labels[column]) | {"threshold": round(float(thresholds[column]), 6)}
                for column in np.flatnonzero(is_own).tolist()
            ],
        }
