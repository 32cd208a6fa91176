"""The front end is the same in the daemon, in training and in the way that a GPU takes."""

import numpy as np
import pytest
import torch
import torchaudio

from monitor.audio.decode import Block
from monitor.audio.samples import resample
from monitor.models.frontend import DB_PER_UNIT, FrontEnd, power_spectrum, spectrogram
from monitor.models.runtime import NUMPY
from monitor.pipeline.features import Features
from monitor.pipeline.intervals import Grid, Origin, Window, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.pipeline.spectral import SpectralFeatures
from tests.support import synthetic_song
from tests.support.training import CPU
from tests.train.signals import TIME_S
from train.models.frontend import BatchFrontEnd
from train.recipe import SHIPPED, load_recipe

SPECS = {
    member.front_end for path in SHIPPED.glob("*.yaml") for member in load_recipe(path.stem).members
} | {FrontEnd(scale="linear"), FrontEnd(features="peaks")}


@pytest.mark.parametrize("spec", sorted(SPECS, key=repr))
def test_the_daemons_features_equal_trainings(spec):
    wave = np.resize(resample(synthetic_song(), 48_000, spec.rate_hz), spec.window_size)
    wave[-spec.window_size // 4 :] = 0
    ours, theirs = (
        spectrogram(power_spectrum(wave, spec), spec),
        BatchFrontEnd(spec, CPU)(torch.from_numpy(wave)[None])[0].numpy(),
    )
    assert ours.shape == theirs.shape == spec.shape
    assert np.mean(np.abs(ours - theirs) > 0.002) < 0.001  # two near-equal peaks may swap


@pytest.mark.parametrize(
    "spec", [*sorted(SPECS, key=repr), FrontEnd(features="waveform", rate_hz=32_000)]
)
def test_the_gpus_way_to_features_equals_the_cpus(spec, monkeypatch):
    monkeypatch.setattr("monitor.pipeline.spectral.ROW_STEP", 2)
    grid, windows = Grid(spec.window_s, min(spec.window_s, 5)), []
    for rate_hz, channel in ((48_000, None), (16_000, 1), (44_100, 0)):
        wave = resample(np.resize(synthetic_song(), 8 * 48_000), 48_000, rate_hz)
        stereo = np.stack([wave, wave[::-1] + np.float32(0.1)], axis=1)
        for interval in cut(
            [Block(stereo, rate_hz)], Origin("", ""), WindowPlan(5, frozenset([grid]))
        ):
            windows += [Window(interval, span, channel) for span in interval.windows[grid][-2:]]
    ours, theirs = Features().inputs(spec, windows), SpectralFeatures(NUMPY).inputs(spec, windows)
    assert np.mean(np.abs(ours - theirs) > 0.01, axis=tuple(range(1, ours.ndim))).max() < 0.005


def test_stages_on_a_gpu_share_only_what_they_agree_on():
    grid, wave = (
        Grid(5, 5),
        np.concatenate([synthetic_song(), synthetic_song()[::-1], synthetic_song() ** 3]),
    )
    intervals = cut(
        [Block(wave[:, None], 48_000)], Origin("", ""), WindowPlan(5, frozenset([grid]))
    )
    windows = [Window(each, each.windows[grid][0], None) for each in intervals]
    shared = SpectralFeatures(NUMPY)
    for changes, own in (
        ({}, windows[:2]),
        ({"bands": 48}, windows[1:2]),
        ({"bands": 96}, windows),
        ({"fft_size": 512}, windows[::-2]),
        ({"high_pass_hz": 2000}, windows[:1]),
    ):
        spec = FrontEnd(**changes)
        alone = SpectralFeatures(NUMPY).inputs(spec, own)
        np.testing.assert_allclose(shared.inputs(spec, own), alone, atol=1e-3)


def test_dominant_frequencies_are_found_between_bins():
    spec = FrontEnd(features="peaks")
    wave = sum(
        gain * np.sin(2 * np.pi * hz * TIME_S) for gain, hz in ((1, 2010), (0.5, 6005), (2, 200))
    ).astype(np.float32)
    column = spectrogram(power_spectrum(wave, spec), spec)[:, 50]
    np.testing.assert_allclose(column[:2] * 8039, [2010, 6005], atol=4)
    np.testing.assert_allclose(column[3:], [1, 0.5, 0], atol=0.06)


@pytest.mark.parametrize(
    ("taper", "window_fn"), [("hann", torch.hann_window), ("hamming", torch.hamming_window)]
)
def test_a_mel_spectrogram_equals_torchaudios(taper, window_fn):
    spec = FrontEnd(taper=taper, bands=48, low_hz=500)  # every band is wider than a bin
    wave = synthetic_song(rate_hz=spec.rate_hz)
    transform = torchaudio.transforms.MelSpectrogram(
        spec.rate_hz,
        spec.fft_size,
        hop_length=spec.hop_size,
        f_min=spec.low_hz,
        f_max=spec.high_hz,
        n_mels=spec.bands,
        window_fn=window_fn,
        pad_mode="constant",
    )
    energy = transform(torch.from_numpy(wave)) / transform.mel_scale.fb.sum(dim=0)[:, None]
    level_db = torchaudio.transforms.AmplitudeToDB(top_db=spec.range_db)(energy / energy.max())
    ours_db = spectrogram(power_spectrum(wave, spec), spec) * DB_PER_UNIT - spec.range_db / 2
    np.testing.assert_allclose(ours_db, level_db, atol=0.02)
