"""From a batch plan's chunks to a batch of waveforms, on the training device."""

import numpy as np
import torch
from torch import Tensor

from train.augment.batch_plan import BatchPlan
from train.augment.distance import Propagation
from train.augment.mixing_options import Mixing
from train.data.audio_cache import FULL_SCALE

LEVEL_FRAME_SIZE = 2048
QUIETEST = 1e-5 * FULL_SCALE  # keeps the gain of a silent chunk finite


def _loudest_rms(chunks: Tensor) -> Tensor:
    """(chunks, samples) -> (chunks,): the level of each one's loudest frame."""
    frames = chunks.unfold(1, LEVEL_FRAME_SIZE, LEVEL_FRAME_SIZE)
    norms: Tensor = torch.linalg.vector_norm(frames, dim=2)
    return norms.amax(dim=1) / float(LEVEL_FRAME_SIZE**0.5)


def random_gain(chunks: Tensor, plan: BatchPlan, config: Mixing) -> None:
    """Bring each chunk to the level that was chosen for it, in place."""
    gains = torch.tensor(plan.gains, dtype=torch.float32, device=chunks.device)
    if config.levelling == "loudest":
        gains /= _loudest_rms(chunks) + QUIETEST
    else:
        gains /= FULL_SCALE
    chunks.mul_(gains[:, None])


def sum_chunks(chunks: Tensor, plan: BatchPlan) -> tuple[Tensor, Tensor]:
    """Each example's birds, and apart from them its background: both (batch, samples)."""
    count = len(plan.sizes)
    rows = np.array(plan.rows)
    destinations = torch.tensor(np.where(plan.are_birds, rows + count, rows), device=chunks.device)
    summed = chunks.new_zeros(2 * count, chunks.shape[1])
    summed.index_add_(0, destinations, chunks)
    return summed[count:], summed[:count]


def cyclic_shift(waves: Tensor, plan: BatchPlan, sizes: Tensor) -> Tensor:
    """Rotate the first `sizes` (batch, 1) samples of each wave by its planned shift."""
    if not plan.shifts.any():
        return waves
    shifts = torch.from_numpy(plan.shifts).to(waves.device)[:, None]
    steps = torch.arange(waves.shape[1], device=waves.device)
    return waves.gather(1, (steps + shifts) % sizes)


def silence_padding(waves: Tensor, sizes: Tensor) -> Tensor:
    """Zero all but the first `sizes` (batch, 1) samples of each wave, in place."""
    steps = torch.arange(waves.shape[1], device=waves.device)
    return waves.masked_fill_(steps >= sizes, 0)


def mix(
    plan: BatchPlan,
    config: Mixing,
    propagation: Propagation,
    device: torch.device,
    rng: np.random.Generator,
) -> Tensor:
    """(batch, samples)"""
    chunks = torch.from_numpy(plan.chunks).to(device).float()
    plan.elements.rebuild(chunks)
    random_gain(chunks, plan, config)
    birds, background = sum_chunks(chunks, plan)
    waves = propagation(birds, rng).add_(background)
    sizes = torch.from_numpy(plan.sizes).to(device)[:, None]
    waves = cyclic_shift(waves, plan, sizes)
    return silence_padding(waves, sizes)
