"""Augmentation of a batch of pictures.

Every change of geometry, and the resizing itself, is one matrix a picture for each axis.
"""

from functools import cache
from typing import Literal, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from monitor.common.config import Config
from monitor.evaluation.ranking import Doubles
from monitor.models.frontend import DB_PER_UNIT, FrontEnd

Filter = Literal["lanczos", "nearest", "box", "bilinear", "hamming", "bicubic"]
FILTERS: tuple[Filter, ...] = get_args(Filter)
REACH, STEPS = 3, 256  # of the table of kernels: its extent in pixels, and entries a pixel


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


@cache
def _kernels(device: torch.device) -> Tensor:
    """(filters * entries,): each filter's weight by distance."""
    x = np.arange(REACH * STEPS + 1) / STEPS
    box = (x < 0.5) + 1e-3 * (x == 0.5)
    cubic = np.where(
        x < 1, (1.5 * x - 2.5) * x * x + 1, (((-0.5 * x + 2.5) * x - 4) * x + 2) * (x < 2)
    )
    hamming = np.sinc(x) * (0.54 + 0.46 * np.cos(np.pi * x)) * (x < 1)
    table = [np.sinc(x) * np.sinc(x / 3) * (x < 3), box, box, np.maximum(1 - x, 0), hamming, cubic]
    return torch.tensor(np.concatenate(table), dtype=torch.float32, device=device)


def _resampler(
    edges: Doubles, old: int, filters: NDArray[np.int64], device: torch.device
) -> Tensor:
    """(batch, new + 1) of the new pixels' edges among the old -> (batch, new, old)"""
    centres = np.abs(edges[:, 1:] + edges[:, :-1]) / 2
    centres = np.clip(
        np.minimum(centres, 2 * old - centres), 0.01, old - 0.01
    )  # mirrored at the ends
    widths = np.where(
        filters[:, None] == FILTERS.index("nearest"), 1, np.maximum(np.diff(edges), 1)
    )
    centre, scale = (
        torch.tensor(a, dtype=torch.float32, device=device)[:, :, None]
        for a in (centres, STEPS / widths)
    )
    distance = (torch.arange(old, device=device) + 0.5 - centre).abs_().mul_(scale)
    first = torch.from_numpy(filters * (REACH * STEPS + 1)).to(device)[:, None, None]
    weights = _kernels(device).take(distance.round_().clamp_(max=REACH * STEPS).long().add_(first))
    return weights.div_(weights.sum(dim=2, keepdim=True))


def _edges(
    begins: Doubles, ends: Doubles, new: int, config: Piecewise, rng: np.random.Generator
) -> Doubles:
    """(batch, new + 1): spreads each range over `new` pixels, evenly or in pieces of different pace."""
    shares = np.linspace(0, 1, new + 1)
    edges: Doubles = begins[:, None] + shares * (ends - begins)[:, None]
    rows = np.flatnonzero(rng.random(len(edges)) < config.probability)
    if rows.size:
        shape = (rows.size, int(ends.max()) // config.piece[0] + 2)
        pieces = rng.integers(config.piece[0], config.piece[1] + 1, shape)
        pieces[:, 0] = 0
        knots = np.minimum(begins[rows, None] + pieces.cumsum(axis=1), ends[rows, None])
        paced = np.diff(knots, prepend=knots[:, :1]) * rng.uniform(*config.factor, shape)
        for row, stretched, own in zip(rows, paced.cumsum(axis=1), knots, strict=True):
            edges[row] = np.interp(shares * stretched[-1], stretched, own)
    return edges


def _pitched(edges: Doubles, factors: Doubles, spec: FrontEnd) -> Doubles:
    """Where on the scale each edge was before its frequency was multiplied."""
    ends = np.array([spec.low_hz, spec.high_hz])
    low, high = np.log1p(ends / spec.corner_hz) if spec.scale == "mel" else ends
    scaled = low + edges / spec.bands * (high - low)
    scaled = np.log1p(np.expm1(scaled) / factors) if spec.scale == "mel" else scaled / factors
    return np.asarray((scaled - low) / (high - low) * spec.bands)


def warp(
    spectrograms: Tensor, frames: Doubles, spec: FrontEnd, config: Warping, rng: np.random.Generator
) -> Tensor:
    """(batch, rows, columns), of which each picture's first `frames` count -> (batch, *spec.shape)"""
    (count, rows, columns), (height, width), device = (
        spectrograms.shape,
        spec.shape,
        spectrograms.device,
    )

    def around(centre: float, spread: float) -> Doubles:
        return centre + rng.uniform(-spread, spread, (count, 1))

    def tensor(values: Doubles) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)[:, :, None]

    filters = np.full(count, FILTERS.index(config.filter))
    filters += rng.integers(1, len(FILTERS), count) * (
        rng.random(count) < config.other_filter_probability
    )
    low, high = rng.integers(0, np.add(config.cut_bands, 1), (count, 2)).T.astype(float)
    bands = _edges(low, rows - high, height, config.band_pieces, rng)
    bands = _pitched(bands, around(1, config.pitch), spec) + around(0, config.shift * rows)
    times = _edges(np.zeros(count), frames, width, config.time_pieces, rng)
    times = (times - frames[:, None] / 2) * around(1, config.stretch) + frames[:, None] / 2
    if (
        not np.allclose(bands[:, [0, -1]], [0, rows])
        or height != rows
        or config.band_pieces.probability
    ):
        spectrograms = _resampler(bands, rows, filters % len(FILTERS), device) @ spectrograms
    if width != columns or config.stretch or config.time_pieces.probability:
        spectrograms = spectrograms @ _resampler(
            times, columns, filters % len(FILTERS), device
        ).transpose(1, 2)
    black = -spec.range_db / 2 / DB_PER_UNIT if spec.reference == "peak" else 0
    narrow = rng.random((count, 1)) < config.narrow_probability
    kept = np.arange(height) < np.where(narrow, rng.uniform(0.8, 1, (count, 1)), 1) * height
    places = np.linspace(0, 1, height) - rng.random((count, 1))
    kept &= np.abs(places) >= rng.uniform(0, config.mask / 2, (count, 1))
    spectrograms = (spectrograms - black) * tensor(kept * around(1, config.brightness)) + black
    if config.contrast:
        spectrograms = torch.lerp(
            spectrograms.mean(dim=(1, 2), keepdim=True),
            spectrograms,
            tensor(around(1, config.contrast)),
        )
    return spectrograms
