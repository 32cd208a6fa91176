"""Augmentations of a batch of spectrograms.

Those that change the geometry only move edges: (batch, new size + 1) arrays that say where each new
pixel begins and ends among the old ones. Each axis is then resampled once, which also resizes it.
Those that change the levels of bands are likewise gathered into one multiplication.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from monitor.common.config import Config
from monitor.evaluation.ranking import Bools, Doubles
from monitor.models.frontend import DB_PER_UNIT, FrontEnd
from train.augment.interpolation import FILTERS, Filter, broadcastable, resampling_matrices

NARROWEST_SHARE = 0.8  # of the bands, that band limiting keeps


class Piecewise(Config):
    """Cutting one axis of a spectrogram into pieces, and stretching each by a factor of its own."""

    probability: float = Field(default=0.0, ge=0, le=1)
    """The share of examples that are stretched piecewise."""
    factor: tuple[float, float] = (0.9, 1.1)
    """The range of each piece's stretch. The whole is then resized to fit."""
    piece: tuple[int, int] = (10, 100)
    """The range of a piece's size, in frames or bands."""


class Warping(Config):
    """Augmentations of an example's spectrogram."""

    filter: Filter = "lanczos"
    """The interpolation filter with which a spectrogram is stretched and resized."""
    other_filter_probability: float = Field(default=0.0, ge=0, le=1)
    """The share of examples that use one of the other filters, chosen at random."""
    cut_bands: tuple[int, int] = (0, 0)
    """Up to this many bands are cut from the bottom and from the top. The rest are resized to fit.
    """
    time_pieces: Piecewise = Piecewise()
    """Piecewise time stretch."""
    band_pieces: Piecewise = Piecewise()
    """Piecewise frequency stretch."""
    pitch: float = Field(default=0.0, ge=0, lt=1)
    """Pitch shift: all frequencies are multiplied by a factor that is within this much of 1."""
    shift: float = Field(default=0.0, ge=0)
    """Frequency shift: all bands move up or down by up to this share of the height."""
    stretch: float = Field(default=0.0, ge=0, lt=1)
    """Time stretch: the whole example is made longer or shorter by up to this share."""
    mask: float = Field(default=0.0, ge=0, lt=1)
    """Frequency mask: one run of bands is hidden, up to this share of the height."""
    brightness: float = Field(default=0.0, ge=0)
    """Brightness jitter: the levels above the floor are multiplied by a factor that is within this
    much of 1.
    """
    contrast: float = Field(default=0.0, ge=0)
    """Contrast jitter: the differences from the mean level are multiplied by a factor that is
    within this much of 1.
    """
    narrow_probability: float = Field(default=0.0, ge=0, le=1)
    """Band limiting: the share of examples that lose up to the top fifth of their bands, as audio
    at a low sample rate does.
    """


def _around(centre: float, spread: float, count: int, rng: np.random.Generator) -> Doubles:
    """(count, 1) of uniform values within `spread` of `centre`."""
    return centre + rng.uniform(-spread, spread, (count, 1))


def random_filters(count: int, config: Warping, rng: np.random.Generator) -> NDArray[np.int64]:
    """(count,) of places in FILTERS: each example's interpolation filter."""
    usual = FILTERS.index(config.filter)
    others = (usual + rng.integers(1, len(FILTERS), count)) % len(FILTERS)
    uses_other = rng.random(count) < config.other_filter_probability
    return np.where(uses_other, others, usual)


def cut_bands(
    count: int, rows: int, most: tuple[int, int], rng: np.random.Generator
) -> tuple[Doubles, Doubles]:
    """Where each example's rows begin and end, once some are cut from the bottom and the top."""
    cuts = rng.integers(0, np.add(most, 1), (count, 2)).astype(float)
    return cuts[:, 0], rows - cuts[:, 1]


