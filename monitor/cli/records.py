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
from monitor.formats.summaries import By, check_summary_format
from monitor.formats.tables import write_reports
from monitor.messages import Report
from monitor.store.database import open_reader
from monitor.store.records import Records

log = logging.getLogger(__name__)


def _time_s(text: str, zone: tzinfo, *, is_end: bool) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f"write {text!r} as a date such as 2027-05-01, or 2027-05-01T04:30"
        ) from None
    moment += timedelta(days=is_end and len(text) <= len("2027-05-01"))
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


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
        stations = dict(
            db.execute("SELECT id, name FROM stations WHERE replay = ?", (replays,)).fetchall()
        )
        if station and settings.station not in stations.values():
            raise UsageError(
                f"the store has no station {settings.station!r}{suggestion(station, stations.values(), 0)}"
            )
        found = Records(
            db,
            {
                row: name
                for row, name in stations.items()
                if not station or name == settings.station
            },
        )
        found = replace(
            found,
            since_s=_time_s(since, found.zone, is_end=False) if since else found.since_s,
            until_s=_time_s(until, found.zone, is_end=True) if until else found.until_s,
        )
        if form == "camtrap-dp":
            from monitor.formats.camtrap import write_package

            write_package(found, settings.data_folder(), output or Path(form), settings.place)
            log.info("wrote the package %s", output or form)
            return
        with opened(output) as out:
            if summary:
                found.totals().write(summary, form, out)
            elif form == "jsonl":
                out.writelines(f"{body}\n" for body in found.bodies())
            else:
                write_reports(
                    map(Report.model_validate_json, found.bodies()), form, out, history=True
                )
