"""Finding the birds and the noise in a recording."""

import numpy as np
import pytest

from tests.train.signals import CALLS_S, RATE_HZ, TIME_S, calls
from train.data import segmentation


@pytest.mark.parametrize("method", ["lasseck", "fazekas"])
def test_segmentation_finds_known_calls_in_noise(method):
    marks = segmentation.marks(np.tile(calls(3000, noise=0.05), 2), RATE_HZ, method)
    seconds = (np.arange(marks.size) + 0.5) * segmentation.FRAME_SIZE / RATE_HZ % 6
    distance_s = np.min([np.abs(seconds - start_s - 0.15) for start_s in CALLS_S], axis=0)
    assert (marks[distance_s < 0.14] == segmentation.BIRDS).all()
    assert (marks[distance_s > 0.25] & segmentation.NOISE > 0).mean() > 0.9
    atmosphere = marks & segmentation.ATMOSPHERE > 0
    assert atmosphere[(seconds > 2.1) & (seconds < 4.2)].mean() > 0.7
    assert not atmosphere[(seconds > 0.8) & (seconds < 1.5)].any()  # a pause under a second


def test_fazekas_lowers_the_threshold_until_there_is_enough_sound():
    hiss = np.random.default_rng(0).normal(0, 0.1, TIME_S.size).astype(np.float32)
    found = [
        (segmentation.marks(hiss, RATE_HZ, method) & segmentation.BIRDS).sum()
        * segmentation.FRAME_SIZE
        for method in ("lasseck", "fazekas")
    ]
    assert found[0] < 32_768 <= found[1]


def test_sound_elements_box_each_call():
    boxes = segmentation.elements(calls(3000, noise=0.05))
    np.testing.assert_allclose(
        boxes[:, :2] / RATE_HZ, [(start_s, start_s + 0.3) for start_s in CALLS_S], atol=0.04
    )
    assert ((boxes[:, 2] < 0.25) & (boxes[:, 3] > 0.25) & (boxes[:, 3] - boxes[:, 2] < 0.1)).all()
