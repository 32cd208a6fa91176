"""Losses, and the learning rate's schedules."""

import pytest
import torch

from train.models.losses import UNKNOWN, loss
from train.models.optimiser import learning_rate
from train.models.optimiser_options import Optimiser


def test_the_rate_steps_down_on_a_plateau_and_early_stopping_ends_a_run():
    stepped = Optimiser(schedule="stepped", learning_rate=0.01, patience=2)
    scores = [0.1, 0.2, 0.2, 0.1, 0.3, 0.3, 0.3, 0.3, 0.3]
    assert [learning_rate(stepped, 0, scores[:count]) for count in (3, 4, 7, 9)] == pytest.approx(
        [0.01, 0.001, 0.0001, 0]
    )
    assert [
        learning_rate(Optimiser(schedule="constant", patience=2), 0, scores[:count])
        for count in (3, 4)
    ] == [0.001, 0]


@pytest.mark.parametrize(
    "config", [{"ranking_weight": 0.5}, {"loss": "softmax"}, {"loss": "squared"}]
)
def test_nothing_is_learnt_about_an_unknown_species(config):
    logits = torch.tensor([[0.0, 3.0, 3.0]], requires_grad=True)
    loss(Optimiser(**config), logits, torch.tensor([[1, UNKNOWN, 0]])).backward()
    assert logits.grad.sign().tolist() == [[-1, 0, 1]]
