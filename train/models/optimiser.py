"""The optimiser, its schedule and the loss."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from monitor.common.config import Config

UNKNOWN = 0.5  # a target from which nothing is learnt
SILENT_LOGIT = -30.0


class Optimiser(Config):
    """How a network learns: the optimiser, the loss, the learning rate's schedule and validation."""

    kind: Literal["adamw", "nesterov"] = "adamw"
    """AdamW, which is Adam when `weight_decay` is 0, or stochastic gradient descent with Nesterov
    momentum of 0.9.
    """
    loss: Literal["sigmoid", "softmax", "squared"] = "sigmoid"
    """`sigmoid` is binary cross-entropy for each species, `softmax` is cross-entropy among the
    species, and `squared` is the mean squared error of the sigmoids.
    """
    schedule: Literal["one_cycle", "stepped", "constant"] = "one_cycle"
    """How the learning rate changes: `one_cycle` rises in a line and falls along a cosine,
    `stepped` drops at each plateau (see `patience`), and `constant` stays.
    """
    steps: int = Field(default=1000, gt=0)
    """The most batches to learn from."""
    batch_size: int = Field(default=32, gt=1)
    """The number of examples in a step, over all GPUs together."""
    learning_rate: float = Field(default=1e-3, gt=0)
    """The highest learning rate of the schedule."""
    weight_decay: float = Field(default=0.01, ge=0)
    """How strongly the weights are pulled towards zero."""
    warm_up: float = Field(default=0.1, gt=0, lt=1)
    """With `one_cycle`, the share of the steps over which the learning rate rises."""
    step_factor: float = Field(default=0.1, gt=0, lt=1)
    """With `stepped`, what the learning rate is multiplied by at each plateau."""
    lowest_rate: float = Field(default=1e-4, gt=0)
    """With `stepped`, training ends when the learning rate would fall below this."""
    patience: int | None = Field(default=None, gt=0)
    """This many validations in a row without a better score make a plateau. There `stepped` lowers
    the learning rate, and the other schedules stop early.
    """
    snapshots: int = Field(default=0, ge=0)
    """How many of the best snapshots, by validation score, are kept and exported. At 0 the last
    weights are exported.
    """
    ranking_weight: float = Field(default=0.0, ge=0)
    """The weight of a softmax loss that is added to the `sigmoid` loss, so that the order of the
    species is learnt sooner.
    """
    validate_every: int = Field(default=500, gt=0)
    """The number of steps between validations on the held-out fold."""


class Teaching(Config):
    """Distillation: learning the mean scores of members that were trained earlier."""

    teachers: tuple[str, ...] = ()
    """The names of earlier members whose mean scores this one learns. They hear the same mixtures,
    each through its own front end.
    """
    share: float = Field(default=1.0, gt=0, le=1)
    """The distillation loss's share of the whole loss. The labels have the rest."""
    temperature: float = Field(default=2.0, ge=1)
    """The logits of teacher and student are divided by this. Above 1, faint scores count for more.
    """


def build_optimiser(config: Optimiser, network: nn.Module) -> torch.optim.Optimizer:
    trained = [weights for weights in network.parameters() if weights.requires_grad]
    if config.kind == "nesterov":
        return torch.optim.SGD(
            trained,
            config.learning_rate,
            0.9,
            weight_decay=config.weight_decay,
            nesterov=True,
            fused=True,
        )
    return torch.optim.AdamW(
        trained, config.learning_rate, weight_decay=config.weight_decay, fused=True
    )


def _plateaus(config: Optimiser, scores: Sequence[float]) -> int:
    best, stale, count = -math.inf, 0, 0
    for score in scores:
        best, stale = (score, 0) if score > best else (best, stale + 1)
        if stale == config.patience:
            count, stale = count + 1, 0
    return count


def learning_rate(config: Optimiser, step: int, scores: Sequence[float]) -> float:
    """The rate after these validation scores. It is 0 once training should stop."""
    plateaus = _plateaus(config, scores)
    if step >= config.steps:
        return 0
    if config.schedule == "stepped":
        rate = config.learning_rate * config.step_factor**plateaus
        return rate if rate > 0.99 * config.lowest_rate else 0
    if plateaus:
        return 0
    if config.schedule == "constant":
        return config.learning_rate
    done = (step + 0.5) / config.steps
    if done < config.warm_up:
        return config.learning_rate * done / config.warm_up
    falling = (done - config.warm_up) / (1 - config.warm_up)
    return config.learning_rate * (1 + math.cos(math.pi * falling)) / 2


def activate(config: Optimiser, logits: Tensor) -> Tensor:
    return logits.softmax(dim=1) if config.loss == "softmax" else logits.sigmoid()


def loss(config: Optimiser, logits: Tensor, targets: Tensor) -> Tensor:
    logits, targets = logits.masked_fill(targets == UNKNOWN, SILENT_LOGIT), targets.floor()
    if config.loss == "softmax":
        return functional.cross_entropy(
            logits, targets / targets.sum(dim=1, keepdim=True).clamp(min=1)
        )
    if config.loss == "squared":
        return functional.mse_loss(logits.sigmoid(), targets)
    total = functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum") / len(
        logits
    )
    if config.ranking_weight:  # with a class for "none"; sigmoids alone are slow to learn an order
        shares = torch.cat([targets, 1 - targets.amax(dim=1, keepdim=True)], dim=1)
        ranking = functional.cross_entropy(
            functional.pad(logits, (0, 1)), shares / shares.sum(dim=1, keepdim=True)
        )
        total = total + config.ranking_weight * ranking
    return total


def distillation_loss(config: Teaching, logits: Tensor, scores: Tensor) -> Tensor:
    """Least where the sigmoids of `logits` equal the teachers' `scores`."""
    softened = (scores.logit(1e-7) / config.temperature).sigmoid()
    total = functional.binary_cross_entropy_with_logits(
        logits / config.temperature, softened, reduction="sum"
    )
    return total * config.temperature**2 / len(logits)
