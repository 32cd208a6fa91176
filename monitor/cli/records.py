"""`songpost records`"""

import logging
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from monitor.cli import options
from monitor.common.config import suggestion
from monitor.common.errors import UsageError
from monitor.formats.destination import opened
from monitor.formats.summaries import By, Totals, check_summary_format
from monitor.formats.tables import write_reports
from monitor.messages import Report
from monitor.store import stations
from monitor.store.database import Db, open_reader
from monitor.store.records import Records
from monitor.store.stations import StationRow

log = logging.getLogger(__name__)


def _time_s(text: str, zone: tzinfo, *, is_end: bool) -> float:
    """A date alone means the day's beginning, or with `is_end` its end."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f"write {text!r} as a date such as 2027-05-01, or 2027-05-01T04:30"
        ) from None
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
    totals = Totals(found.zone)
    for time_s, listened_s in found.effort():
        totals.add_effort(time_s, listened_s)
    for label, detections, best, first_s, last_s in found.counts():
        times_s = [first_s, last_s]
        totals.add_detections(label.scientific_name, label.common_name, detections, best, times_s)
    return totals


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
    config: options.ConfigOption = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
) -> None:
    """Write out what a station has stored."""
    settings = options.settings_of(context)
    check_summary_format(summary, form)
    with closing(open_reader(settings.data_folder())) as db:
        name = settings.station if station else None
        found = Records(db, _chosen_stations(db, name, replay=replays))
        if since:
            found = replace(found, since_s=_time_s(since, found.zone, is_end=False))
        if until:
            found = replace(found, until_s=_time_s(until, found.zone, is_end=True))
        if form == "camtrap-dp":
            from monitor.formats.camtrap import write_package

            write_package(found, settings.data_folder(), output or Path(form), settings.place)
            log.info("wrote the package %s", output or form)
            return
        with opened(output) as out:
            if summary:
                _totals(found).write(summary, form, out)
            elif form == "jsonl":
                out.writelines(f"{body}\n" for body in found.bodies())
            else:
                reports = map(Report.model_validate_json, found.bodies())
                write_reports(reports, form, out, history=True)
