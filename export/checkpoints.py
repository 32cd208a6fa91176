"""Choosing which of a run's weights to export."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from torch import nn

from train.recipe import MemberRecipe
from train.run import CHECKPOINT, UNADAPTED, Run, snapshot_names

log = logging.getLogger(__name__)


@dataclass
class Trained:
    """One set of weights: a member's last checkpoint, or one of its best snapshots."""

    run: Run
    member: MemberRecipe
    snapshot: str
    finished: bool

    def network(self) -> nn.Module:
        """A new network with these weights, ready for inference."""
        checkpoint = self.run.load(self.member, self.snapshot) or {}
        return self.run.network(self.member, checkpoint["network"]).eval()


def trained_in(run: Run) -> Iterator[Trained]:
    """Each member's best snapshots, or else its last checkpoint. Drafts are left out."""
    for member in run.plan.recipe.members:
        if member.draft:
            continue
        checkpoint = run.load(member)
        if not checkpoint:
            log.warning("%s: %s has not been trained, and is left out", run.folder, member.name)
            continue
        names = snapshot_names(member, checkpoint["history"]) or [CHECKPOINT]
        for name in [UNADAPTED] if run.path_of(member, UNADAPTED).exists() else names:
            yield Trained(run, member, name, checkpoint["finished"])
