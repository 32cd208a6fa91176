"""Reconstruction: rebuilding a chunk from its sound elements, each moved, stretched or left out."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from monitor.audio.samples import Floats
from monitor.common.config import Config
from train.augment.filtering import filtered

PIECE_SIZE = 8192  # a longer element is rebuilt from several pieces, so that all fit one batch
PIECE_STRIDE = 6144
FADE_SIZE = 128  # by which pieces overlap, so that their fades sum to one
MOST_ELEMENTS = 32  # in a chunk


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


class Box(NamedTuple):
    """Where a sound element lies in a chunk. Frequencies are shares of the Nyquist frequency."""

    start: float
    size: float
    low: float
    high: float


def boxes_in_chunk(elements: Floats, start: int, size: int, recording_size: int) -> list[Box]:
    """The largest elements in a chunk of `size` that was read from `start`, the largest first.

    `elements` is (elements, 4), as `segmentation.elements` gives them for the whole recording.
    """
    firsts, lasts, lows, highs = elements.T
    starts = (firsts - start) % recording_size
    sizes = np.minimum(lasts - firsts, size - starts)
    areas = np.where(sizes > 2 * FADE_SIZE, sizes * (highs - lows), 0)
    count = min(MOST_ELEMENTS, np.count_nonzero(areas))
    largest = np.argsort(-areas)[:count]
    return [Box(starts[at], sizes[at], lows[at], highs[at]) for at in largest]


@dataclass
class Elements:
    """The pieces from which some of a batch's chunks are rebuilt.

    A piece is (chunk, first sample, samples, destination, stretch, lowest and highest frequency).
    """

    pieces: list[tuple[float, ...]] = field(default_factory=list)

    def add(
        self,
        chunk: int,
        boxes: list[Box],
        config: Reconstruction,
        rate_hz: int,
        rng: np.random.Generator,
    ) -> None:
        """Choose where each element of a chunk goes. The first is never left out."""
        for number, box in enumerate(boxes):
            if number > 0 and rng.random() < config.dropout:
                continue
            stretch = 1 + rng.uniform(-1, 1) * config.stretch
            moved_start = box.start + rng.uniform(-1, 1) * config.offset_s * rate_hz
            for done in range(0, int(box.size) - FADE_SIZE, PIECE_STRIDE):
                size = min(box.size - done, PIECE_STRIDE + FADE_SIZE)
                destination = moved_start + done * stretch
                self.pieces.append(
                    (chunk, box.start + done, size, destination, stretch, box.low, box.high)
                )

    def rebuild(self, chunks: Tensor) -> None:
        """Replace the planned rows of (chunks, samples) in place."""
        if not self.pieces:
            return
        device = chunks.device
        chunk_size = chunks.shape[1]
        samples = chunks.view(-1)
        table = torch.tensor(self.pieces, dtype=torch.float32, device=device)
        chunk, start, size, destination, stretch, low, high = table.T[:, :, None]
        chunk_start = chunk.long() * chunk_size
        steps = torch.arange(PIECE_SIZE, device=device)

        # Cut the pieces out, stretched by linear interpolation, and fade their ends.
        position = steps / stretch
        left = chunk_start + (start.long() + position.long()).clamp(max=chunk_size - 2)
        pieces = torch.lerp(samples[left], samples[left + 1], position.frac())
        pieces *= (torch.minimum(position, size - position) / FADE_SIZE).clamp(0, 1)

        # Keep only each element's own frequencies.
        frequency = torch.linspace(0, 1, PIECE_SIZE // 2 + 1, device=device) * stretch
        pass_band = (frequency >= low) & (frequency <= high)
        pieces = filtered(pieces, pass_band.float())

        # Silence the chunks, and add the pieces at their destinations.
        rebuilt = list({int(piece[0]) for piece in self.pieces})
        chunks.index_fill_(0, torch.tensor(rebuilt, device=device), 0)
        target = destination.long() + steps
        pieces = pieces.masked_fill_((target < 0) | (target >= chunk_size), 0)
        target = chunk_start + target.clamp(0, chunk_size - 1)
        samples.index_add_(0, target.ravel(), pieces.ravel())
