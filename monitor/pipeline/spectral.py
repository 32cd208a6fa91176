"""Windows as networks read them, made a batch at a time with the arrays of a GPU.

Resampling and the high-pass are one product in the frequency domain. Their response is measured
from the CPU's own filters, so the two ways agree.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats, high_pass, resample
from monitor.models.frontend import FrontEnd, constant, power_spectrum, spectrogram
from monitor.pipeline.intervals import Window

RINGING_S = 0.1  # silence after a window, so that the filters' tails do not wrap round into it
ROW_STEP = 32  # batches grow in steps, since cuFFT plans anew for each shape
MOST_SAMPLES = 40_000_000  # in one array


def _seconds(spec: FrontEnd) -> int:
    return max(2, math.ceil(spec.window_s + RINGING_S))


def _response(rate_hz: int, spec: FrontEnd) -> NDArray[np.complex64]:
    """(bins,) that both rates have."""
    impulse = np.zeros(_seconds(spec) * rate_hz, np.float32)
    impulse[rate_hz] = 1
    answer = high_pass(resample(impulse, rate_hz, spec.rate_hz), spec.rate_hz, spec.high_pass_hz)
    spectrum = np.fft.rfft(np.roll(answer, -spec.rate_hz))
    return spectrum[: impulse.size // 2 + 1].astype(np.complex64)


def _waves(spec: FrontEnd, windows: Sequence[Window], xp: Any) -> Floats:
    """(rows, samples) at the network's rate, from windows of one rate, then rows of silence."""
    rate_hz, rows = windows[0].interval.rate_hz, -(-len(windows) // ROW_STEP) * ROW_STEP
    waves = xp.zeros((rows, _seconds(spec) * rate_hz), np.float32)
    sizes = np.zeros((rows, 1))
    for row, window in enumerate(windows):
        wave = window.wave()
        waves[row, : wave.size], sizes[row] = xp.asarray(wave), wave.size
    if spec.features != "waveform":
        ends = xp.asarray(sizes, np.float32)
        offsets = waves.sum(axis=1, keepdims=True) / xp.maximum(ends, 1)
        waves -= offsets * (xp.arange(waves.shape[1], dtype=np.float32) < ends)
    if rate_hz != spec.rate_hz or spec.high_pass_hz:
        response = constant(xp, _response, rate_hz, spec)
        spectra = xp.fft.rfft(waves)[:, : response.size] * response
        waves = xp.fft.irfft(spectra, _seconds(spec) * spec.rate_hz)
    ends = xp.asarray(np.floor(sizes * spec.rate_hz / rate_hz + 0.5), np.int32)
    made: Floats = waves[:, : spec.window_size] * (
        xp.arange(spec.window_size, dtype=np.int32) < ends
    )
    return made


class SpectralFeatures:
    """`xp` is CuPy, or NumPy. Each step keeps its last result, for the stages that agree on it."""

    def __init__(self, xp: Any) -> None:
        self._xp = xp
        self._last: dict[object, tuple[dict[object, int], Floats]] = {}

    def _shared(
        self, step: object, windows: Sequence[Window], make: Callable[[], Floats]
    ) -> Floats:
        """(rows, ...): a row for each window, then spare ones."""
        keys = [window.key for window in windows]
        rows, made = self._last.get(step, ({}, None))
        if made is None or not all(key in rows for key in keys):
            self._last[step] = {key: row for row, key in enumerate(keys)}, (made := make())
            return made
        wanted = np.resize([rows[key] for key in keys], -(-len(keys) // ROW_STEP) * ROW_STEP)
        taken: Floats = made.take(self._xp.asarray(wanted), axis=0)
        return taken

    def _batch(self, spec: FrontEnd, windows: Sequence[Window]) -> Floats:
        xp = self._xp
        waves = partial(self._shared, spec.wave_key, windows, lambda: _waves(spec, windows, xp))
        if spec.features == "waveform":
            return waves()
        power = self._shared(spec.power_key, windows, lambda: power_spectrum(waves(), spec, xp))
        return spectrogram(power[: len(windows)], spec, xp)

    def inputs(self, spec: FrontEnd, windows: Sequence[Window]) -> Floats:
        """(windows, *spec.shape)"""
        by_rate = defaultdict(list)
        for row, window in enumerate(windows):
            by_rate[window.interval.rate_hz].append(row)
        made: Floats = self._xp.empty((len(windows), *spec.shape), np.float32)
        for rate_hz, rows in by_rate.items():
            each = max(_seconds(spec) * rate_hz, spec.window_size * spec.fft_size // spec.hop_size)
            size = max(MOST_SAMPLES // each // ROW_STEP, 1) * ROW_STEP
            for at in range(0, len(rows), size):
                own = rows[at : at + size]
                made[own] = self._batch(spec, [windows[row] for row in own])[: len(own)]
        return made
