"""A run on disk: `run.json` says what is learnt from what, and each member has a folder."""

import json
import logging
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
from train.data.folds import NO_FOLD, assign_folds, kept_folds
from train.data.recording import Recording
from train.data.soft_labels import SoftLabels
from train.data.species import background_columns, label_columns
from train.data.teacher import Teacher
from train.models.networks import build_network
from train.recipe import MemberRecipe, Recipe

log = logging.getLogger(__name__)

CHECKPOINT = "checkpoint"
UNADAPTED = "unadapted"  # a gate's weights without --site, saved only if they did better
HEADS = ("head.", "auxiliary.fc.")  # the weights that have a row for each species


class Plan(Config):
    """All that decides the outcome of a run."""

    recipe: Recipe
    labels: tuple[Label, ...]
    recordings: tuple[Recording, ...]
    earlier: Path | None = None  # a run whose weights this one starts from
    teacher: Teacher | None = None
    folds: tuple[int, ...] | None = None  # each recording's, from the moment that the run starts


def _inherited_folds(plan: Plan, earlier: "Run") -> list[tuple[Recording, int]]:
    """The earlier run's folds, less any that a member is to hold out but has learnt from."""
    earlier_fold = {member.name: member.fold for member in earlier.plan.recipe.members}
    spoilt = {
        member.fold
        for member in plan.recipe.members
        if earlier_fold.get(member.name, member.fold) != member.fold
    }
    return [
        (recording, NO_FOLD if fold in spoilt else fold)
        for recording, fold in zip(earlier.plan.recordings, earlier.folds.tolist(), strict=True)
    ]


def _dealt(plan: Plan) -> NDArray[np.int64]:
    return assign_folds(plan.recordings, plan.labels, plan.recipe.folds, plan.recipe.grouping)


def _new_folds(plan: Plan) -> NDArray[np.int64]:
    history = _inherited_folds(plan, Run(plan.earlier)) if plan.earlier else []
    return kept_folds(plan.recordings, plan.recipe.grouping, _dealt(plan), history)


def _reconstructed_folds(plan: Plan) -> NDArray[np.int64]:
    """For a run that stored none. It dealt anew, whatever its inherited weights had learnt from."""
    dealt = _dealt(plan)
    history = list(zip(plan.recordings, dealt.tolist(), strict=True))
    if plan.earlier:
        earlier = Run(plan.earlier) if _is_plan(plan.earlier / "run.json") else None
        if not earlier or not set(earlier.plan.recordings) <= set(plan.recordings):
            log.warning("the run in %s is gone, so no recording counts as held out", plan.earlier)
            return np.full_like(dealt, NO_FOLD)
        history += _inherited_folds(plan, earlier)
    return kept_folds(plan.recordings, plan.recipe.grouping, dealt, history)


def _is_resumed_by(stored: Plan, given: Plan) -> bool:
    """A run that stored no folds is from a release whose defaults and recipes have changed since."""
    given = given.model_copy(update={"folds": stored.folds})
    if stored.folds is not None or stored == given:
        return stored == given
    old_names, names = ({each.name for each in plan.recipe.members} for plan in (stored, given))
    if not old_names <= names or given.model_copy(update={"recipe": stored.recipe}) != stored:
        return False
    log.warning("an earlier release began this run, so it keeps the recipe that it began with")
    return True


def _is_plan(path: Path) -> bool:
    """By its keys alone, so that it may be of any release."""
    try:
        return {"recipe", "recordings"}.issubset(json.loads(path.read_bytes()).keys())
    except (OSError, ValueError, AttributeError):
        return False


def _check_replaceable(folder: Path, plan: Plan) -> None:
    """Refuse a folder in which a new run would write over files that no run wrote."""
    if _is_plan(folder / "run.json"):
        return
    for name in ("run.json", *(member.name for member in plan.recipe.members)):
        path = folder / name
        if path.is_file() or any(path.glob("*")):
            raise UsageError(f"{path} is not a run's, and could be lost; choose another --out")


