"""Metrics on plain arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from monitor.evaluation.ranking import Curve, calibration_error, ranking_precision

cases = st.lists(st.tuples(st.integers(0, 8), st.booleans(), st.integers(1, 3)), min_size=2).filter(
    lambda rows: len({row[1] for row in rows}) == 2
)


@given(cases)
def test_metrics_agree_with_scikit_learn(rows):
    scores, truth, weights = (
        np.array(column, kind)
        for column, kind in zip(zip(*rows, strict=True), (np.float32, bool, float), strict=True)
    )
    curve = Curve(scores, truth)
    assert curve.average_precision(weights) == pytest.approx(
        reference.average_precision_score(truth, scores, sample_weight=weights)
    )
    assert curve.area_under_roc(weights) == pytest.approx(
        reference.roc_auc_score(truth, scores, sample_weight=weights)
    )
    assert ranking_precision(scores, truth) == pytest.approx(
        reference.label_ranking_average_precision_score([truth], [scores])
    )


def test_small_cases_worked_out():
    scores, truth = (
        np.float32([0.95, 0.85, 0.75, 0.65, 0.62]),
        np.array([True, True, False, True, False]),
    )
    assert ranking_precision(scores, scores == scores[2]) == pytest.approx(1 / 3)
    assert calibration_error(scores, truth) == pytest.approx((0.05 + 0.15 + 0.75 + 2 * 0.135) / 5)
