"""Adavanne's mixing of features: blocks mixing, and test mixing with a site's own audio."""

from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from monitor.common.config import Config
from monitor.models.frontend import PEAKS, FrontEnd


class Blending(Config):
    """Blending an example's spectrogram with another one, which keeps the greater energy in each
    band.
    """

    blocks: float = Field(default=0.0, ge=0, le=1)
    """Blocks mixing: the share of examples that are blended with another example of the batch, and
    take on its labels too.
    """
    site: float = Field(default=0.0, ge=0, le=1)
    """Test mixing: the share of examples with a bird that are blended with audio from `--site`."""
    site_quiet: float = Field(default=0.0, ge=0, le=1)
    """The share of examples without a bird that are blended with the quiet parts of the audio from
    `--site`.
    """


class Pairs(NamedTuple):
    """Examples of a batch, and the example that each is blended with."""

    rows: list[int]
    partners: list[int]


def _strongest_peaks(first: Tensor, second: Tensor) -> Tensor:
    """Each is (batch, 2 * PEAKS, frames): the peaks' frequencies, then their magnitudes."""
    both = torch.cat([torch.unflatten(peaks, 1, (2, PEAKS)) for peaks in (first, second)], dim=2)
    magnitudes = both[:, 1:]
    strongest = magnitudes.topk(PEAKS, dim=2).indices
    return both.gather(2, strongest.expand(-1, 2, -1, -1)).flatten(1, 2)


def blend(first: Tensor, second: Tensor, spec: FrontEnd) -> Tensor:
    """(batch, rows, frames): the greater energy in each band, and the strongest peaks of both."""
    if "peaks" not in spec.features:
        return torch.maximum(first, second)
    band_rows = first.shape[1] - 2 * PEAKS
    bands = torch.maximum(first[:, :band_rows], second[:, :band_rows])
    peaks = _strongest_peaks(first[:, band_rows:], second[:, band_rows:])
    return torch.cat([bands, peaks], dim=1)


def choose_pairs(count: int, share: float, rng: np.random.Generator) -> Pairs:
    """A random partner for about this share of a batch's examples."""
    rows = np.flatnonzero(rng.random(count) < share).tolist()
    partners = rng.integers(count, size=len(rows)).tolist()
    return Pairs(rows, partners)


def blocks_mixing(spectrograms: Tensor, targets: Tensor, pairs: Pairs, spec: FrontEnd) -> None:
    """Blend examples with their partners, whose labels they take on too, in place."""
    rows, partners = pairs
    if rows:
        spectrograms[rows] = blend(spectrograms[rows], spectrograms[partners], spec)
        targets[rows] = torch.maximum(targets[rows], targets[partners])
