"""Resampling one axis of each spectrogram in a batch, with the filters that image libraries have."""

from functools import cache
from typing import Literal, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from monitor.evaluation.ranking import Doubles

Filter = Literal["lanczos", "nearest", "box", "bilinear", "hamming", "bicubic"]
FILTERS: tuple[Filter, ...] = get_args(Filter)
REACH = 3  # pixels, from which on every kernel is zero
STEPS_PER_PIXEL = 256
KERNEL_SIZE = REACH * STEPS_PER_PIXEL + 1


@cache
def _kernels(device: torch.device) -> Tensor:
    """(filters * KERNEL_SIZE,): each filter's weight by distance, in the order of FILTERS."""
    x = np.arange(KERNEL_SIZE) / STEPS_PER_PIXEL
    box = np.select([x < 0.5, x == 0.5], [1, 1e-3])  # so that a tie still has some weight
    cubic_centre = (1.5 * x - 2.5) * x * x + 1
    cubic_side = ((-0.5 * x + 2.5) * x - 4) * x + 2
    kernels = {
        "lanczos": np.where(x < 3, np.sinc(x) * np.sinc(x / 3), 0),
        "nearest": box,
        "box": box,
        "bilinear": np.maximum(1 - x, 0),
        "hamming": np.where(x < 1, np.sinc(x) * (0.54 + 0.46 * np.cos(np.pi * x)), 0),
        "bicubic": np.select([x < 1, x < 2], [cubic_centre, cubic_side]),
    }
    table = np.concatenate([kernels[name] for name in FILTERS])
    return torch.tensor(table, dtype=torch.float32, device=device)


def broadcastable(values: Doubles, device: torch.device) -> Tensor:
    """(batch, n) -> (batch, n, 1) on the device."""
    return torch.tensor(values, dtype=torch.float32, device=device)[:, :, None]


def resampling_matrices(
    edges: Doubles, old_size: int, filters: NDArray[np.int64], device: torch.device
) -> Tensor:
    """(batch, new size, old size), whose rows each sum to one.

    `edges` is (batch, new size + 1): where the new pixels' edges lie among the old pixels. Beyond
    its ends the axis is mirrored. `filters` is (batch,) of places in FILTERS.
    """
    centres = np.abs(edges[:, 1:] + edges[:, :-1]) / 2
    centres = np.minimum(centres, 2 * old_size - centres)
    centres = np.clip(centres, 0.01, old_size - 0.01)

    # When an axis shrinks, every filter but `nearest` widens, against aliasing.
    is_nearest = filters[:, None] == FILTERS.index("nearest")
    widths = np.where(is_nearest, 1, np.maximum(np.diff(edges), 1))

    new_centres = broadcastable(centres, device)
    steps_per_pixel = broadcastable(STEPS_PER_PIXEL / widths, device)
    old_centres = torch.arange(old_size, device=device) + 0.5
    distances = (old_centres - new_centres).abs_().mul_(steps_per_pixel)
    entries = distances.round_().clamp_(max=KERNEL_SIZE - 1).long()
    kernel_starts = torch.from_numpy(filters * KERNEL_SIZE).to(device)[:, None, None]
    weights = _kernels(device).take(entries.add_(kernel_starts))
    return weights.div_(weights.sum(dim=2, keepdim=True))
