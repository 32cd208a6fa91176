"""Before training: whether each network can read its input, and how long all will take."""

from collections.abc import Sequence
from time import perf_counter
from warnings import catch_warnings

import numpy as np
import torch
from torch import nn

from monitor.common.config import suggestion
from monitor.common.errors import UsageError
from monitor.models.context import CONTEXT_SIZE
from train.engine.batches import Batches
from train.engine.ranks import Rank
from train.models.networks import build_network
from train.recipe import MemberRecipe, Recipe
from train.run import Run

CPU_EXAMPLES = 8  # in a timed step; a GPU is timed on a whole batch
FEW_STEPS = 30  # for each member; timing so few would add much to them


def _untrained(member: MemberRecipe, outputs: int) -> nn.Module:
    config = member.network.model_copy(update={"pretrained": False})
    return build_network(config, member.front_end, outputs if member.role == "species" else 1)


def _check_name(origin: str, name: str) -> None:
    import timm

    if ":" in name:  # names its own hub or folder
        return
    architecture, _, tag = name.partition(".")
    tagged = timm.list_pretrained()
    if not timm.is_model(architecture) or (tag and name not in tagged):
        raise UsageError(
            f"{origin}: {name!r} is not one of timm's networks{suggestion(name, tagged)}"
        )


def check_networks(origin: str, recipe: Recipe) -> None:
    """Refuse a recipe now, and not hours later when the member's turn comes."""
    distinct = {(each.network, each.front_end.shape): each for each in recipe.members}
    for member in distinct.values():
        if member.network.kind == "backbone":
            _check_name(origin, member.network.name)
        rows, frames = member.front_end.shape
        try:
            with torch.device("meta"), torch.no_grad(), catch_warnings(action="ignore"):
                inputs = [torch.zeros(2, rows, frames)]
                inputs += [torch.zeros(2, CONTEXT_SIZE)] * member.network.reads_context
                _untrained(member, 2).eval()(*inputs)
        except (RuntimeError, ValueError, AssertionError, ZeroDivisionError):
            raise UsageError(
                f"{origin}: the network of {member.name} cannot read a spectrogram of {rows} x "
                f"{frames}; give it more bands, a longer window or another network"
            ) from None


def _step_s(run: Run, member: MemberRecipe, rank: Rank) -> float:
    """The second of two equal steps is timed, since the first prepares audio and libraries."""
    device = rank.device
    batch_size = max(2, member.optimiser.batch_size // rank.world_size)
    count = batch_size if device.type == "cuda" else min(batch_size, CPU_EXAMPLES)
    batches = Batches(run, member, run.trains_on(member), device)
    network, *teachers = (
        _untrained(each, len(run.plan.labels)).to(device).to(memory_format=torch.channels_last)
        for each in (member, *run.plan.recipe.teachers_of(member))
    )
    mixed_precision = rank.has_bfloat16 and member.network.kind != "cbrnn"
    for _ in range(2):
        began_s = perf_counter()
        batch = batches.make(count, np.random.default_rng(0))
        with torch.autocast(device.type, torch.bfloat16, mixed_precision):
            total = network(*batch.inputs).sum()
            with torch.no_grad():
                for teacher, inputs in zip(teachers, batch.teacher_inputs, strict=False):
                    teacher(inputs)
        total.backward()
        total.item()  # waits for a GPU
    return (perf_counter() - began_s) * batch_size / count


def _steps_left(run: Run, member: MemberRecipe, max_steps: int | None) -> int:
    checkpoint = run.load(member) or {"step": 0}
    last = min(member.optimiser.steps, max_steps or member.optimiser.steps)
    return 0 if checkpoint.get("finished") else max(0, last - int(checkpoint["step"]))


def in_words(duration_s: float) -> str:
    for unit, unit_s in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if duration_s >= 2 * unit_s:
            return f"about {duration_s / unit_s:.0f} {unit}"
    return "under 2 minutes"


def forecast(jobs: Sequence[tuple[Run, MemberRecipe]], rank: Rank, max_steps: int | None) -> str:
    """A sentence on how long the members will take to train."""
    steps = [_steps_left(run, member, max_steps) for run, member in jobs]
    if not any(steps):
        return "there is nothing left to train"
    if max(steps) <= FEW_STEPS:
        return f"training is expected to take a few minutes at most; steps left: {sum(steps)}"
    total_s = sum(
        count * _step_s(run, member, rank)
        for (run, member), count in zip(jobs, steps, strict=True)
        if count
    )
    may_stop = any(member.optimiser.patience for _, member in jobs)
    proviso = ", unless it stops early" if may_stop else ""
    return f"training is expected to take {in_words(total_s)}{proviso}; steps left: {sum(steps)}"
