"""`songpost train`. Torch is imported only once it runs."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from monitor.cli.options import Codes, DeviceOption, Latitude, Longitude
from monitor.common.config import validated
from monitor.common.errors import UsageError
from train.cli.options import DATA_OPTION, Noise, RecipeName, Site, SpeciesList
from train.cli.plan import TeacherFlags, find_member, make_plan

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
    out: Annotated[Path, Option(help="A folder for the run. The same command resumes it.")],
    data: Annotated[list[Path] | None, DATA_OPTION] = None,
    audio: Annotated[
        list[Path] | None,
        Option(
            help="A folder of unlabelled recordings, for the teacher to label. May be repeated."
        ),
    ] = None,
    teacher: Annotated[
        str | None, Option(help="A bundle to learn from, such as birdnet-2.4.")
    ] = None,
    latitude: Latitude = None,
    longitude: Longitude = None,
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
    from monitor.settings import Settings
    from train.data.audio_cache import cache_folder
    from train.engine.adaptation import keep_better_gate, runs_to_train
    from train.engine.forecast import check_networks, forecast
    from train.engine.loop import Trainer
    from train.engine.ranks import process_group
    from train.recipe import load_recipe
    from train.run import Run

    data = data or []
    check_folder("--out", out, [*data, *(audio or ()), *(noise or ()), site, earlier])
    place = validated(Settings, {"latitude": latitude, "longitude": longitude}, "the place").place
    teaching = TeacherFlags(teacher, audio or (), place, device)
    loaded = load_recipe(recipe)
    for name in member or ():
        find_member(loaded, name)
    check_networks(recipe, loaded)
    with process_group(device or "auto") as rank:
        plan = make_plan(loaded, data, noise, species_list, site, codes, earlier, teaching)
        run = Run.start(out, plan)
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
