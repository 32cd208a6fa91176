"""Arrays of samples, and the one way in which they change rate."""

import numpy as np
import soxr
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# What a triggered recorder left out is filled with negative zero. That is silence in every sum,
# but no converter gives it, so wherever the samples go it can be told from a dead microphone.
TRIGGER_SILENCE = np.float32(-0.0)


def is_trigger_silence(samples: Floats) -> bool:
    if samples[:64].any():
        return False
    return bool(np.signbit(samples).all()) and not samples.any()


def mono(samples: Floats) -> Floats:
    """(frames, channels) -> (frames,)"""
    channels = samples.shape[1]
    if channels == 1:
        return samples[:, 0]
    # Adding columns is many times faster than a reduction along so short an axis.
    total = samples[:, 0] + samples[:, 1]
    for channel in range(2, channels):
        total += samples[:, channel]
    total /= np.float32(channels)
    return total


def resample(samples: Floats, from_hz: int, to_hz: int) -> Floats:
    """Resample (frames,) or (frames, channels)."""
    if from_hz == to_hz:
        return samples
    resampled: Floats = soxr.resample(samples, from_hz, to_hz)
    return resampled


def high_pass(samples: Floats, rate_hz: int, corner_hz: float) -> Floats:
    """Second order with Q = 0.707, along the first axis. A corner of 0 is no filter."""
    if not corner_hz:
        return samples
    from scipy import signal

    sections = signal.butter(2, corner_hz, "highpass", fs=rate_hz, output="sos")
    return np.asarray(signal.sosfilt(sections, samples, axis=0), np.float32)


def padded(wave: Floats, size: int) -> Floats:
    """(samples,) cut to `size`, or followed by silence up to it."""
    return wave[:size] if wave.size >= size else np.pad(wave, (0, size - wave.size))


def level_dbfs(samples: Floats) -> float:
    """The RMS level of the loudest channel of (frames, channels), with no offset. -120 is none."""
    level = 0.0
    if samples.size:
        finite = np.nan_to_num(samples, posinf=0, neginf=0).clip(-8, 8)
        level = float(finite.std(axis=0).max())
    return round(20 * float(np.log10(max(level, 1e-6))), 1)
