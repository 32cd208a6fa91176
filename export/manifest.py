"""Exporting every network into a folder, and describing them in a manifest that is not yet fitted."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from export.checkpoints import Trained
from export.entries import export_entry
from export.provenance import region_of
from export.student import as_student, with_teachers_terms
from monitor.common.errors import UsageError
from monitor.evaluation.calibration.fitting import FEWEST_DETECTIONS
from monitor.models.bundle import CREDITS, Bundle, Entry, Exit, Manifest, Region, find_bundle
from monitor.models.staging import combined, copy_graph
from monitor.settings import slug

Fields = dict[str, Any]  # some of a manifest's


@dataclass(frozen=True)
class Options:
    """What the user chooses about a bundle."""

    name: str
    licence: str = "as the recordings in CREDITS.csv allow"
    taxonomy: str = "as in the training data"
    region: Region | None = None
    base: str | None = None  # a bundle that supplies whatever the runs lack
    fit_intervals: int | None = None
    cascade: bool = False  # with the teacher behind the student
    keep: float = 0.95  # the share of the teacher's detections that a cascade is fitted to keep

    @property
    def fits_nothing(self) -> bool:
        """Whether the user asked for too few intervals to fit on."""
        return self.fit_intervals is not None and self.fit_intervals < FEWEST_DETECTIONS


class _Exported(NamedTuple):
    trained: Trained
    entry: Entry
    cost: float  # in operations a second of audio


def _export_all(
    trained: Sequence[Trained], folder: Path, options: Options
) -> dict[str, list[_Exported]]:
    """By role. Networks that share a name are numbered. Only one speech detector is kept."""
    by_role: dict[str, list[_Exported]] = {"species": [], "gate": [], "speech": []}
    times_seen: Counter[str] = Counter()
    for each in trained:
        name = each.member.name
        role = each.member.role
        times_seen[name] += 1
        if role == "speech" and by_role["speech"]:
            continue
        if times_seen[name] > 1:
            name = f"{name}-{times_seen[name]}"
        is_trial = options.fits_nothing and not each.finished
        entry, cost = export_entry(each, name, folder, is_trial=is_trial)
        by_role[role].append(_Exported(each, entry, cost))
    return by_role


def _species_fields(members: Sequence[_Exported], options: Options) -> Fields:
    """The fields that come with the members that name species."""
    cheapest_first = sorted(members, key=lambda member: member.cost)
    labels, entries = combined(
        [(member.entry, member.trained.run.plan.labels) for member in cheapest_first]
    )
    return {
        "labels": labels,
        "members": entries,
        "exits": (Exit(),) * len(entries),
        "region": options.region or region_of([member.trained.run for member in members]),
        "taxonomy": options.taxonomy,
        "licence": options.licence,
        "credits": ("The recordists in CREDITS.csv",),
    }


def _completed_from(base: Bundle, fields: Fields, folder: Path) -> Manifest:
    """Take from `base` what `fields` lack, and copy its graphs and credits into `folder`."""
    if "members" in fields:
        inherited = {"gates": base.manifest.gates, "speech": base.manifest.speech}
    else:
        inherited = dict(base.manifest)
    manifest = Manifest.model_validate(inherited | fields)
    for graph in (*manifest.entries, manifest.range_model):
        if graph and not (folder / graph.file).exists():
            copy_graph(graph, base.folder, folder)
    if (base.folder / CREDITS).exists():
        shutil.copyfile(base.folder / CREDITS, folder / f"CREDITS-{slug(base.manifest.name)}.csv")
    return manifest


def _assembled(trained: Sequence[Trained], folder: Path, options: Options) -> Manifest:
    """Without a member that names species, the base bundle is by default the starter."""
    exported = _export_all(trained, folder, options)
    fields: Fields = {"name": options.name}
    if exported["gate"]:
        fields["gates"] = tuple(gate.entry for gate in exported["gate"])
    if exported["speech"]:
        fields["speech"] = exported["speech"][0].entry
    if exported["species"]:
        fields |= _species_fields(exported["species"], options)
    if exported["species"] and not options.base:
        return Manifest.model_validate(fields)
    base = Bundle.load(find_bundle(options.base or "starter"))
    return _completed_from(base, fields, folder)


def assemble(trained: Sequence[Trained], folder: Path, options: Options) -> Manifest:
    """A student takes its teacher's terms, and by default its taxonomy, gate and speech detector."""
    plans = [each.run.plan for each in trained if each.member.role == "species"]
    teachers = [plan.teacher for plan in plans if plan.teacher]
    if options.cascade and len({each.digest for each in teachers}) != 1:
        raise UsageError("--cascade needs runs that were trained with one --teacher")
    if not teachers:
        return _assembled(trained, folder, options)
    teacher = teachers[0]
    options = replace(options, base=options.base or str(teacher.folder))
    if options.taxonomy == Options.taxonomy:
        options = replace(options, taxonomy=teacher.taxonomy)
    manifest = _assembled(trained, folder, options)
    if options.cascade or all(plan.recipe.teacher_window for plan in plans):
        manifest = as_student(manifest, teacher, folder, cascade=options.cascade)
    return with_teachers_terms(manifest, teachers)
