"""Windows as networks read them, made a batch at a time with the arrays of a GPU.

Resampling and the high-pass are one product in the frequency domain. Their response is measured
from the CPU's own filters, so the two ways agree.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats, high_pass, mono, resample
from monitor.models.frontend import FrontEnd, constant, picture, power_spectrum
from monitor.models.sessions import GPU_BATCH_SIZE
from monitor.pipeline.intervals import Window

RINGING_S = 0.1  # silence after a window, so that the filters' tails do not wrap round into it


def _seconds(spec: FrontEnd) -> int:
    return max(2, math.ceil(spec.window_s + RINGING_S))


def _response(rate_hz: int, spec: FrontEnd) -> NDArray[np.complex64]:
    """(bins,) that both rates have."""
    impulse = np.zeros(_seconds(spec) * rate_hz, np.float32)
    impulse[rate_hz] = 1
    answer = high_pass(resample(impulse, rate_hz, spec.rate_hz), spec.rate_hz, spec.high_pass_hz)
    spectrum = np.fft.rfft(np.roll(answer, -spec.rate_hz))
    return spectrum[: impulse.size // 2 + 1].astype(np.complex64)


class SpectralFeatures:
    """`xp` is CuPy, or NumPy. Each interval's audio is copied to it once."""

    def __init__(self, xp: Any) -> None:
        self._xp = xp
        self._audio: dict[tuple[int, int | None], Floats] = {}

    def _cut(self, window: Window) -> Floats:
        interval, span, channel = window
        if (key := (id(interval), channel)) not in self._audio:
            audio = mono(interval.audio) if channel is None else interval.audio[:, channel]
            self._audio[key] = self._xp.asarray(audio)
        return self._audio[key][interval.place(span)]

    def _batch(self, spec: FrontEnd, windows: Sequence[Window], rate_hz: int) -> Floats:
        """Always works on a full batch, since cuFFT plans anew for each shape."""
        xp, is_raw = self._xp, spec.features == "waveform"
        waves = xp.zeros((GPU_BATCH_SIZE, _seconds(spec) * rate_hz), np.float32)
        lengths = np.ones((GPU_BATCH_SIZE, 1), np.float32)
        for row, wave in enumerate(map(self._cut, windows)):
            waves[row, : wave.size], lengths[row] = wave, wave.size
        if not is_raw:
            sizes = xp.asarray(lengths)
            offsets = waves.sum(axis=1, keepdims=True) / sizes
            waves -= offsets * (xp.arange(waves.shape[1], dtype=np.float32) < sizes)
        if rate_hz != spec.rate_hz or spec.high_pass_hz:
            response = constant(xp, _response, rate_hz, spec)
            spectra = xp.fft.rfft(waves)[:, : response.size] * response
            waves = xp.fft.irfft(spectra, _seconds(spec) * spec.rate_hz)
        ends = xp.asarray(np.floor(lengths.astype(float) * spec.rate_hz / rate_hz + 0.5), np.int32)
        waves = waves[:, : spec.window_size] * (xp.arange(spec.window_size, dtype=np.int32) < ends)
        made: Floats = waves if is_raw else picture(power_spectrum(waves, spec, xp), spec, xp)
        return made[: len(windows)]

    def inputs(self, spec: FrontEnd, windows: Sequence[Window]) -> Floats:
        """(windows, *spec.shape)"""
        by_rate = defaultdict(list)
        for row, window in enumerate(windows):
            by_rate[window.interval.rate_hz].append(row)
        made: Floats = self._xp.empty((len(windows), *spec.shape), np.float32)
        for rate_hz, rows in by_rate.items():
            for at in range(0, len(rows), GPU_BATCH_SIZE):
                own = rows[at : at + GPU_BATCH_SIZE]
                made[own] = self._batch(spec, [windows[row] for row in own], rate_hz)
        return made
