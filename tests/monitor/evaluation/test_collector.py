"""Few scores are kept, and the figures are those that all of them would give."""

from pathlib import Path

import numpy as np
import pytest

from monitor.evaluation.annotations import Annotations
from monitor.evaluation.collector import Collector, Outcome
from monitor.evaluation.events import Bird, Events
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.ranking import Curve, ranking_precision
from monitor.evaluation.results import summarise
from monitor.models.labels import Label

LABELS = [Label(scientific_name=f"Avis {at}", common_name=f"Bird {at}") for at in range(500)]
RECORDINGS, INTERVALS = 4, 20


def random_survey(seed):
    """Annotations, and what they mean as (recordings, intervals, labels), worked out slowly."""
    random = np.random.default_rng(seed)
    annotations = Annotations(timed=True)
    present = np.zeros((RECORDINGS, INTERVALS, len(LABELS)), bool)
    for recording in range(RECORDINGS):
        events = annotations.recordings[Path(str(recording))] = Events()
        for column, start_s, length_s in random.integers(0, (6, 100, 12), (15, 3)) * (7, 1, 1):
            events.add(Bird(f"Avis {column}"), (start_s, start_s + length_s))
            for at in range(INTERVALS):
                begins_within = 5 * at <= start_s < 5 * at + 5
                present[recording, at, column] |= (
                    begins_within or start_s < 5 * at < start_s + length_s
                )
    return annotations, present


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_those_of_dense_scores(seed):
    annotations, present = random_survey(seed)
    chance = np.random.default_rng(seed).random(present.shape, np.float32)
    scores = np.where(present, chance, chance**400).round(2)
    reported = scores >= 0.5
    collector = Collector(GroundTruth(annotations, LABELS, {}))
    for recording, at in np.ndindex(RECORDINGS, INTERVALS):
        own = scores[recording, at], reported[recording, at]
        collector.add(Outcome(str(recording), 5 * at, 5 * at + 5, *own))
    predictions = collector.finish()

    result = summarise(Metrics(predictions), 0.9)
    annotated = np.flatnonzero(present.any(axis=(0, 1)))
    curves = [Curve(scores[..., at].ravel(), present[..., at].ravel()) for at in annotated]
    ranks = map(ranking_precision, (scores**2).sum(axis=1), present.any(axis=1))
    expected = {
        "precision": present[reported].mean(),
        "recall": reported[present].mean(),
        "false_detections": (reported & ~present).sum(),
        "cmap": np.mean([curve.average_precision() for curve in curves]),
        "auc": np.mean([curve.area_under_roc() for curve in curves]),
        "mrr": np.mean(list(ranks)),
    }
    assert {key: result[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert sum(species["reported"] for species in result["species"]) == reported.sum()
    assert predictions.scores.nbytes + predictions.high_cells.nbytes < scores.nbytes / 10
