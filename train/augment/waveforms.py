"""From a draw's chunks to a batch of waveforms, on the training device."""

import numpy as np
import torch
from torch import Tensor

from train.augment.distance import Propagation
from train.augment.mixing import BatchPlan, Mixing
from train.data.audio_cache import FULL_SCALE

LEVEL_FRAME_SIZE = 2048
QUIETEST = 1e-5 * FULL_SCALE


def mix(
    draw: BatchPlan,
    config: Mixing,
    propagation: Propagation,
    device: torch.device,
    rng: np.random.Generator,
) -> Tensor:
    """(batch, samples)"""
    chunks = torch.from_numpy(draw.chunks).to(device).float()
    count, size = len(draw.sizes), chunks.shape[1]
    draw.elements.rebuild(chunks)
    gains = torch.tensor(draw.gains, dtype=torch.float32, device=device)
    if config.levelling == "loudest":
        frames = chunks.unfold(1, LEVEL_FRAME_SIZE, LEVEL_FRAME_SIZE)
        gains /= (
            torch.linalg.vector_norm(frames, dim=2).amax(dim=1) / LEVEL_FRAME_SIZE**0.5 + QUIETEST
        )
    else:
        gains /= FULL_SCALE
    # Birds and background are summed apart, so that distance acts on the birds alone.
    stems = torch.tensor(np.array(draw.rows) + count * np.array(draw.are_birds), device=device)
    summed = chunks.new_zeros(2 * count, size).index_add_(0, stems, chunks.mul_(gains[:, None]))
    waves = propagation(summed[count:], rng).add_(summed[:count])
    sizes, shifts = (
        torch.from_numpy(array).to(device)[:, None] for array in (draw.sizes, draw.shifts)
    )
    steps = torch.arange(size, device=device)
    if draw.shifts.any():
        waves = waves.gather(1, (steps + shifts) % sizes)
    return waves.mul_(steps < sizes)
