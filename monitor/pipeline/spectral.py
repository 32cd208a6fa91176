"""Windows as networks read them, made a batch at a time with the arrays of a GPU.

Resampling and the high-pass are one product in the frequency domain. Their response is measured
from the CPU's own filters, so the two ways agree.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats, high_pass, resample
from monitor.models.frontend import FrontEnd, constant, power_spectrum, spectrogram
from monitor.models.runtime import Arrays
from monitor.pipeline.intervals import Window

RINGING_S = 0.1  # silence after a window, so that the filters' tails do not wrap round into it
ROW_STEP = 32  # batches grow in steps, since cuFFT plans anew for each shape
MOST_SAMPLES = 40_000_000  # in one array


def _padded_s(spec: FrontEnd) -> int:
    return max(2, math.ceil(spec.window_s + RINGING_S))


def _padded_rows(count: int) -> int:
    return math.ceil(count / ROW_STEP) * ROW_STEP


def _most_rows(spec: FrontEnd, rate_hz: int) -> int:
    """How many windows may be worked on at once."""
    framed_size = spec.window_size * spec.fft_size // spec.hop_size
    row_size = max(_padded_s(spec) * rate_hz, framed_size)
    return max(MOST_SAMPLES // row_size // ROW_STEP, 1) * ROW_STEP


def _response(rate_hz: int, spec: FrontEnd) -> NDArray[np.complex64]:
    """(bins,) that both rates have: the frequency response of resampling and the high-pass."""
    impulse = np.zeros(_padded_s(spec) * rate_hz, np.float32)
    impulse[rate_hz] = 1
    answer = high_pass(resample(impulse, rate_hz, spec.rate_hz), spec.rate_hz, spec.high_pass_hz)
    spectrum = np.fft.rfft(np.roll(answer, -spec.rate_hz))
    return spectrum[: impulse.size // 2 + 1].astype(np.complex64)


class _Result(NamedTuple):
    rows: dict[Hashable, int]  # by the key of each window
    array: Floats


class SpectralFeatures:
    """For one batch. Each step keeps its last result, for the stages that agree on it."""

    def __init__(self, arrays: Arrays) -> None:
        self._xp = arrays.xp
        self._host_empty = arrays.host_empty
        self._results: dict[Hashable, _Result] = {}

    def _shared(
        self, step: Hashable, windows: Sequence[Window], make: Callable[[], Floats]
    ) -> Floats:
        """(rows, ...): a row for each window, then spare ones."""
        keys = [window.key for window in windows]
        last = self._results.get(step)
        if last is None or not all(key in last.rows for key in keys):
            array = make()
            self._results[step] = _Result({key: row for row, key in enumerate(keys)}, array)
            return array
        wanted = np.resize([last.rows[key] for key in keys], _padded_rows(len(keys)))
        taken: Floats = last.array.take(self._xp.asarray(wanted), axis=0)
        return taken

    def _uploaded(self, windows: Sequence[Window], size: int) -> Floats:
        """(rows, size): each window followed by silence, sent to the GPU in one copy."""
        staged = self._host_empty((_padded_rows(len(windows)), size), np.float32)
        for row, window in zip(staged, windows, strict=False):
            wave = window.wave()
            row[: wave.size] = wave
            row[wave.size :] = 0
        staged[len(windows) :] = 0
        uploaded: Floats = self._xp.asarray(staged)
        return uploaded

    def _waves(self, spec: FrontEnd, windows: Sequence[Window]) -> Floats:
        """(rows, samples) at the network's rate, from windows of one rate."""
        xp = self._xp
        rate_hz = windows[0].interval.rate_hz
        waves = self._uploaded(windows, _padded_s(spec) * rate_hz)
        sizes = np.zeros((len(waves), 1))
        sizes[: len(windows), 0] = [len(window.interval.cut(window.span)) for window in windows]
        if spec.features != "waveform":  # an offset would click at each edge of the window
            ends = xp.asarray(sizes, np.float32)
            offsets = waves.sum(axis=1, keepdims=True) / xp.maximum(ends, 1)
            is_audio = xp.arange(waves.shape[1], dtype=np.float32) < ends
            waves -= xp.where(is_audio, offsets, np.float32(0))
        if rate_hz != spec.rate_hz or spec.high_pass_hz:
            response = constant(xp, _response, rate_hz, spec)
            spectra = xp.fft.rfft(waves)[:, : response.size] * response
            waves = xp.fft.irfft(spectra, _padded_s(spec) * spec.rate_hz)
        ends = xp.asarray(np.floor(sizes * spec.rate_hz / rate_hz + 0.5), np.int32)
        is_audio = xp.arange(spec.window_size, dtype=np.int32) < ends
        cut_short: Floats = xp.where(is_audio, waves[:, : spec.window_size], np.float32(0))
        return cut_short

    def _batch(self, spec: FrontEnd, windows: Sequence[Window]) -> Floats:
        """(windows, *spec.shape), from windows of one rate."""

        def waves() -> Floats:
            return self._shared(spec.wave_key, windows, lambda: self._waves(spec, windows))

        if spec.features == "waveform":
            return waves()[: len(windows)]
        power = self._shared(
            spec.power_key, windows, lambda: power_spectrum(waves(), spec, self._xp)
        )
        return spectrogram(power[: len(windows)], spec, self._xp)

    def inputs(self, spec: FrontEnd, windows: Sequence[Window]) -> Floats:
        """(windows, *spec.shape)"""
        rows_by_rate = defaultdict(list)
        for row, window in enumerate(windows):
            rows_by_rate[window.interval.rate_hz].append(row)
        inputs: Floats = self._xp.empty((len(windows), *spec.shape), np.float32)
        for rate_hz, rows in rows_by_rate.items():
            most = _most_rows(spec, rate_hz)
            for at in range(0, len(rows), most):
                own = rows[at : at + most]
                inputs[own] = self._batch(spec, [windows[row] for row in own])
        return inputs
