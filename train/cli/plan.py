"""From a command's flags to a run's plan. Torch is imported only once a plan is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from monitor.common.config import suggestion
from monitor.common.errors import UsageError
from monitor.common.place import Place

if TYPE_CHECKING:
    from train.data.recording import Recording
    from train.data.teacher import Teacher
    from train.recipe import MemberRecipe, Recipe
    from train.run import Plan


@dataclass(frozen=True)
class TeacherFlags:
    """What the user says about learning from a bundle."""

    name: str | None = None
    audio: Sequence[Path] = ()
    place: Place | None = None
    device: str | None = None


NO_TEACHER = TeacherFlags()


def _teacher(
    recipe: "Recipe", flags: TeacherFlags, inherited: "Teacher | None"
) -> "Teacher | None":
    """An earlier run's teacher stays, since its terms hold for the weights."""
    from train.data.teacher import find_teacher

    name = flags.name or recipe.teacher or (inherited and str(inherited.folder))
    if not name:
        if flags.audio:
            raise UsageError("--audio needs a --teacher to label it, such as birdnet-2.4")
        return None
    teacher = find_teacher(name, flags.place or (inherited.place if inherited else None))
    if inherited and inherited.digest != teacher.digest:
        raise UsageError(f"the earlier run learnt from another teacher, in {inherited.folder}")
    return teacher


def _check_unlabelled_audio_is_used(recipe: "Recipe") -> None:
    if not any(
        member.role == "species" and member.can_distil and "unlabelled" in member.mixing.foreground
        for member in recipe.members
    ):
        raise UsageError("no member of this recipe learns from --audio; use the recipe distil")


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
    teaching: TeacherFlags = NO_TEACHER,
) -> "Plan":
    """Read every set of recordings, and choose the species."""
    from monitor.evaluation.annotations import read_codes
    from monitor.models.labels import read_species_list
    from train.data.dataset import read_recordings, read_site, read_unlabelled
    from train.data.species import choose_labels
    from train.data.taught_species import check_species_can_be_chosen, taught_labels, undamaged
    from train.run import Plan, Run

    earlier_plan = Run(earlier).plan if earlier else None
    teacher = _teacher(recipe, teaching, earlier_plan.teacher if earlier_plan else None)
    if teaching.audio:
        _check_unlabelled_audio_is_used(recipe)
    elif not (data or earlier):
        raise UsageError("give recordings with --data, or unlabelled --audio and a --teacher")
    names_by_code = read_codes(codes)
    recordings = []
    for path in data:
        recordings += read_recordings(path, birds=True, codes=names_by_code)
    wanted = read_species_list(species_list) if species_list else None
    if earlier_plan:  # its data comes along, or its species would be forgotten
        if not any(each.kind == "unlabelled" for each in earlier_plan.recordings):
            wanted = wanted or _continued_species(earlier_plan, recordings)
        recordings = [*earlier_plan.recordings, *recordings]
    for path in noise or ():
        recordings += read_recordings(path, birds=False)
    if site:
        recordings += read_site(site)
    for path in teaching.audio:
        recordings += read_unlabelled(path)
    recordings = list(dict.fromkeys(recordings))
    if teacher:
        if teaching.audio:
            check_species_can_be_chosen(teacher, wanted)
        recordings = undamaged(teacher, recordings, teaching.device)
        labels, teacher = taught_labels(teacher, recordings, wanted, recipe.min_recordings)
    else:
        labels = choose_labels(recordings, wanted, recipe.min_recordings)
    if teacher and recipe.teacher_window:
        members = tuple(member.with_window(teacher.interval_s) for member in recipe.members)
        recipe = recipe.model_copy(update={"members": members})
    return Plan(
        recipe=recipe,
        labels=tuple(labels),
        teacher=teacher,
        recordings=tuple(recordings),
        earlier=earlier.resolve() if earlier else None,
    )


def find_member(recipe: "Recipe", name: str) -> "MemberRecipe":
    """The member that `--member` names."""
    members = {member.name: member for member in recipe.members}
    if name not in members:
        raise UsageError(f"the recipe has no member {name!r}{suggestion(name, members, 0)}")
    return members[name]
