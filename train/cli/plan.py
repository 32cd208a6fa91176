"""From a command's flags to a run's plan. Torch is imported only once a plan is made."""

from pathlib import Path
from typing import TYPE_CHECKING

from monitor.common.config import suggestion
from monitor.common.errors import UsageError

if TYPE_CHECKING:
    from train.data.recording import Recording
    from train.recipe import MemberRecipe, Recipe
    from train.run import Plan


def _continued_species(earlier: "Plan", recordings: list["Recording"]) -> list[str]:
    """The earlier run's species, and those of all the recordings that are new to it."""
    new = set(recordings) - set(earlier.recordings)
    added = {recording.species for recording in new if recording.kind == "bird"}
    return sorted(added | {label.scientific_name for label in earlier.labels})


def make_plan(
    recipe: "Recipe",
    data: list[Path],
    noise: list[Path] | None,
    species_list: Path | None = None,
    site: Path | None = None,
    codes: Path | None = None,
    earlier: Path | None = None,
) -> "Plan":
    """Read every set of recordings, and choose the species."""
    from monitor.evaluation.annotations import read_codes
    from monitor.models.labels import read_species_list
    from train.data.dataset import read_recordings, read_site
    from train.data.species import choose_labels
    from train.run import Plan, Run

    names_by_code = read_codes(codes)
    recordings = []
    for path in data:
        recordings += read_recordings(path, birds=True, codes=names_by_code)
    wanted = read_species_list(species_list) if species_list else None
    if earlier:  # its data comes along, or its species would be forgotten
        earlier_plan = Run(earlier).plan
        wanted = wanted or _continued_species(earlier_plan, recordings)
        recordings = [*earlier_plan.recordings, *recordings]
    for path in noise or ():
        recordings += read_recordings(path, birds=False)
    if site:
        recordings += read_site(site)
    recordings = list(dict.fromkeys(recordings))
    return Plan(
        recipe=recipe,
        labels=tuple(choose_labels(recordings, wanted, recipe.min_recordings)),
        recordings=tuple(recordings),
        earlier=earlier.resolve() if earlier else None,
    )


def find_member(recipe: "Recipe", name: str) -> "MemberRecipe":
    """The member that `--member` names."""
    members = {member.name: member for member in recipe.members}
    if name not in members:
        raise UsageError(f"the recipe has no member {name!r}{suggestion(name, members, 0)}")
    return members[name]
