"""BirdNET's translation, against the real weights in their own interpreter."""

import numpy as np
import pytest

from monitor.models.bundle import Bundle, Graph
from monitor.models.onnx_session import OnnxSession
from monitor.models.tflite import TfliteSession
from tests.support import birdnet, songpost, synthetic_song
from tests.support.audio import SYNTHETIC_SPECIES

WINDOW = 144_000


@pytest.fixture(scope="module")
def waves():
    """Songs, a low hoot under a loud whistle, and digital silence."""
    songs = [synthetic_song(species)[:WINDOW] for species in SYNTHETIC_SPECIES]
    turns = 2 * np.pi * np.arange(WINDOW) / 48_000
    hiss = np.random.default_rng(0).normal(0, 1e-3, WINDOW)
    hoot = 0.01 * np.sin(330 * turns) + 0.9 * np.sin(5200 * turns) + hiss
    return np.array([*songs, hoot, np.zeros(WINDOW)], np.float32)


def test_both_translations_keep_the_scores_whatever_the_batch(tmp_path, waves):
    weights = birdnet("*Model_FP32.tflite")
    flags = ("--as", "birdnet-2.4", "--labels", birdnet("*Labels.txt"), "--out", tmp_path / "out")
    flags += ("--range-model", birdnet("*MData*"))
    assert "INFO" not in songpost("models", "import", weights, *flags, own_process=True).stderr
    (member,) = Bundle.load(tmp_path / "out").manifest.members
    expected = TfliteSession(weights, Graph(name="original", file=weights.name)).run([waves])

    session = OnnxSession(tmp_path / "out", member)
    together = session.run([waves])
    assert session.inputs[0].shape == (None, WINDOW)
    assert np.abs(together - expected)[:-1].max() < 0.02
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(together, [session.run([wave[None]])[0] for wave in waves])

    half = OnnxSession(tmp_path / "out", Graph(name="half", file=member.gpu_file))
    assert 0.02 < np.abs(half.run([waves]) - together).max() < 0.3
