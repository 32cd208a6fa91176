"""`songpost train`. Torch is imported only once it runs."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from monitor.cli.options import Codes, DeviceOption
from monitor.common.errors import UsageError
from train.cli.options import Data, Noise, RecipeName, Site, SpeciesList
from train.cli.plan import find_member, make_plan

if TYPE_CHECKING:
    from train.recipe import MemberRecipe
    from train.run import Plan

log = logging.getLogger(__name__)


def _should_train(plan: "Plan", member: "MemberRecipe") -> bool:
    """If not, the log says why. A gate that lacks its data is an error."""
    kinds = {recording.kind for recording in plan.recordings}
    if plan.earlier and plan.recipe.only_starts(member):
        log.info("%s is left out: --from supplies the first weights", member.name)
        return False
    if member.role == "speech" and "speech" not in kinds:
        log.warning("%s is left out: --noise has no recording labelled speech", member.name)
        return False
    if member.role == "gate" and "noise" not in kinds and "hiss" not in member.mixing.foreground:
        raise UsageError(f"{member.name} needs sound without birds; give it with --noise")
    return True


def train(
    recipe: RecipeName,
    data: Data,
    out: Annotated[Path, Option(help="A folder for the run. The same command resumes it.")],
    noise: Noise = None,
    species_list: SpeciesList = None,
    site: Site = None,
    codes: Codes = None,
    earlier: Annotated[
        Path | None, Option("--from", help="A run to continue from, with its data.")
    ] = None,
    member: Annotated[
        list[str] | None, Option(help="Train only this member of the recipe.")
    ] = None,
    max_steps: Annotated[int | None, Option(min=1, help="Stop each member at this step.")] = None,
    device: DeviceOption = None,
) -> None:
    """Train the networks of a recipe."""
    from monitor.formats.outputs import check_folder
    from train.data.audio_cache import cache_folder
    from train.engine.adaptation import keep_better_gate, runs_to_train
    from train.engine.forecast import check_networks, forecast
    from train.engine.loop import Trainer
    from train.engine.ranks import process_group
    from train.recipe import load_recipe
    from train.run import Run

    check_folder("--out", out, [*data, *(noise or ()), site, earlier])
    loaded = load_recipe(recipe)
    for name in member or ():
        find_member(loaded, name)
    check_networks(recipe, loaded)
    with process_group(device or "auto") as rank:
        run = Run.start(out, make_plan(loaded, data, noise, species_list, site, codes, earlier))
        log.info(
            "%d recordings, %d species, on %s; audio is cached in %s",
            len(run.columns),
            len(run.plan.labels),
            rank.device,
            cache_folder(),
        )
        stored = run.plan.recipe
        chosen = [find_member(stored, name) for name in member] if member else stored.members
        members = [each for each in chosen if _should_train(run.plan, each)]
        jobs = [(own, each) for each in members for own in runs_to_train(run, each)]
        if rank.number == 0:
            log.info("%s", forecast(jobs, rank, max_steps))
        for own, each in jobs:
            Trainer(own, each, rank).train(max_steps)
            if own is not run and rank.number == 0:
                keep_better_gate(run, own, each, rank.device)