class Run:
    """A plan, and the folder that holds its members' checkpoints."""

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
        """Begin a run, or resume the same one. A folder with no checkpoint yet takes any plan."""
        if not any(folder.glob(f"*/{CHECKPOINT}.pt")):
            _check_replaceable(folder, plan)
            if plan.folds is None:
                plan = plan.model_copy(update={"folds": tuple(_new_folds(plan).tolist())})
            folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(folder / "run.json") as partial:
                partial.write_text(plan.model_dump_json(), encoding="utf-8")
        run = cls(folder)
        if not _is_resumed_by(run.plan, plan):
            raise UsageError(
                f"{folder} holds a run with another recipe or data; choose a new --out, "
                f"and add `--from {folder}` to carry its weights into the new run"
            )
        return run

    @cached_property
    def columns(self) -> NDArray[np.int64]:
        """(recordings,): each one's place among the labels, or -1."""
        return label_columns(self.plan.recordings, self.plan.labels)

    @cached_property
    def backgrounds(self) -> list[list[int]]:
        """For each recording, the places among the labels of its background species."""
        return background_columns(self.plan.recordings, self.plan.labels)

    @cached_property
    def folds(self) -> NDArray[np.int64]:
        """(recordings,): each one's fold, or NO_FOLD."""
        if self.plan.folds is None:
            return _reconstructed_folds(self.plan)
        return np.array(self.plan.folds)

    @cached_property
    def unlabelled(self) -> Bools:
        """(recordings,): those that only a teacher has labelled."""
        return np.array([recording.kind == "unlabelled" for recording in self.plan.recordings])

    @cached_property
    def soft_labels(self) -> SoftLabels | None:
        plan = self.plan
        return SoftLabels(plan.teacher, plan.recordings, plan.labels) if plan.teacher else None

    def trains_on(self, member: MemberRecipe) -> Bools:
        """(recordings,): all that lie outside the member's fold."""
        return np.asarray(self.folds != member.fold)

    def held_out(self, member: MemberRecipe) -> Bools:
        """(recordings,): those that the member never trains on. The site's have no labels to test."""
        is_labelled = [recording.kind != "site" for recording in self.plan.recordings]
        return np.asarray(~self.trains_on(member) & is_labelled)

    def audio(self, member: MemberRecipe) -> AudioCache:
        keep_channels = member.scoring.channels == "each"
        return AudioCache(self.plan.recordings, member.front_end, keep_channels=keep_channels)

    def network(self, member: MemberRecipe, weights: dict[str, Any] | None) -> nn.Module:
        """A member's network: with these weights, or as it is before its first step."""
        earlier = self.plan.earlier
        if weights is None and member.starts_from and not earlier:
            weights = self.trained(member.starts_from)
        config = member.network
        if weights is not None or earlier:  # pretrained weights would be fetched for nothing
            config = config.model_copy(update={"pretrained": False})
        outputs = len(self.plan.labels) if member.role == "species" else 1
        network = build_network(config, member.front_end, outputs)
        if weights is None and earlier:
            weights = self._inherited(Run(earlier), member, network)
        if weights is not None:
            network.load_state_dict(weights)
        return network

    def trained(self, name: str) -> dict[str, Any]:
        """The weights of a member that another builds on."""
        member = next(member for member in self.plan.recipe.members if member.name == name)
        checkpoint = self.load(member)
        if not checkpoint:
            raise UsageError(f"another member builds on {name}; train it first")
        weights: dict[str, Any] = checkpoint["network"]
        return weights

    def _inherited(
        self, earlier: "Run", member: MemberRecipe, network: nn.Module
    ) -> dict[str, Any]:
        """The earlier run's weights. Species that it lacked keep `network`'s rows in the heads."""
        checkpoint = earlier.load(member)
        weights = network.state_dict()
        if not checkpoint or checkpoint["network"].keys() != weights.keys():
            raise UsageError(
                f"{earlier.folder} has no trained member like {member.name!r}; use its recipe, or --member"
            )
        old_rows = {label.scientific_name: row for row, label in enumerate(earlier.plan.labels)}
        for name, old in checkpoint["network"].items():
            if member.role == "species" and name.startswith(HEADS):
                for row, label in enumerate(self.plan.labels):
                    if label.scientific_name in old_rows:
                        weights[name][row] = old[old_rows[label.scientific_name]]
            else:
                weights[name] = old
        return weights

    def path_of(self, member: MemberRecipe, name: str) -> Path:
        return self.folder / member.name / f"{name}.pt"

    def load(self, member: MemberRecipe, name: str = CHECKPOINT) -> dict[str, Any] | None:
        """A member's checkpoint or one of its snapshots, if that has been saved."""
        path = self.path_of(member, name)
        return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None

    def save(self, member: MemberRecipe, content: dict[str, Any], name: str = CHECKPOINT) -> None:
        path = self.path_of(member, name)
        path.parent.mkdir(exist_ok=True)
        with atomic_write(path) as partial:
            torch.save(content, partial)


def snapshot_names(member: MemberRecipe, history: list[dict[str, float]]) -> list[str]:
    """The member's best snapshots by validation, the best first."""
    validations = [line for line in history if "score" in line]
    validations.sort(key=lambda line: line["score"], reverse=True)
    return [f"snapshot-{line['step']}" for line in validations[: member.optimiser.snapshots]]
