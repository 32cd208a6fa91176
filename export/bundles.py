"""Runs -> ONNX -> int8 -> checked -> fitted -> one bundle."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from export.entries import Trained, export_entry, trained_in
from export.held_out import held_out_calibration_set
from monitor.common.errors import UsageError
from monitor.evaluation.fitting import fit
from monitor.formats.cells import write_csv
from monitor.models.bundle import CREDITS, Bundle, Entry, Exit, Manifest, Region, find_bundle
from monitor.models.labels import Label
from monitor.models.staging import combined, copy_graph, staged
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings, slug
from train.run import Run

log = logging.getLogger(__name__)

FIT_INTERVALS, REHEARSAL_INTERVALS = 3000, 12
REGION_MARGIN_DEGREES, REGION_TAIL = 8, 2
FEWEST_PLACES = 20


@dataclass(frozen=True)
class Options:
    name: str
    licence: str = "as the recordings in CREDITS.csv allow"
    taxonomy: str = "as in the training data"
    region: Region | None = None
    base: str | None = None  # a bundle that supplies whatever the runs lack
    fit_intervals: int | None = None


def _region(runs: Sequence[Run]) -> Region | None:
    """A generous box round the places where the named species were recorded."""
    places = [
        row.place[:2]
        for run in runs
        for row, column in zip(run.plan.recordings, run.columns, strict=True)
        if row.place and column >= 0
    ]
    if len(places) < FEWEST_PLACES:
        return None
    low, high = np.percentile(places, [REGION_TAIL, 100 - REGION_TAIL], axis=0).round()
    south, west = np.maximum(low - REGION_MARGIN_DEGREES, [-90, -180])
    north, east = np.minimum(high + REGION_MARGIN_DEGREES, [90, 180])
    return Region(
        name=f"latitudes {south:g} to {north:g}, longitudes {west:g} to {east:g}",
        south=south,
        west=west,
        north=north,
        east=east,
    )


def _write_credits(runs: Sequence[Run], path: Path) -> None:
    rows = {
        (row.path.stem, row.species, row.recordist, row.licence)
        for run in runs
        for row in run.plan.recordings
        if row.kind != "site"
    }
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, [("recording", "species", "recordist", "licence"), *sorted(rows)])


def _assemble(trained: Sequence[Trained], folder: Path, options: Options) -> Manifest:
    by_role: dict[str, list[Entry]] = {"gate": [], "speech": []}
    members: list[tuple[float, Entry, Sequence[Label]]] = []
    names: list[str] = []
    for each in trained:
        names.append(each.member.name)
        repeat = names.count(each.member.name)
        if each.member.role == "speech" and by_role["speech"]:
            continue
        entry, cost = export_entry(
            each, f"{each.member.name}-{repeat}" if repeat > 1 else each.member.name, folder
        )
        if each.member.role == "species":
            members.append((cost, entry, each.run.plan.labels))
        else:
            by_role[each.member.role].append(entry)
    changes: dict[str, object] = {
        "name": options.name,
        "gates": tuple(by_role["gate"]),
        "speech": next(iter(by_role["speech"]), None),
    }
    if members:
        labels, entries = combined(
            [(entry, own) for _, entry, own in sorted(members, key=lambda member: member[0])]
        )
        runs = [each.run for each in trained if each.member.role == "species"]
        changes |= {
            "labels": labels,
            "members": entries,
            "exits": (Exit(),) * len(entries),
            "region": options.region or _region(runs),
            "taxonomy": options.taxonomy,
            "licence": options.licence,
            "credits": ("The recordists in CREDITS.csv",),
        }
    if options.base or not members:
        base = Bundle.load(find_bundle(options.base or "starter"))
        lacking = (
            {"gates": base.manifest.gates, "speech": base.manifest.speech}
            if members
            else dict(base.manifest)
        )
        inherited = {key: value for key, value in lacking.items() if not changes.get(key)}
        manifest = Manifest.model_validate(changes | inherited)
        if (base.folder / CREDITS).exists():
            shutil.copyfile(
                base.folder / CREDITS, folder / f"CREDITS-{slug(base.manifest.name)}.csv"
            )
        for graph in (*manifest.entries, manifest.range_model):
            if graph and not (folder / graph.file).exists():
                copy_graph(graph, base.folder, folder)
        return manifest
    return Manifest.model_validate(changes)


def export_bundle(folders: Sequence[Path], out: Path, options: Options) -> Manifest:
    runs = [Run(folder) for folder in folders]
    trained = [each for run in runs for each in trained_in(run)]
    if not trained:
        raise UsageError("these runs hold no checkpoint; run `songpost train` first")
    namers = [each for each in trained if each.member.role == "species"]
    first = (namers or trained)[0]
    seen = {
        row.path
        for each in namers
        for row, held in zip(each.run.plan.recordings, each.run.held_out(each.member), strict=True)
        if not held
    }
    unseen = first.run.held_out(first.member) & [
        row.path not in seen for row in first.run.plan.recordings
    ]
    labelled = bool(namers) and bool((unseen & (first.run.columns >= 0)).any())
    if namers and not labelled:
        log.warning(
            "no recording was held out from every member, so the bundle is uncalibrated; `songpost models fit --annotations` can mend that"
        )
    finished = all(each.finished for each in trained)
    if not finished and not options.fit_intervals:
        log.warning(
            "a run is unfinished, so fitting is only rehearsed; --fit-intervals %d does it in full",
            FIT_INTERVALS,
        )
    usable = next(
        rows
        for rows in (unseen & labelled, first.run.held_out(first.member), first.run.columns >= 0)
        if (rows & (first.run.columns >= 0)).any()
    )
    with staged(out) as folder:
        manifest = _assemble(trained, folder, options)
        _write_credits(runs, folder / CREDITS)
        anywhere = Bundle(folder, manifest.model_copy(update={"region": None}))
        count = options.fit_intervals or (FIT_INTERVALS if finished else REHEARSAL_INTERVALS)
        log.info("fitting on up to %d intervals of held-out audio", count)
        calibration_set = held_out_calibration_set(
            first.run,
            usable,
            Analyser(Settings(device="cpu"), bundle=anywhere),
            count,
            labelled=labelled,
        )
        return Bundle.write(folder, fit(manifest, calibration_set)).manifest
