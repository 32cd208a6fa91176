"""Members' weights."""

import numpy as np
import pytest

from monitor.evaluation.calibration.confidence import member_weights
from monitor.models.model import sigmoid
from monitor.pipeline.cascade import average


@pytest.mark.parametrize(("noise", "low", "high"), [(0.5, 0.7, 1.4), (4, 0, 0.3)])
def test_a_worse_member_gets_less_say(noise, low, high):
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 3, (3000, 2))
    member_scores = sigmoid(logits[:, None] + rng.normal(0, [[0.5], [noise]], (3000, 2, 2)))
    first, second = member_weights(member_scores, rng.random(logits.shape) < sigmoid(logits))
    assert low < second / first < high


def test_the_average_heeds_weights_and_passes_over_missing_scores():
    member_scores = np.array([[0.2, 0.2, np.nan], [0.8, np.nan, np.nan]], np.float32)
    np.testing.assert_allclose(average(member_scores, [1, 0.5, 9]), [0.4, 0.2, np.nan], rtol=1e-6)
