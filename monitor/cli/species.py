"""`songpost models species`"""

import logging
import math
import sys
from datetime import datetime
from typing import Annotated, Literal

from typer import Context, Option

from monitor.cli import options
from monitor.common.errors import UsageError
from monitor.common.place import week_of_48
from monitor.formats.cells import aligned, plain, write_csv
from monitor.models.bundle import Bundle, find_bundle
from monitor.models.model import Model
from monitor.models.translation import translation_of
from monitor.pipeline.species_filter import WEEKS, WHOLE_YEAR, SpeciesFilter
from monitor.settings import Settings

log = logging.getLogger(__name__)

COLUMNS = ("scientific_name", "common_name", "occurrence")

Row = tuple[str, str, float | None]


def _week(week: int | None, day: datetime | None, settings: Settings) -> int:
    if week is None:
        return week_of_48(day or datetime.now(settings.station_zone))
    if day:
        raise UsageError("give --week or --date, not both")
    if week not in (*WEEKS, WHOLE_YEAR):
        raise UsageError("give a --week from 1 to 48, four to a month, or -1 for the whole year")
    return week


def _rows(settings: Settings, week: int) -> list[Row]:
    """The species that can be reported, the likeliest first."""
    model = Model(Bundle.load(find_bundle(settings.model)))
    translation = translation_of(settings, model.manifest.labels)
    species_filter = SpeciesFilter(model, settings, translation=translation)
    for note in species_filter.notes:
        log.info("note: %s", note)
    labels = translation.of_labels(model.manifest.labels)
    place = settings.place
    thresholds = species_filter.in_week(place, week) if place else species_filter.thresholds
    if thresholds is None:
        return []
    chances = species_filter.occurrence(place, week).tolist() if place else [math.nan] * len(labels)
    rows = [
        (label.scientific_name, label.common_name, None if math.isnan(chance) else round(chance, 4))
        for label, chance, threshold in zip(labels, chances, thresholds, strict=True)
        if math.isfinite(threshold)
    ]
    return sorted(rows, key=lambda row: (row[2] is None, -(row[2] or 0), row[0]))


def species(
    context: Context,
    week: Annotated[
        int | None, Option(help="From 1 to 48, or -1 for the whole year; by default this week.")
    ] = None,
    day: Annotated[
        datetime | None,
        Option("--date", formats=["%Y-%m-%d"], metavar="DATE", help="Such as 2026-05-22."),
    ] = None,
    min_occurrence: Annotated[
        float | None, Option(help="How likely a species must be; by default 0.03.")
    ] = None,
    form: Annotated[
        Literal["table", "csv", "list"],
        Option("--format", help="A list is BirdNET's species list, for --species-list."),
    ] = "table",
    config: options.ConfigOption = None,
    model: options.ModelOption = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
    species_list: options.SpeciesList = None,
    language: options.Language = None,
    species_names: options.SpeciesNames = None,
) -> None:
    """Print the species that a model can report at a place in a week."""
    settings = options.settings_of(context)
    week = _week(week, day, settings)
    rows = _rows(settings, week)
    if form == "list":
        for scientific_name, common_name, _ in rows:
            print(plain(f"{scientific_name}_{common_name}"))
    elif form == "csv":
        write_csv(sys.stdout, [COLUMNS, *rows])
    else:
        print(aligned([COLUMNS, *rows]))
    when = "over the year" if week == WHOLE_YEAR else f"in week {week} of 48"
    log.info(
        "%d species %s", len(rows), when if settings.place else "in all, since no place is set"
    )
