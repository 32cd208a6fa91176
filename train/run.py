"""A run on disk: `run.json` says what is learnt from what, and each member has a folder."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import ValidationError
from torch import nn

from monitor.common.config import Config
from monitor.common.errors import UsageError
from monitor.common.files import atomic_write
from monitor.evaluation.ranking import Bools
from monitor.models.labels import Label
from train.data.audio_cache import AudioCache
from train.data.dataset import Recording
from train.data.folds import assign_folds, background_columns, label_columns
from train.models.networks import build_network
from train.recipe import MemberRecipe, Recipe

CHECKPOINT = "checkpoint"


class Plan(Config):
    """All that decides the outcome of a run."""

    recipe: Recipe
    labels: tuple[Label, ...]
    recordings: tuple[Recording, ...]
    earlier: Path | None = None  # a run whose weights this one starts from


class Run:
    def __init__(self, folder: Path, plan: Plan | None = None) -> None:
        self.folder = folder
        try:
            self.plan = plan or Plan.model_validate_json((folder / "run.json").read_bytes())
        except (OSError, ValidationError):
            raise UsageError(
                f"{folder} is not a run; give the --out folder of `songpost train`"
            ) from None

    @classmethod
    def start(cls, folder: Path, plan: Plan) -> "Run":
        """Begin a run, or take up the same one again."""
        if not any(folder.glob(f"*/{CHECKPOINT}.pt")):
            folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(folder / "run.json") as partial:
                partial.write_text(plan.model_dump_json(), encoding="utf-8")
        run = cls(folder)
        if run.plan != plan:
            raise UsageError(
                f"{folder} holds a run with another recipe or data; choose a new --out"
            )
        return run

    @cached_property
    def columns(self) -> NDArray[np.int64]:
        return label_columns(self.plan.recordings, self.plan.labels)

    @cached_property
    def backgrounds(self) -> list[list[int]]:
        return background_columns(self.plan.recordings, self.plan.labels)

    @cached_property
    def folds(self) -> NDArray[np.int64]:
        recipe = self.plan.recipe
        return assign_folds(self.plan.recordings, self.plan.labels, recipe.folds, recipe.grouping)

    def held_out(self, member: MemberRecipe) -> Bools:
        return np.asarray(
            (self.folds == member.fold) & [row.kind != "site" for row in self.plan.recordings]
        )

    def audio(self, member: MemberRecipe) -> AudioCache:
        return AudioCache(
            self.plan.recordings, member.front_end, keep_channels=member.scoring.channels == "each"
        )

    def network(self, member: MemberRecipe, weights: dict[str, Any] | None) -> nn.Module:
        """A member's network: with these weights, or as it is before its first step."""
        if weights is None and member.starts_from and not self.plan.earlier:
            weights = self.trained(member.starts_from)
        fresh = weights is None and not self.plan.earlier
        config = member.network.model_copy(
            update={"pretrained": member.network.pretrained and fresh}
        )
        network = build_network(
            config, member.front_end, len(self.plan.labels) if member.role == "species" else 1
        )
        if not fresh:
            network.load_state_dict(weights or self._inherited(member, network))
        return network

    def trained(self, name: str) -> dict[str, Any]:
        """The weights of a member that another builds on."""
        checkpoint = self.load(next(each for each in self.plan.recipe.members if each.name == name))
        if not checkpoint:
            raise UsageError(f"another member builds on {name}; train it first")
        weights: dict[str, Any] = checkpoint["network"]
        return weights

    def _inherited(self, member: MemberRecipe, network: nn.Module) -> dict[str, Any]:
        """The earlier run's weights. Species that it lacked keep their new rows in the heads."""
        earlier = Run(self.plan.earlier or self.folder)
        checkpoint, new = earlier.load(member), network.state_dict()
        if not checkpoint or checkpoint["network"].keys() != new.keys():
            raise UsageError(
                f"{earlier.folder} has no trained member like {member.name!r}; use its recipe, or --member"
            )
        rows = {label.scientific_name: row for row, label in enumerate(earlier.plan.labels)}
        kept = [
            (row, rows[label.scientific_name])
            for row, label in enumerate(self.plan.labels)
            if label.scientific_name in rows
        ]
        for name, old in checkpoint["network"].items():
            if member.role == "species" and name.startswith(("head.", "auxiliary.fc.")):
                for row, old_row in kept:
                    new[name][row] = old[old_row]
            else:
                new[name] = old
        return new

    def load(self, member: MemberRecipe, name: str = CHECKPOINT) -> dict[str, Any] | None:
        path = self.folder / member.name / f"{name}.pt"
        return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None

    def save(self, member: MemberRecipe, content: dict[str, Any], name: str = CHECKPOINT) -> None:
        folder = self.folder / member.name
        folder.mkdir(exist_ok=True)
        with atomic_write(folder / f"{name}.pt") as partial:
            torch.save(content, partial)


def snapshot_names(member: MemberRecipe, history: list[dict[str, float]]) -> list[str]:
    """The member's best snapshots by validation, the best first."""
    scored = sorted((line for line in history if "score" in line), key=lambda line: -line["score"])
    return [f"snapshot-{line['step']}" for line in scored[: member.optimiser.snapshots]]
