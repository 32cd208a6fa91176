"""The front end: a window of audio becomes the spectrogram that a network reads.

`FrontEnd` is the only specification. `train.models.frontend` follows it with torch, and a test holds
the two equal. The functions here take any leading axes, and arrays of `xp`: NumPy or CuPy.
"""

import math
from collections.abc import Callable, Hashable
from functools import cache, singledispatch
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from monitor.audio.samples import Floats
from monitor.common.config import Config

SILENT_POWER = 1e-20
DB_PER_UNIT = 20.0
BLOCK_BANDS = 20  # a block of the filterbank is multiplied by only the bins that it covers
PEAKS = 3  # dominant frequencies a frame
PEAK_RANGE_HZ = (500.0, 8000.0)
PEAK_FLOOR = 0.1  # of the frame's greatest magnitude


class FrontEnd(Config):
    """A spectrogram that does not depend on the level of its input, or the bare waveform."""

    features: Literal["bands", "peaks", "bands+peaks", "waveform"] = "bands"
    """What the network reads: `bands` (a log spectrogram), `peaks` (the three dominant frequencies
    of each frame, and their magnitudes), or both. Only imported models read the `waveform`.
    """
    rate_hz: int = Field(default=24_000, gt=0)
    """The sample rate to which audio is resampled."""
    window_s: float = Field(default=5.0, gt=0)
    """The seconds of audio that the network reads at once."""
    high_pass_hz: float = Field(default=0.0, ge=0)
    """The corner frequency of a high-pass filter on the waveform. At 0 there is none."""
    taper: Literal["hann", "hamming"] = "hann"
    """The window function of the short-time Fourier transform."""
    fft_size: int = Field(default=1024, gt=0, multiple_of=2)
    """The number of samples in a frame of the short-time Fourier transform."""
    hop_size: int = Field(default=512, gt=0)
    """The number of samples from one frame to the next."""
    bands: int = Field(default=128, gt=0)
    """The number of frequency bands."""
    low_hz: float = Field(default=160.0, ge=0)
    """The lower edge of the lowest band."""
    high_hz: float = Field(default=10_300.0, gt=0)
    """The upper edge of the highest band. It can be at most half of `rate_hz`."""
    scale: Literal["mel", "linear"] = "mel"
    """How the bands are spaced in frequency."""
    corner_hz: float = Field(default=700.0, gt=0)
    """The frequency around which the mel scale turns from linear to logarithmic."""
    range_db: float = Field(default=80.0, gt=0)
    """The dynamic range: how many decibels below the window's peak are kept."""
    reference: Literal["peak", "background"] = "peak"
    """What levels are measured from: the window's `peak`, or the `background`, which is each band's
    own median.
    """
    resize: tuple[int, int] | None = None
    """The height and width to which the spectrogram is resized, with a Lanczos filter. By default
    it keeps its size.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.features != "waveform" and not self.low_hz < self.high_hz <= self.rate_hz / 2:
            raise ValueError("low_hz < high_hz <= rate_hz / 2 must hold")
        return self

    @property
    def window_size(self) -> int:
        return round(self.window_s * self.rate_hz)

    @property
    def wave_key(self) -> Hashable:
        """Equal for front ends that read the same samples."""
        return self.rate_hz, self.window_size, self.high_pass_hz, self.features == "waveform"

    @property
    def power_key(self) -> Hashable:
        """Equal for front ends that take the same STFT."""
        return self.wave_key, self.fft_size, self.hop_size, self.taper

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one window as the network takes it: (rows, frames), or (samples,)."""
        if self.features == "waveform":
            return (self.window_size,)
        sizes = {"bands": self.bands, "peaks": 2 * PEAKS}
        rows = sum(sizes[name] for name in self.features.split("+"))
        return self.resize or (rows, self.window_size // self.hop_size + 1)


@cache
def window_function(spec: FrontEnd) -> Floats:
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
    rising = -distance_hz / widths_hz[:-1]
    falling = distance_hz / widths_hz[1:]
    weights = np.maximum(0, 1 - np.maximum(rising, falling))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@cache
def lanczos(old: int, new: int) -> Floats:
    """(new, old): resizes one axis."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new
    distance = (np.arange(old) + 0.5 - centres) / max(old / new, 1)
    weights = np.where(np.abs(distance) < 3, np.sinc(distance) * np.sinc(distance / 3), 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def peak_bins(spec: FrontEnd) -> slice:
    """The bins searched for dominant frequencies, with a neighbour on either side."""
    low, high = (round(hz * spec.fft_size / spec.rate_hz) for hz in PEAK_RANGE_HZ)
    return slice(low - 1, high + 2)


@cache
def constant(xp: Any, make: Callable[..., NDArray[Any]], *arguments: Hashable) -> Any:
    """An array that is made once, and kept where `xp` computes."""
    return xp.asarray(make(*arguments))


@cache
def _blocks(spec: FrontEnd, xp: Any) -> list[tuple[slice, Floats]]:
    """The filterbank without most of its zeros: some bins, and their weights (bands, bins)."""
    blocks = []
    for block in np.array_split(filterbank(spec), math.ceil(spec.bands / BLOCK_BANDS)):
        used = np.flatnonzero(block.any(axis=0))
        bins = slice(used[0], used[-1] + 1)
        blocks.append((bins, xp.asarray(block[:, bins].copy())))
    return blocks


def power_spectrum(wave: Floats, spec: FrontEnd, xp: Any = np) -> Floats:
    """(..., samples) -> (..., frames, bins), with frames centred on multiples of the hop."""
    half = spec.fft_size // 2
    whole = xp.zeros((*wave.shape[:-1], wave.shape[-1] + 2 * half), np.float32)
    # With the default `norm`, NumPy computes in double precision and takes eight times as long.
    xp.multiply(wave, np.float32(spec.fft_size), out=whole[..., half:-half])
    shape = (*wave.shape[:-1], wave.shape[-1] // spec.hop_size + 1, spec.fft_size)
    strides = (*whole.strides[:-1], spec.hop_size * whole.itemsize, whole.itemsize)
    frames = xp.lib.stride_tricks.as_strided(whole, shape, strides)
    windowed = frames * constant(xp, window_function, spec)
    power: Floats = xp.abs(xp.fft.rfft(windowed, norm="forward"))
    power *= power
    return power


def _over_peak(power: Floats, xp: Any) -> Any:
    """Relative to the greatest value in each window."""
    peak = power.max(axis=-1, keepdims=True).max(axis=-2, keepdims=True)
    return power / xp.maximum(peak, SILENT_POWER)


@singledispatch
def order_statistic(values: Any, ranks: Any) -> Any:
    """(..., n) and (..., 1) -> (..., 1): the value of that rank in each row, 0 being the least."""
    return np.take_along_axis(np.sort(values, axis=-1), ranks, -1)


def _bands(power: Floats, spec: FrontEnd, xp: Any) -> Any:
    """(..., bands, frames): the level in each band, in units of `DB_PER_UNIT`."""
    energy = xp.concatenate(
        [weights @ power[..., bins].swapaxes(-1, -2) for bins, weights in _blocks(spec, xp)],
        axis=-2,
    )
    level = xp.log(xp.maximum(_over_peak(energy, xp), 10 ** (-spec.range_db / 10)))
    level *= 10 / math.log(10) / DB_PER_UNIT
    if spec.reference == "peak":
        return level + spec.range_db / 2 / DB_PER_UNIT
    # Padding is digital silence and says nothing about the background, so it is sorted last.
    heard = energy.max(axis=-2, keepdims=True) > SILENT_POWER
    middle = xp.maximum(heard.sum(axis=-1, keepdims=True) - 1, 0) // 2
    background = order_statistic(xp.where(heard, level, np.float32(0)), middle)
    return xp.maximum(level - background, 0)


def _peaks(power: Floats, spec: FrontEnd, xp: Any) -> Any:
    """(..., 2 * PEAKS, frames): frequencies, then magnitudes, of the strongest interpolated peaks."""
    bins = peak_bins(spec)
    magnitude = xp.sqrt(_over_peak(power[..., bins], xp))
    below, centre, above = magnitude[..., :-2], magnitude[..., 1:-1], magnitude[..., 2:]
    floor = PEAK_FLOOR * magnitude.max(axis=-1, keepdims=True)
    is_peak = (centre > below) & (centre >= above) & (centre > floor)
    shift = (above - below) / xp.maximum(2 * (2 * centre - below - above), 1e-12)
    height = xp.where(is_peak, centre + (above - below) * shift / 4, np.float32(0))
    strongest = xp.argsort(-height, axis=-1)[..., :PEAKS]
    height = xp.take_along_axis(height, strongest, -1)
    place = (bins.start + 1 + strongest + xp.take_along_axis(shift, strongest, -1)) / bins.stop
    place = xp.where(height > 0, place, 0).astype(np.float32)
    rows = xp.concatenate([place, height], axis=-1)
    return rows.swapaxes(-1, -2)


def spectrogram(power: Floats, spec: FrontEnd, xp: Any = np) -> Floats:
    """(..., frames, bins) -> (..., rows, frames)"""
    makers = {"bands": _bands, "peaks": _peaks}
    parts = [makers[name](power, spec, xp) for name in spec.features.split("+")]
    rows: Floats = xp.concatenate(parts, axis=-2) if parts[1:] else parts[0]
    if spec.resize:
        down, across = (
            constant(xp, lanczos, *sizes)
            for sizes in zip(rows.shape[-2:], spec.resize, strict=True)
        )
        rows = down @ rows @ across.T
    return rows
