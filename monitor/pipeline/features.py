"""An interval's windows as networks read them. Stages that agree on a step share its result."""

from collections.abc import Iterator

import numpy as np

from monitor.audio.samples import Floats, high_pass, mono, padded, resample
from monitor.models.bundle import Entry
from monitor.models.frontend import FrontEnd, picture, power_spectrum
from monitor.pipeline.intervals import Interval, Span

CLIPPED_LEVEL, CLIPPED_SHARE = 0.98, 0.3
SILENT_SWING = 1e-7
LOUDEST = 1e6


def signal_fault(interval: Interval) -> str | None:
    """What makes an interval unfit to listen to. Stray non-numbers become silence, in place."""
    audio = interval.cut(interval.span)
    if not -LOUDEST < interval.audio.min() <= interval.audio.max() < LOUDEST:
        is_invalid = (np.abs(audio) < LOUDEST).mean() < 0.5
        interval.audio[~(np.abs(interval.audio) < LOUDEST)] = 0
        if is_invalid:
            return "invalid"
    if all(
        np.ptp(channel[:256]) < SILENT_SWING and np.ptp(channel) < SILENT_SWING
        for channel in audio.T
    ):
        return "silent"
    peak = max(audio.max(), -audio.min())
    if peak >= CLIPPED_LEVEL and (np.abs(audio[::7]) > 0.999 * peak).mean() > CLIPPED_SHARE:
        return "clipping"
    return None


class Features:
    def __init__(self, interval: Interval) -> None:
        self.interval = interval
        self._waves: dict[object, Floats] = {}
        self._powers: dict[object, Floats] = {}

    def wave(self, span: Span, channel: int | None, spec: FrontEnd) -> Floats:
        """(samples,) at the network's rate, padded to its window."""
        is_raw = spec.features == "waveform"
        key = (span, channel, spec.rate_hz, spec.window_size, spec.high_pass_hz, is_raw)
        if key not in self._waves:
            audio = self.interval.cut(span)
            wave = mono(audio) if channel is None else audio[:, channel]
            if not is_raw:  # an offset would click at each edge of the window
                wave = wave - wave.mean()
            wave = resample(wave, self.interval.rate_hz, spec.rate_hz)
            self._waves[key] = padded(
                high_pass(wave, spec.rate_hz, spec.high_pass_hz), spec.window_size
            )
        return self._waves[key]

    def inputs(self, entry: Entry, spans: list[Span]) -> Iterator[Floats]:
        """One array for each window and channel."""
        spec = entry.front_end
        each = entry.scoring.channels == "each"
        for span in spans:
            for channel in range(self.interval.audio.shape[1]) if each else [None]:
                wave = self.wave(span, channel, spec)
                if spec.features == "waveform":
                    yield wave
                    continue
                key = (id(wave), spec.fft_size, spec.hop_size, spec.taper)
                if key not in self._powers:
                    self._powers[key] = power_spectrum(wave, spec)
                yield picture(self._powers[key], spec)
