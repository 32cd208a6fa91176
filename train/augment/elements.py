"""Rebuilding a chunk from its sound elements, each moved, stretched or left out on its own."""

from dataclasses import dataclass, field

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from monitor.audio.samples import Floats
from monitor.common.config import Config
from train.augment.filtering import filtered

PIECE_SIZE = 8192  # a longer element is rebuilt from several pieces, so that all fit one batch
FADE_SIZE = 128
PIECE_STRIDE = 6144
MOST_ELEMENTS = 32  # the largest in a chunk


class Reconstruction(Config):
    """Rebuilding a chunk from its sound elements, such as single notes, without the noise between
    them.
    """

    probability: float = Field(default=0.0, ge=0, le=1)
    """The share of foreground birds that are rebuilt. It applies to the parts `original` and
    `low_quality`, at their own speed.
    """
    offset_s: float = Field(default=0.05, ge=0)
    """Each element is moved earlier or later by up to this many seconds."""
    stretch: float = Field(default=0.03, ge=0, le=0.25)
    """Each element is played faster or slower by up to this share, which changes its pitch too."""
    dropout: float = Field(default=0.1, ge=0, lt=1)
    """The chance that an element is left out. The largest is always kept."""


@dataclass
class Elements:
    """Pieces as (layer, first sample, samples, destination, stretch, lowest, highest frequency)."""

    pieces: list[tuple[float, ...]] = field(default_factory=list)

    def add(
        self,
        layer: int,
        boxes: Floats,
        start: int,
        size: int,
        length: int,
        config: Reconstruction,
        rate_hz: int,
        rng: np.random.Generator,
    ) -> None:
        """Plan a chunk of `size` that was read from `start` of a recording of `length`."""
        begins = (boxes[:, 0] - start) % length
        spans = np.minimum(boxes[:, 1] - boxes[:, 0], size - begins)
        areas = np.where(spans > 2 * FADE_SIZE, spans * (boxes[:, 3] - boxes[:, 2]), 0)
        for rank, at in enumerate(
            np.argsort(-areas)[: min(MOST_ELEMENTS, np.count_nonzero(areas))]
        ):
            if rank and rng.random() < config.dropout:
                continue
            stretch = 1 + rng.uniform(-1, 1) * config.stretch
            to = begins[at] + rng.uniform(-1, 1) * config.offset_s * rate_hz
            for part in range(0, int(spans[at]) - FADE_SIZE, PIECE_STRIDE):
                count = min(
                    spans[at] - part, PIECE_STRIDE + FADE_SIZE
                )  # fades overlap and sum to one
                self.pieces.append(
                    (layer, begins[at] + part, count, to + part * stretch, stretch, *boxes[at, 2:])
                )

    def rebuild(self, chunks: Tensor) -> None:
        """Replace the planned rows of (layers, samples) in place."""
        if not self.pieces:
            return
        layer, begin, count, to, stretch, low, high = torch.tensor(
            self.pieces, dtype=torch.float32, device=chunks.device
        ).T[:, :, None]
        size, flat, base = chunks.shape[1], chunks.view(-1), layer.long() * chunks.shape[1]
        steps = torch.arange(PIECE_SIZE, device=chunks.device)
        source = steps / stretch
        left = (begin.long() + source.long()).clamp(max=size - 2)
        pieces = torch.lerp(flat[base + left], flat[base + left + 1], source.frac())
        pieces *= (torch.minimum(source, count - source) / FADE_SIZE).clamp(0, 1)
        frequency = torch.linspace(0, 1, PIECE_SIZE // 2 + 1, device=chunks.device) * stretch
        pieces = filtered(pieces, ((frequency >= low) & (frequency <= high)).float())
        target = to.long() + steps
        chunks.index_fill_(
            0, torch.tensor(list({int(piece[0]) for piece in self.pieces}), device=chunks.device), 0
        )
        flat.index_add_(
            0,
            (base + target.clamp(0, size - 1)).ravel(),
            (pieces * ((target >= 0) & (target < size))).ravel(),
        )