def piecewise_stretch(
    begins: Doubles, ends: Doubles, new_size: int, config: Piecewise, rng: np.random.Generator
) -> Doubles:
    """Edges that spread each range over `new_size` pixels: evenly, or for some, piece by piece."""
    shares = np.linspace(0, 1, new_size + 1)
    edges: Doubles = begins[:, None] + shares * (ends - begins)[:, None]
    chosen = np.flatnonzero(rng.random(len(edges)) < config.probability)
    if not chosen.size:
        return edges
    smallest, largest = config.piece
    shape = (chosen.size, int(ends.max()) // smallest + 2)  # enough pieces to cover any range
    piece_sizes = rng.integers(smallest, largest + 1, shape)
    piece_sizes[:, 0] = 0
    borders = np.minimum(begins[chosen, None] + piece_sizes.cumsum(axis=1), ends[chosen, None])
    factors = rng.uniform(*config.factor, shape)
    stretched_sizes = np.diff(borders, prepend=borders[:, :1]) * factors
    stretched_borders = stretched_sizes.cumsum(axis=1)
    for example, stretched, original in zip(chosen, stretched_borders, borders, strict=True):
        edges[example] = np.interp(shares * stretched[-1], stretched, original)
    return edges


def pitch_shift(edges: Doubles, spec: FrontEnd, spread: float, rng: np.random.Generator) -> Doubles:
    """Edges of bands with which all frequencies are multiplied by a random factor."""
    factors = _around(1, spread, len(edges), rng)
    limits = np.array([spec.low_hz, spec.high_hz])
    if spec.scale == "mel":
        limits = np.log1p(limits / spec.corner_hz)
    low, high = limits
    on_scale = low + edges / spec.bands * (high - low)
    shifted = np.log1p(np.expm1(on_scale) / factors) if spec.scale == "mel" else on_scale / factors
    return np.asarray((shifted - low) / (high - low) * spec.bands)


def frequency_shift(edges: Doubles, most_rows: float, rng: np.random.Generator) -> Doubles:
    """Edges of bands that are all moved up or down by the same distance."""
    return edges + _around(0, most_rows, len(edges), rng)


def time_stretch(
    edges: Doubles, frames: Doubles, spread: float, rng: np.random.Generator
) -> Doubles:
    """Edges of frames that are stretched about each example's middle."""
    middles = frames[:, None] / 2
    return (edges - middles) * _around(1, spread, len(edges), rng) + middles


def band_limiting(count: int, height: int, probability: float, rng: np.random.Generator) -> Bools:
    """(count, height): the bands that are kept, when some examples lose their highest."""
    is_limited = rng.random((count, 1)) < probability
    kept_shares = np.where(is_limited, rng.uniform(NARROWEST_SHARE, 1, (count, 1)), 1)
    return np.arange(height) < kept_shares * height


def frequency_mask(count: int, height: int, most_share: float, rng: np.random.Generator) -> Bools:
    """(count, height): the bands that are kept, when each example has one run of them hidden."""
    centres = rng.random((count, 1))
    half_widths = rng.uniform(0, most_share / 2, (count, 1))
    return np.asarray(np.abs(np.linspace(0, 1, height) - centres) >= half_widths)


def brightness_jitter(
    spectrograms: Tensor, kept: Bools, spec: FrontEnd, spread: float, rng: np.random.Generator
) -> Tensor:
    """Scale each example's levels above the floor. Bands that are not `kept` fall to the floor."""
    floor = -spec.range_db / 2 / DB_PER_UNIT if spec.reference == "peak" else 0
    gains = np.where(kept, _around(1, spread, len(kept), rng), 0)
    return (spectrograms - floor) * broadcastable(gains, spectrograms.device) + floor


def contrast_jitter(spectrograms: Tensor, spread: float, rng: np.random.Generator) -> Tensor:
    """Scale each example's differences from its mean level."""
    if not spread:
        return spectrograms
    means = spectrograms.mean(dim=(1, 2), keepdim=True)
    factors = _around(1, spread, len(spectrograms), rng)
    return torch.lerp(means, spectrograms, broadcastable(factors, spectrograms.device))


def warp(
    spectrograms: Tensor, frames: Doubles, spec: FrontEnd, config: Warping, rng: np.random.Generator
) -> Tensor:
    """(batch, rows, columns) -> (batch, *spec.shape). Only each one's first `frames` are used."""
    count, rows, columns = spectrograms.shape
    height, width = spec.shape
    device = spectrograms.device
    filters = random_filters(count, config, rng)

    bottoms, tops = cut_bands(count, rows, config.cut_bands, rng)
    band_edges = piecewise_stretch(bottoms, tops, height, config.band_pieces, rng)
    band_edges = pitch_shift(band_edges, spec, config.pitch, rng)
    band_edges = frequency_shift(band_edges, config.shift * rows, rng)
    ends_moved = not np.allclose(band_edges[:, [0, -1]], [0, rows])
    if height != rows or ends_moved or config.band_pieces.probability:
        spectrograms = resampling_matrices(band_edges, rows, filters, device) @ spectrograms

    frame_edges = piecewise_stretch(np.zeros(count), frames, width, config.time_pieces, rng)
    frame_edges = time_stretch(frame_edges, frames, config.stretch, rng)
    if width != columns or config.stretch or config.time_pieces.probability:
        spectrograms = spectrograms @ resampling_matrices(frame_edges, columns, filters, device).mT

    kept = band_limiting(count, height, config.narrow_probability, rng)
    kept &= frequency_mask(count, height, config.mask, rng)
    spectrograms = brightness_jitter(spectrograms, kept, spec, config.brightness, rng)
    return contrast_jitter(spectrograms, config.contrast, rng)
