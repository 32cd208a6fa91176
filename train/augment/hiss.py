"""Generated noise of many colours, which stands in for wind, water and a microphone's own hiss."""

from functools import cache

import numpy as np

from train.data.audio_cache import FULL_SCALE, Int16Array

COLOURS = 48
OCTAVES = 7  # below the Nyquist frequency, over which a colour's level changes


@cache
def _bank(size: int) -> Int16Array:
    """(colours, size) of noise with smooth random spectra, the same in every process."""
    rng = np.random.default_rng(0)
    frequencies = np.linspace(0, 2**OCTAVES, size // 2 + 1)
    octaves = np.log2(np.maximum(frequencies, 1))
    knots = np.arange(OCTAVES + 1)
    colours = []
    for _ in range(COLOURS):
        mean_db_per_octave = rng.uniform(-5, 1)
        levels_db = np.cumsum(rng.normal(mean_db_per_octave, 3, knots.size))
        gains = 10 ** (np.interp(octaves, knots, levels_db) / 20)
        white = rng.normal(size=size)
        wave = np.fft.irfft(np.fft.rfft(white) * gains, size)
        colours.append(wave / np.abs(wave).max() * FULL_SCALE)
    return np.array(colours, np.int16)


def hiss(size: int, rng: np.random.Generator) -> Int16Array:
    """(size,) of a random colour."""
    wave: Int16Array = _bank(size)[rng.integers(COLOURS)]
    return wave
