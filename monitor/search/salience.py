"""Where in a clip the sound is, as against its steady background."""

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats

FRAME_S = 0.02
BINS_A_BAND = 4
LOWEST_HZ = 100  # below it lies the rumble of wind and handling
HIGHEST_HZ = 15_000
BACKGROUND_PERCENTILE = 25
STANDS_OUT = 8  # times the background's power, which noise alone all but never reaches
DEEPEST = 1e-7  # of the loudest band, so that digital silence has a background too


def _power(wave: Floats, rate_hz: int) -> Floats:
    """(frames, bins)"""
    size = min(round(FRAME_S * rate_hz), len(wave))
    frames = wave[: len(wave) // size * size].reshape(-1, size)
    window = np.hanning(size).astype(np.float32)
    return np.square(np.abs(np.fft.rfft(frames * window)), dtype=np.float32)


def salience(wave: Floats, rate_hz: int, spans: NDArray[np.int64]) -> Floats:
    """For (spans, 2) in samples: the energy above the background, as a share of the highest.

    A sound that never lets up is its own background, and then every span has 1.
    """
    power = _power(wave, rate_hz)[:, round(LOWEST_HZ * FRAME_S) : round(HIGHEST_HZ * FRAME_S)]
    bands = np.add.reduceat(power, np.arange(0, power.shape[1], BINS_A_BAND), axis=1)
    background = np.percentile(bands, BACKGROUND_PERCENTILE, axis=0) + DEEPEST * bands.max()
    excess = np.maximum(bands - STANDS_OUT * background, 0).sum(axis=1, dtype=np.float64)
    running = np.concatenate([[0], np.cumsum(excess)])
    frames = np.minimum(spans // round(FRAME_S * rate_hz), len(excess))
    energy = running[frames[:, 1]] - running[frames[:, 0]]
    if energy.max() <= background.sum():
        return np.ones(len(spans), np.float32)
    return np.asarray(energy / energy.max(), np.float32)


def lengthened(wave: Floats, rate_hz: int, size: int) -> Floats:
    """A short clip in the middle of `size` samples of noise like its own background.

    A network that is given silence instead hears the silence, which no recording has.
    """
    power = np.percentile(_power(wave, rate_hz), BACKGROUND_PERCENTILE, axis=0)
    # What turns that percentile of a bin's power, under a Hann window, into the noise's variance.
    scale = -np.log(1 - BACKGROUND_PERCENTILE / 100) * 0.375 * round(FRAME_S * rate_hz)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=size))
    places = np.linspace(0, len(power) - 1, len(spectrum))
    gains = np.sqrt(np.interp(places, np.arange(len(power)), power) / scale)
    longer = np.fft.irfft(spectrum * gains, size).astype(np.float32)
    begin = (size - len(wave)) // 2
    longer[begin : begin + len(wave)] = wave
    return longer
