"""Runs the command under torchrun, and saves the latest batch and weights of each rank.

Its arguments are a folder, and then the command's.
"""

import os
import sys

import torch

from monitor.cli.main import main
from train.engine.loop import Trainer

folder = sys.argv.pop(1)
take_step = Trainer.take_step


def take_step_and_save(trainer, batch):
    loss = take_step(trainer, batch)
    state = {"spectrograms": batch.inputs[0], "weights": dict(trainer.network.named_parameters())}
    torch.save(state, f"{folder}/rank-{os.environ['RANK']}.pt")
    return loss


if __name__ == "__main__":
    Trainer.take_step = take_step_and_save
    main()
