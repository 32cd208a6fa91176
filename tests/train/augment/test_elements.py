"""Rebuilding a chunk from its sound elements."""

import numpy as np
import pytest

from tests.train.signals import level


def test_reconstruction_keeps_the_calls_drops_the_noise_and_moves_or_omits_elements(mixed):
    plain, _ = mixed()
    exact, _ = mixed(reconstruction={"probability": 1, "offset_s": 0, "stretch": 0, "dropout": 0})
    assert np.median(level(exact, 3000) / level(plain, 3000)) == pytest.approx(1, abs=0.03)
    assert np.median(level(exact, 9000) / level(plain, 9000)) < 0.4
    assert np.std(exact[0] - plain[0]) < 0.2 * np.std(plain[0])
    for change in ({"offset_s": 0.2, "stretch": 0}, {"offset_s": 0, "stretch": 0.2}):
        moved, _ = mixed(reconstruction={"probability": 1, "dropout": 0, **change})
        assert np.std(moved[0] - plain[0]) > 0.5 * np.std(plain[0])
    sparse, _ = mixed(reconstruction={"probability": 1, "dropout": 0.99})
    assert np.median(level(sparse, 3000) / level(plain, 3000)) == pytest.approx(3**-0.5, abs=0.06)
