"""Making a bird sound far away."""

import numpy as np
import pytest

from tests.train.signals import level


def test_distance_adds_an_echo_and_dulls_the_treble(mixed):
    (near, _), (far, _) = (
        mixed(),
        mixed(distance={"probability": 1, "echo_db": (0, 0), "loss_db_per_khz": (2, 2)}),
    )
    assert np.median(level(far, 9000) / level(near, 9000)) == pytest.approx(
        10 ** (-12 / 20), rel=0.35
    )
    assert (
        (np.abs(far) > 0.03).mean(axis=1) > 1.15 * (np.abs(near) > 0.03).mean(axis=1)
    ).mean() > 0.8
