"""`songpost train` and `songpost augmentations`. Torch is imported only once one of them runs."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from monitor.cli.options import Codes, DeviceOption
from monitor.common.config import suggestion
from monitor.common.errors import UsageError

if TYPE_CHECKING:
    from train.recipe import MemberRecipe, Recipe
    from train.run import Plan

log = logging.getLogger(__name__)

RecipeName = Annotated[str, Argument(help="A shipped recipe's name, or a YAML file.")]
Data = Annotated[
    list[Path],
    Option(help="Birds: a CSV, a folder a species, or annotated soundscapes. May be repeated."),
]
Noise = Annotated[Path | None, Option(help="Sound without birds: a CSV (file, label) or a folder.")]
SpeciesList = Annotated[Path | None, Option(help="The species to name; the rest are other birds.")]
Site = Annotated[Path | None, Option(help="A folder of unlabelled audio to adapt a gate to.")]


def make_plan(
    recipe: "Recipe",
    data: list[Path],
    noise: Path | None,
    species_list: Path | None = None,
    site: Path | None = None,
    codes: Path | None = None,
    earlier: Path | None = None,
) -> "Plan":
    from monitor.evaluation.annotations import read_codes
    from monitor.models.labels import read_species_list
    from train.data.dataset import choose_labels, read_recordings, read_site
    from train.run import Plan, Run

    recordings = [
        row for path in data for row in read_recordings(path, birds=True, codes=read_codes(codes))
    ]
    wanted = read_species_list(species_list) if species_list else None
    if earlier:  # its data comes along, or its species would be forgotten
        before = Run(earlier).plan
        added = {
            row.species for row in set(recordings) - set(before.recordings) if row.kind == "bird"
        }
        wanted = wanted or sorted(added | {label.scientific_name for label in before.labels})
        recordings = [*before.recordings, *recordings]
    recordings += (read_recordings(noise, birds=False) if noise else []) + (
        read_site(site) if site else []
    )
    recordings = list(dict.fromkeys(recordings))
    labels = choose_labels(recordings, wanted, recipe.min_recordings)
    return Plan(
        recipe=recipe,
        labels=tuple(labels),
        recordings=tuple(recordings),
        earlier=earlier and earlier.resolve(),
    )


def _chosen(recipe: "Recipe", names: list[str] | None) -> list["MemberRecipe"]:
    members = {member.name: member for member in recipe.members}
    for name in names or ():
        if name not in members:
            raise UsageError(f"the recipe has no member {name!r}{suggestion(name, members, 0)}")
    return [members[name] for name in names or members]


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
    from train.data.audio_cache import cache_folder
    from train.engine.loop import Trainer
    from train.engine.ranks import process_group
    from train.recipe import load_recipe
    from train.run import Run

    loaded = load_recipe(recipe)
    members = _chosen(loaded, member)
    with process_group(device or "auto") as rank:
        run = Run.start(out, make_plan(loaded, data, noise, species_list, site, codes, earlier))
        kinds = {row.kind for row in run.plan.recordings}
        log.info(
            "%d recordings, %d species, on %s; audio is cached in %s",
            len(run.columns),
            len(run.plan.labels),
            rank.device,
            cache_folder(),
        )
        for each in members:
            if earlier and loaded.only_starts(each):
                log.info("%s is left out: --from supplies the first weights", each.name)
            elif each.role == "speech" and "speech" not in kinds:
                log.warning("%s is left out: --noise has no recording labelled speech", each.name)
            elif (
                each.role == "gate"
                and "noise" not in kinds
                and "hiss" not in each.mixing.foreground
            ):
                raise UsageError(f"{each.name} needs sound without birds; give it with --noise")
            else:
                Trainer(run, each, rank).train(max_steps)


def augmentations(
    recipe: RecipeName,
    data: Data,
    out: Annotated[Path, Option(help="The picture to write, such as sheet.png.")],
    noise: Noise = None,
    site: Site = None,
    member: Annotated[str | None, Option(help="By default the recipe's last.")] = None,
    seed: Annotated[int, Option(min=0, help="Chooses the recording.")] = 0,
) -> None:
    """Draw a sheet of spectrograms that shows each augmentation of a recipe."""
    from train.engine.plots import draw_sheet
    from train.recipe import load_recipe
    from train.run import Run

    loaded = load_recipe(recipe)
    run = Run(out.parent, make_plan(loaded, data, noise, site=site))
    titles = draw_sheet(run, _chosen(loaded, [member] if member else None)[-1], out, seed)
    log.info("drew %d pictures in %s", len(titles), out)
