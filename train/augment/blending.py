"""Adavanne's mixing of features: blocks mixing, and test mixing with a site's own audio."""

from typing import NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from monitor.common.config import Config
from monitor.models.frontend import DB_PER_UNIT, PEAKS, FrontEnd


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
    site_adds: bool = False
    """Whether the examples of `site` come on top of the others, so that birds grow more frequent.
    With `site: 0.5` they are doubled.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.site_adds and self.site == 1:
            raise ValueError("with `site_adds`, `site` must be below 1")
        return self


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


def _lowered(spectrograms: Tensor, by_db: Tensor, spec: FrontEnd) -> Tensor:
    """(batch, rows, frames), as if each were `by_db` (batch,) quieter."""
    by_db = by_db[:, None, None]
    band_rows = spectrograms.shape[1] - (2 * PEAKS if "peaks" in spec.features else 0)
    bands, frequencies, magnitudes = spectrograms.tensor_split([band_rows, band_rows + PEAKS], 1)
    return torch.cat([bands - by_db / DB_PER_UNIT, frequencies, magnitudes / 10 ** (by_db / 20)], 1)


def blend(first: Tensor, second: Tensor, spec: FrontEnd, louder_db: Tensor | None = None) -> Tensor:
    """(batch, rows, frames): the greater energy in each band, and the strongest peaks of both.

    Each is scaled to its own peak, so `louder_db` (batch,) says how much louder the second was.
    """
    if louder_db is not None:
        first = _lowered(first, louder_db.relu(), spec)
        second = _lowered(second, (-louder_db).relu(), spec)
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


def blocks_mixing(
    spectrograms: Tensor,
    targets: Tensor,
    pairs: Pairs,
    spec: FrontEnd,
    levels_db: Tensor | None = None,
) -> None:
    """Blend examples with their partners, whose labels they take on too, in place."""
    rows, partners = pairs
    if rows:
        louder_db = None if levels_db is None else levels_db[partners] - levels_db[rows]
        spectrograms[rows] = blend(spectrograms[rows], spectrograms[partners], spec, louder_db)
        targets[rows] = torch.maximum(targets[rows], targets[partners])
