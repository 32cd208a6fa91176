"""An interval's windows as networks read them. Stages that agree on a step share its result."""

from collections.abc import Sequence

import numpy as np

from monitor.audio.microphones import channel_signs
from monitor.audio.samples import Floats, high_pass, is_trigger_silence, padded, resample
from monitor.models.frontend import FrontEnd, power_spectrum, spectrogram
from monitor.pipeline.intervals import Interval, Window

CLIPPED_LEVEL, CLIPPED_SHARE = 0.98, 0.3
SILENT_SWING = 1e-7
LOUDEST = 1e6


def is_untriggered(interval: Interval) -> bool:
    """Whether a triggered recorder listened throughout, and found nothing loud enough to keep."""
    return is_trigger_silence(interval.cut(interval.span))


def _channel_fault(wave: Floats, *, may_clip: bool) -> str | None:
    if np.ptp(wave[:256]) < SILENT_SWING and np.ptp(wave) < SILENT_SWING:
        return None if is_trigger_silence(wave) else "silent"
    if not may_clip:
        return None
    peak = max(wave.max(), -wave.min())
    if peak >= CLIPPED_LEVEL and (np.abs(wave[::7]) > 0.999 * peak).mean() > CLIPPED_SHARE:
        return "clipping"
    return None


def _channel_faults(interval: Interval) -> list[str | None]:
    """One for each channel. Stray non-numbers become silence, in place."""
    audio = interval.cut(interval.span)
    low = interval.audio.min()
    high = interval.audio.max()
    is_invalid = np.zeros(audio.shape[1], bool)
    if not -LOUDEST < low <= high < LOUDEST:
        is_invalid = (np.abs(audio) < LOUDEST).mean(axis=0) < 0.5
        interval.audio[~(np.abs(interval.audio) < LOUDEST)] = 0
    may_clip = not -CLIPPED_LEVEL < low <= high < CLIPPED_LEVEL
    return [
        "invalid" if invalid else _channel_fault(wave, may_clip=may_clip)
        for wave, invalid in zip(audio.T, is_invalid, strict=True)
    ]


def _apply_signs(interval: Interval, signs: Floats) -> None:
    """Drop each channel whose sign is 0, and turn over each whose sign is -1."""
    if (signs != 1).any():
        kept = signs != 0
        interval.audio = interval.audio[:, kept] * signs[kept]


def signal_fault(interval: Interval) -> str | None:
    """What makes an interval unfit to listen to, once all that can be mended has been.

    It is mended in place, so that the networks and its clip have only the microphones that work.
    """
    faults = _channel_faults(interval)
    if all(faults):
        return next((fault for fault in faults if fault != "silent"), "silent")
    if len(faults) > 1:
        _apply_signs(interval, np.array([not fault for fault in faults], np.float32))
        _apply_signs(interval, channel_signs(interval.cut(interval.span), interval.rate_hz))
    return None


class Features:
    """For one batch of intervals, a window at a time."""

    def __init__(self) -> None:
        self._waves: dict[object, Floats] = {}
        self._powers: dict[object, Floats] = {}

    def _wave(self, spec: FrontEnd, window: Window) -> Floats:
        """(samples,) at the network's rate, padded to its window."""
        if (key := (window.key, spec.wave_key)) not in self._waves:
            wave = window.wave()
            if spec.features != "waveform":  # an offset would click at each edge of the window
                wave = wave - wave.mean()
            wave = resample(wave, window.interval.rate_hz, spec.rate_hz)
            self._waves[key] = padded(
                high_pass(wave, spec.rate_hz, spec.high_pass_hz), spec.window_size
            )
        return self._waves[key]

    def _input(self, spec: FrontEnd, window: Window) -> Floats:
        wave = self._wave(spec, window)
        if spec.features == "waveform":
            return wave
        if (key := (window.key, spec.power_key)) not in self._powers:
            self._powers[key] = power_spectrum(wave, spec)
        return spectrogram(self._powers[key], spec)

    def inputs(self, spec: FrontEnd, windows: Sequence[Window]) -> Floats:
        """(windows, *spec.shape)"""
        return np.stack([self._input(spec, window) for window in windows])
