"""Augmentations of an example's timing, which the host applies as it plans a batch."""

import numpy as np
import soxr
from numpy.typing import NDArray

from train.data.audio_cache import FULL_SCALE, Int16Array, read_circular

SHORTEST_SHARE = 0.15  # of its duration, that a short window keeps
SPARE_SAMPLES = 4  # so that the resampler never gives too few


def duration_jitter(
    window_size: int, jitter_size: int, count: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """(count,) durations in samples, each within `jitter_size` of the window's."""
    changes = np.rint(rng.uniform(-1, 1, count) * jitter_size)
    return window_size + changes.astype(np.int64)


def short_windows(
    durations: NDArray[np.int64], probability: float, rng: np.random.Generator
) -> NDArray[np.int64]:
    """(count,) samples of each duration that hold sound. Some end early, as a file's last does."""
    is_short = rng.random(len(durations)) < probability
    shares = np.where(is_short, rng.uniform(SHORTEST_SHARE, 1, len(durations)), 1)
    return (shares * durations).astype(np.int64)


def choose_cyclic_shifts(
    sizes: NDArray[np.int64], probability: float, rng: np.random.Generator
) -> NDArray[np.int64]:
    """(count,) samples for `waveforms.cyclic_shift`; 0 where an example is not shifted."""
    shifts = (rng.random(len(sizes)) * sizes).astype(np.int64)
    is_shifted = rng.random(len(sizes)) < probability
    return np.where(is_shifted, shifts, 0)


def speed_change(wave: Int16Array, start: int, speed: float, into: Int16Array) -> None:
    """Fill `into` with `wave` from `start`, played at `speed`. A negative speed plays backwards."""
    if speed == 1:
        read_circular(wave, start, into)
        return
    source = np.empty(int(into.size * abs(speed)) + SPARE_SAMPLES, np.int16)
    read_circular(wave, start, source)
    played = soxr.resample(source.astype(np.float32), abs(speed), 1, "LQ")[: into.size]
    if speed < 0:
        played = played[::-1]
    into[:] = played.clip(-FULL_SCALE, FULL_SCALE)


def time_interval_dropout(
    wave: Int16Array, start: int, chunk: Int16Array, rng: np.random.Generator
) -> None:
    """From a random point on, make a chunk that was read from `start` of `wave` skip ahead."""
    kept = int(rng.integers(chunk.size))
    skipped = int(rng.integers(chunk.size))
    read_circular(wave, start + kept + skipped, chunk[kept:])
