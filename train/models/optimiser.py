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
    kind: Literal["adamw", "nesterov"] = "adamw"  # AdamW without decay is Adam
    loss: Literal["sigmoid", "softmax", "squared"] = "sigmoid"
    schedule: Literal["one_cycle", "stepped", "constant"] = "one_cycle"
    steps: int = Field(default=1000, gt=0)
    batch_size: int = Field(default=32, gt=1)  # over all ranks
    learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    warm_up: float = Field(default=0.1, gt=0, lt=1)  # share of the steps, in one cycle
    step_factor: float = Field(default=0.1, gt=0, lt=1)
    lowest_rate: float = Field(default=1e-4, gt=0)
    patience: int | None = Field(
        default=None, gt=0
    )  # validations without a gain, then step or stop
    snapshots: int = Field(default=0, ge=0)  # export the best few by validation, not the last
    ranking_weight: float = Field(default=0.0, ge=0)  # of a softmax loss beside the sigmoids'
    validate_every: int = Field(default=500, gt=0)


class Teaching(Config):
    """Distillation: learning the mean scores of members that were trained earlier."""

    teachers: tuple[str, ...] = ()
    share: float = Field(default=1.0, gt=0, le=1)  # of the loss; the labels have the rest
    temperature: float = Field(default=2.0, ge=1)  # above 1, faint scores count for more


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
