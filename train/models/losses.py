"""The losses. Logits, targets and scores are all (batch, outputs)."""

import torch
from torch import Tensor
from torch.nn import functional

from train.models.optimiser_options import Optimiser, Teaching

UNKNOWN = 0.5  # a target, between absent and present, from which nothing is learnt
SILENT_LOGIT = -30.0  # its score is as good as 0


def activate(config: Optimiser, logits: Tensor) -> Tensor:
    """The scores that go with the loss."""
    return logits.softmax(dim=1) if config.loss == "softmax" else logits.sigmoid()


def _binary_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Summed over both the outputs and the batch."""
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")


def _softmax_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The species that are present share an example equally. One with none adds nothing."""
    present = targets.sum(dim=1, keepdim=True)
    return functional.cross_entropy(logits, targets / present.clamp(min=1))


def _ranking_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """A softmax loss with one more class, "no species", whose logit is 0."""
    no_species = 1 - targets.amax(dim=1, keepdim=True)
    targets = torch.cat([targets, no_species], dim=1)
    shares = targets / targets.sum(dim=1, keepdim=True)
    return functional.cross_entropy(functional.pad(logits, (0, 1)), shares)


def loss(config: Optimiser, logits: Tensor, targets: Tensor) -> Tensor:
    """The loss on the labels. Each target is 0, 1 or UNKNOWN."""
    # An unknown output becomes a constant that is right about an absence, so it has no gradient.
    logits = logits.masked_fill(targets == UNKNOWN, SILENT_LOGIT)
    targets = targets.floor()
    if config.loss == "softmax":
        return _softmax_loss(logits, targets)
    if config.loss == "squared":
        return functional.mse_loss(logits.sigmoid(), targets)
    total = _binary_cross_entropy(logits, targets) / len(logits)
    if config.ranking_weight:  # sigmoids alone are slow to learn the order of the species
        total = total + config.ranking_weight * _ranking_loss(logits, targets)
    return total


def distillation_loss(config: Teaching, logits: Tensor, teacher_scores: Tensor) -> Tensor:
    """It is least where the sigmoids of the student's `logits` equal the teachers' scores."""
    temperature = config.temperature
    softened = (teacher_scores.logit(1e-7) / temperature).sigmoid()
    total = _binary_cross_entropy(logits / temperature, softened)
    return total * temperature**2 / len(logits)
