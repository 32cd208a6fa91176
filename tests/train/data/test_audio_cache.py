"""The forms in which a recording is cached."""

import numpy as np
import pytest

from monitor.models.frontend import FrontEnd
from tests.support import write
from tests.train.signals import RATE_HZ, TIME_S, calls, level
from train.data.audio_cache import AudioCache
from train.data.mp3 import through_mp3
from train.data.recording import Recording


def test_audio_is_cached_resampled_filtered_and_normalised(tmp_path):
    stereo = np.stack([0.1 * np.sin(2 * np.pi * hz * TIME_S) for hz in (500, 6000)], axis=1)
    rows = [Recording(write(tmp_path / "a.wav", stereo, RATE_HZ), "bird")]
    whole = AudioCache(rows, FrontEnd(rate_hz=44_100), keep_channels=True).original(0)
    filtered = AudioCache(rows, FrontEnd(high_pass_hz=2000)).original(0)
    assert (whole.shape, filtered.shape) == ((2, 6 * 44_100), (1, 6 * RATE_HZ))
    assert [20 * np.log10(np.abs(own).max() / 32767) for own in (whole, filtered)] == pytest.approx(
        [-3, -3], abs=0.01
    )
    assert level(filtered, 500) / level(filtered, 6000) == pytest.approx(1 / 16, rel=0.1)


def test_low_quality_is_the_same_sound_with_coding_noise():
    wave = calls(3000, noise=0.05)
    assert 0.01 < np.std(through_mp3(wave, RATE_HZ) - wave) / np.std(wave) < 0.4
