"""The front end: a window of audio becomes the picture that a network reads.

`FrontEnd` is the only specification. `train.frontend` follows it with torch, and a test holds
the two equal.
"""

from functools import cache
from typing import Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import Field, model_validator

from monitor.audio.samples import Floats
from monitor.config import Config

SILENT_POWER = 1e-20
DB_PER_UNIT = 20.0
PEAKS = 3  # dominant frequencies a frame
PEAK_RANGE_HZ = (500.0, 8000.0)
PEAK_FLOOR = 0.1  # of the frame's greatest magnitude


class FrontEnd(Config):
    """A spectrogram that does not depend on the level of its input, or the bare waveform."""

    features: Literal["bands", "peaks", "bands+peaks", "waveform"] = "bands"
    rate_hz: int = Field(default=24_000, gt=0)
    window_s: float = Field(default=5.0, gt=0)
    high_pass_hz: float = Field(default=0.0, ge=0)
    taper: Literal["hann", "hamming"] = "hann"
    fft_size: int = Field(default=1024, gt=0, multiple_of=2)
    hop_size: int = Field(default=512, gt=0)
    bands: int = Field(default=128, gt=0)
    low_hz: float = Field(default=160.0, ge=0)
    high_hz: float = Field(default=10_300.0, gt=0)
    scale: Literal["mel", "linear"] = "mel"
    corner_hz: float = Field(default=700.0, gt=0)  # where the mel scale turns logarithmic
    range_db: float = Field(default=80.0, gt=0)  # kept below the window's peak
    reference: Literal["peak", "background"] = "peak"  # background: each band's own median
    resize: tuple[int, int] | None = None  # (height, width), by a Lanczos filter

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.features != "waveform" and not self.low_hz < self.high_hz <= self.rate_hz / 2:
            raise ValueError("low_hz < high_hz <= rate_hz / 2 must hold")
        return self

    @property
    def window_size(self) -> int:
        return round(self.window_s * self.rate_hz)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one window as the network takes it: (rows, frames), or (samples,)."""
        if self.features == "waveform":
            return (self.window_size,)
        rows = self.bands * ("bands" in self.features) + 2 * PEAKS * ("peaks" in self.features)
        return self.resize or (rows, self.window_size // self.hop_size + 1)


@cache
def taper(spec: FrontEnd) -> Floats:
    window = np.hanning if spec.taper == "hann" else np.hamming
    return window(spec.fft_size + 1)[:-1].astype(np.float32)


@cache
def filterbank(spec: FrontEnd) -> Floats:
    """(bands, bins): triangles that each sum to one and are at least a bin wide."""
    edges = np.linspace(spec.low_hz, spec.high_hz, spec.bands + 2)
    if spec.scale == "mel":
        low, high = np.log1p(edges[[0, -1]] / spec.corner_hz)
        edges = np.expm1(np.linspace(low, high, spec.bands + 2)) * spec.corner_hz
    bin_hz = spec.rate_hz / spec.fft_size
    distance_hz = np.arange(spec.fft_size // 2 + 1) * bin_hz - edges[1:-1, None]
    widths_hz = np.maximum(np.diff(edges), bin_hz)[:, None]
    weights = np.maximum(
        0, 1 - np.maximum(-distance_hz / widths_hz[:-1], distance_hz / widths_hz[1:])
    )
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@cache
def lanczos(old: int, new: int) -> Floats:
    """(new, old): resizes one axis."""
    distance = (np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * old / new) / max(
        old / new, 1
    )
    weights = np.sinc(distance) * np.sinc(distance / 3) * (np.abs(distance) < 3)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def peak_bins(spec: FrontEnd) -> slice:
    """The bins searched for dominant frequencies, with a neighbour on either side."""
    low, high = (round(hz * spec.fft_size / spec.rate_hz) for hz in PEAK_RANGE_HZ)
    return slice(low - 1, high + 2)


def power_spectrum(wave: Floats, spec: FrontEnd) -> Floats:
    """(samples,) -> (frames, bins), with frames centred on multiples of the hop."""
    frames = sliding_window_view(np.pad(wave, spec.fft_size // 2), spec.fft_size)[:: spec.hop_size]
    # With the default `norm`, NumPy computes in double precision and takes eight times as long.
    spectrum = np.fft.rfft(frames * (taper(spec) * spec.fft_size), norm="forward")
    magnitude: Floats = np.abs(spectrum)
    return np.square(magnitude, out=magnitude)


def _bands(power: Floats, spec: FrontEnd) -> Floats:
    energy = filterbank(spec) @ power.T
    peak = max(float(energy.max()), SILENT_POWER)
    level_db = 10 * np.log10(np.maximum(energy / peak, 10 ** (-spec.range_db / 10)))
    if spec.reference == "peak":
        return np.asarray((level_db + spec.range_db / 2) / DB_PER_UNIT, np.float32)
    # Padding is digital silence and says nothing about the background.
    heard = np.sort(level_db.compress(energy.max(axis=0) > SILENT_POWER, axis=1), axis=1)
    background_db = heard[:, (heard.shape[1] - 1) // 2, None] if heard.size else 0
    return np.asarray(np.maximum(level_db - background_db, 0) / DB_PER_UNIT, np.float32)


def _peaks(power: Floats, spec: FrontEnd) -> Floats:
    """(2 * PEAKS, frames): frequencies, then magnitudes, of the strongest interpolated peaks."""
    bins = peak_bins(spec)
    magnitude = np.sqrt(power[:, bins].T / max(float(power[:, bins].max()), SILENT_POWER))
    below, centre, above = magnitude[:-2], magnitude[1:-1], magnitude[2:]
    is_peak = (centre > below) & (centre >= above) & (centre > PEAK_FLOOR * magnitude.max(axis=0))
    shift = (above - below) / np.maximum(2 * (2 * centre - below - above), 1e-12)
    height = (centre + (above - below) * shift / 4) * is_peak
    strongest: NDArray[np.intp] = np.argsort(-height, axis=0)[:PEAKS]
    height = np.take_along_axis(height, strongest, 0)
    place = (bins.start + 1 + strongest + np.take_along_axis(shift, strongest, 0)) / bins.stop
    return np.concatenate([place * (height > 0), height], dtype=np.float32)


def picture(power: Floats, spec: FrontEnd) -> Floats:
    """(frames, bins) -> (rows, frames)"""
    makers = {"bands": _bands, "peaks": _peaks}
    rows = np.concatenate([makers[name](power, spec) for name in spec.features.split("+")])
    if spec.resize:
        return (
            lanczos(rows.shape[0], spec.resize[0]) @ rows @ lanczos(rows.shape[1], spec.resize[1]).T
        )
    return rows
