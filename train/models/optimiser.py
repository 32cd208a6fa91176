"""The optimiser, and the schedule of its learning rate."""

import math
from collections.abc import Sequence

import torch
from torch import nn

from train.models.optimiser_options import Optimiser

MOMENTUM = 0.9


def build_optimiser(config: Optimiser, network: nn.Module) -> torch.optim.Optimizer:
    """For the weights that are not frozen."""
    trained = [weights for weights in network.parameters() if weights.requires_grad]
    if config.kind == "nesterov":
        return torch.optim.SGD(
            trained,
            config.learning_rate,
            momentum=MOMENTUM,
            weight_decay=config.weight_decay,
            nesterov=True,
            fused=True,
        )
    return torch.optim.AdamW(
        trained, config.learning_rate, weight_decay=config.weight_decay, fused=True
    )


def _count_plateaus(scores: Sequence[float], patience: int | None) -> int:
    """How often `patience` validations in a row have failed to beat the best before them."""
    best = -math.inf
    without_gain = 0
    plateaus = 0
    for score in scores:
        if score > best:
            best = score
            without_gain = 0
        else:
            without_gain += 1
        if without_gain == patience:
            plateaus += 1
            without_gain = 0
    return plateaus


def _stepped(config: Optimiser, plateaus: int) -> float:
    rate = config.learning_rate * config.step_factor**plateaus
    return rate if rate > 0.99 * config.lowest_rate else 0  # the margin is for rounding


def _one_cycle(config: Optimiser, step: int) -> float:
    """A linear warm-up, then cosine decay."""
    progress = (step + 0.5) / config.steps
    if progress < config.warm_up:
        return config.learning_rate * progress / config.warm_up
    decay_progress = (progress - config.warm_up) / (1 - config.warm_up)
    return config.learning_rate * (1 + math.cos(math.pi * decay_progress)) / 2


def learning_rate(config: Optimiser, step: int, scores: Sequence[float]) -> float:
    """The rate at this step, after these validation scores. It is 0 once training should stop."""
    if step >= config.steps:
        return 0
    plateaus = _count_plateaus(scores, config.patience)
    if config.schedule == "stepped":
        return _stepped(config, plateaus)
    if plateaus:  # early stopping
        return 0
    if config.schedule == "constant":
        return config.learning_rate
    return _one_cycle(config, step)
