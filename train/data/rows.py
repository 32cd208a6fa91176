"""Reading a recording from a row of a CSV, whose dates and places people write in many ways."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from dateutil import parser

from monitor.common.place import Place
from monitor.common.tables import Row, listed_path
from monitor.common.text import tidy
from monitor.evaluation.label_rows import background_species
from monitor.evaluation.label_tables import CODE, FILE, SPECIES
from train.data.recording import Recording, bird_recording, noise_recording
from train.data.species import species_in

log = logging.getLogger(__name__)

SPREADSHEET_EPOCH = date(1899, 12, 30)
FILLINGS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))


def _path(row: Row) -> Path:
    folder = row.table.path.parent
    name = row.text(*FILE)
    listed = listed_path(row, name, folder)
    if code := row.text("primary_label"):  # BirdCLEF, whose folders differ by year
        for subfolder in ("train_audio", f"train_audio/{code}", f"train_short_audio/{code}"):
            if (folder / subfolder / name).exists():
                return folder / subfolder / name
    return listed


def _place(row: Row) -> Place | None:
    latitude = row.number("latitude", "lat", unit="latitude")
    longitude = row.number("longitude", "lon", "lng", unit="longitude")
    if latitude is None or longitude is None:
        return None
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise row.error(f"{latitude}, {longitude} is no place on Earth")
    elevation_m = row.number("elevation_m", "elevation", unit="m")
    return Place(latitude, longitude, elevation_m)


def _possible_dates(text: str) -> set[date]:
    """What the text means with the month or the day first, whatever fills in a missing part."""
    begins_with_year = re.match(r"\d{4}", text)
    orders = [False] if begins_with_year else [False, True]
    return {
        parser.parse(text, dayfirst=order, default=filling).date()
        for order in orders
        for filling in FILLINGS
    }


def _date(row: Row) -> str:
    """In ISO form where that is certain. Any other text still tells one day from another."""
    text = row.text("date")
    if not text or re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text
    if re.fullmatch(r"[2-6]\d{4}", text):  # a spreadsheet's count of days
        return str(SPREADSHEET_EPOCH + timedelta(days=int(text)))
    with suppress(ValueError, OverflowError):
        dates = _possible_dates(text)
        if len(dates) == 1:
            return str(dates.pop())
    log.warning(
        "%s", row.error(f"the date {text!r} is unclear, so it is not used; write YYYY-MM-DD")
    )
    return text


def _time(row: Row) -> str:
    """As hours and minutes where it can be read, and otherwise as it is written."""
    text = row.text("time")
    with suppress(ValueError, OverflowError):
        if ":" in text and not re.fullmatch(r"\d?\d:\d\d", text):
            return f"{parser.parse(text):%H:%M}"
    return text


def read_row(row: Row, codes: dict[str, str], *, birds: bool) -> Recording:
    """A row of a table of birds, or of a table of sound without birds."""
    path = _path(row)
    recordist = tidy(row.text("recordist", "author"))
    licence = row.text("licence", "license")
    if not birds:
        recording = noise_recording(path, row.text("label"))
        return replace(recording, recordist=recordist, licence=licence)
    written = row.text(*SPECIES)
    if not written:
        raise row.error("no species is named")
    name, *others = species_in(written, row.text(*CODE), codes)
    if others:
        raise row.error(
            f"{written!r} holds several names; keep one, "
            "and put the rest under background_species or common_name"
        )
    return replace(
        bird_recording(path, name, row.text("common_name")),
        recordist=recordist,
        licence=licence,
        place=_place(row),
        date=_date(row),
        time=_time(row),
        background=background_species(row),
    )
