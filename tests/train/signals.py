"""A known signal to augment, and a way to measure what became of it."""

import numpy as np

RATE_HZ = 24_000
TIME_S = np.arange(6 * RATE_HZ) / RATE_HZ


CALLS_S = (0.5, 1.5, 4.5)


def calls(pitch_hz, noise=0.003):
    """Three warbles of 0.3 s in six seconds of hiss."""
    sounding = sum((start_s <= TIME_S) & (start_s + 0.3 > TIME_S) for start_s in CALLS_S)
    warble = np.sin(2 * np.pi * pitch_hz * TIME_S + 2 * np.sin(2 * np.pi * 30 * TIME_S))
    return (
        0.5 * sounding * warble + np.random.default_rng(0).normal(0, noise, TIME_S.size)
    ).astype(np.float32)


def level(waves, pitch_hz):
    """(batch,): the amplitude within 200 Hz of a pitch."""
    spectrum = np.abs(np.fft.rfft(waves))
    return np.linalg.norm(
        spectrum[:, np.abs(np.fft.rfftfreq(waves.shape[1], 1 / RATE_HZ) - pitch_hz) < 200], axis=1
    )
