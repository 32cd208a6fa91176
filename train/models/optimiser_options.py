"""The `optimiser` and `teaching` sections of a recipe."""

from typing import Literal

from pydantic import Field

from monitor.common.config import Config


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
    gradient_limit: float | None = Field(default=5.0, gt=0)
    """A gradient with a greater norm is scaled down to this. With `null`, none is."""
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
    validate_on: Literal["start", "whole"] = "start"
    """What is scored of each held-out recording. `start` is the first 10 s of its first channel,
    with squared pooling. `whole` is all of every channel, with 10 % overlap and a plain mean.
    """


class Teaching(Config):
    """Distillation: learning the mean scores of earlier members, and of any `--teacher`."""

    teachers: tuple[str, ...] = ()
    """The names of earlier members whose mean scores this one learns. They hear the same mixtures,
    each through its own front end.
    """
    share: float = Field(default=1.0, gt=0, le=1)
    """The distillation loss's share of the whole loss. The labels have the rest."""
    temperature: float = Field(default=2.0, ge=1)
    """The logits of teacher and student are divided by this. Above 1, faint scores count for more.
    """
