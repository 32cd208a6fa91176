"""`songpost records`"""

import logging
import math
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from monitor.cli import options
from monitor.cli.inputs import settings_inputs
from monitor.common.config import suggestion
from monitor.common.errors import UsageError
from monitor.formats.destination import opened
from monitor.formats.outputs import check_files, check_folder
from monitor.formats.summaries import By, Totals, check_summary_format
from monitor.formats.tables import StoredReport, write_reports
from monitor.models.labels import read_thresholds
from monitor.models.translation import Translation, translation_of
from monitor.store import species, stations
from monitor.store.database import Db, reading
from monitor.store.garbled import garbled_as_damage
from monitor.store.query import Thresholds
from monitor.store.records import Records
from monitor.store.stations import StationRow

log = logging.getLogger(__name__)

YEARS = range(1000, 9000)


def _time_s(text: str, zone: tzinfo, *, is_end: bool) -> float:
    """A date alone means the day's beginning, or with `is_end` its end."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f"write {text!r} as a date such as 2027-05-01, or 2027-05-01T04:30"
        ) from None
    if moment.year not in YEARS:  # before or after every record, and too far to reckon with
        return math.inf if moment.year > YEARS[0] else -math.inf
    is_date_alone = len(text) <= len("2027-05-01")
    if is_end and is_date_alone:
        moment += timedelta(days=1)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def _chosen_stations(db: Db, name: str | None, *, replay: bool) -> list[StationRow]:
    """The station of that name, or with none, all."""
    every = stations.every(db, replay=replay)
    if name is None:
        return every
    chosen = [station for station in every if station.name == name]
    if not chosen:
        hint = suggestion(name, [station.name for station in every], 0)
        raise UsageError(f"the store has no station {name!r}{hint}")
    return chosen


def _totals(found: Records) -> Totals:
    totals = Totals(found.zone, has_reviews=True)
    for time_s, listened_s in found.effort():
        totals.add_effort(time_s, listened_s)
    for label, detections, best, first_s, last_s, confirmed in found.counts():
        times_s = [first_s, last_s]
        totals.add_detections(label.scientific_name, label.common_name, detections, best, times_s)
        totals.add_confirmed(label.scientific_name, confirmed, first_s)
    return totals


def _thresholds(
    db: Db, min_confidence: float | None, path: Path | None, translation: Translation
) -> Thresholds:
    """A species that the store lacks has nothing to leave out, but its name may be a slip."""
    labels = species.labels(db, untranslated=True)
    ids = list(labels)
    names = translation.names(list(labels.values()))
    by_species: dict[int, float] = {}
    unheard = []
    for name, threshold in (read_thresholds(path) if path else {}).items():
        column = names.find(name)
        if column is None:
            unheard.append(name)
            if hint := names.hint(name):
                log.warning("%s: the store has no %r%s", path, name, hint)
        elif by_species.setdefault(ids[column], threshold) != threshold:
            raise UsageError(f"{path}: {name} already has another threshold, under another name")
    if unheard:
        log.info(
            "%s: the store lacks %d of its species, such as %r", path, len(unheard), unheard[0]
        )
    return Thresholds(min_confidence or 0, by_species)


def _check_as_published(form: str, *others: object) -> None:
    """Only a table with a column for the verdict may hold rejected detections."""
    if form in ("audacity", "camtrap-dp") or any(other is not None for other in others):
        raise UsageError(
            "--as-published lists every detection, as csv, raven, jsonl or table, "
            "with no summary and no threshold"
        )


def records(
    context: Context,
    data_dir: options.DataDir = None,
    form: Annotated[
        Literal["jsonl", "csv", "raven", "audacity", "table", "camtrap-dp"], Option("--format")
    ] = "jsonl",
    output: Annotated[
        Path | None, Option(help="A file; for camtrap-dp a folder, by default camtrap-dp.")
    ] = None,
    summary: Annotated[By | None, Option(help="Write totals instead of detections.")] = None,
    since: Annotated[
        str | None, Option(help="The first day or time, in the station's zone.")
    ] = None,
    until: Annotated[str | None, Option(help="The last day or time.")] = None,
    station: Annotated[
        str | None, Option(help="Only this station, out of a fleet's store.")
    ] = None,
    replays: Annotated[
        bool, Option("--replays", help="Replays that a dashboard stored, instead of live history.")
    ] = False,
    min_confidence: Annotated[
        float | None, Option(help="Leave out unreviewed detections under this confidence.")
    ] = None,
    thresholds: options.Thresholds = None,
    as_published: Annotated[
        bool,
        Option("--as-published", help="The model's own answers, rejected ones too, with verdicts."),
    ] = False,
    config: options.ConfigOption = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
    language: options.Language = None,
    species_names: options.SpeciesNames = None,
) -> None:
    """Write out what a station has stored, as your reviews have corrected it."""
    settings = options.settings_of(context)
    check_summary_format(summary, form)
    if as_published:
        _check_as_published(form, summary, min_confidence, thresholds)
    target = None if output == Path("-") else output
    data_folder = settings.data_folder()
    inputs = chain(settings_inputs(context, settings), [data_folder / "thresholds.csv"])
    translation = translation_of(settings)
    with garbled_as_damage(data_folder), reading(data_folder, translation) as db:
        name = settings.station if station else None
        found = Records(db, _chosen_stations(db, name, replay=replays))
        own_thresholds = settings.thresholds if thresholds else None
        found = replace(
            found, thresholds=_thresholds(db, min_confidence, own_thresholds, translation)
        )
        if since:
            found = replace(found, since_s=_time_s(since, found.zone, is_end=False))
        if until:
            found = replace(found, until_s=_time_s(until, found.zone, is_end=True))
        if found.since_s >= found.until_s and since and until:
            raise UsageError(f"--since {since} is not before --until {until}")
        if form == "camtrap-dp":
            from monitor.formats.camtrap import write_package

            folder = target or Path(form)
            check_folder("--output", folder, inputs)
            write_package(found, data_folder, folder, settings.place, translation)
            log.info("wrote the package %s", folder)
            return
        if target:
            check_files({"--output": target}, inputs)
        with opened(target, is_atomic=True) as out:
            bodies = found.bodies(as_published=as_published)
            if summary:
                _totals(found).write(summary, form, out)
            elif form == "jsonl":
                out.writelines(f"{body}\n" for body in bodies)
            else:
                write_reports(
                    map(StoredReport.model_validate_json, bodies), form, out, history=True
                )
