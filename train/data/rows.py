"""Reading a recording from a row of a CSV, whose dates and places people write in many ways."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from dateutil import parser

from monitor.common.place import Place
from monitor.common.text import Row, listed_path, tidy
from monitor.evaluation.annotations import background_species
from monitor.evaluation.label_tables import FILE, SPECIES
from train.data.recording import Recording, bird_recording, noise_recording

log = logging.getLogger(__name__)

SPREADSHEET_EPOCH = date(1899, 12, 30)


def _path(row: Row) -> Path:
    folder = row.path.parent
    name = row.text(*FILE)
    listed = listed_path(row, name, folder)
    if code := row.text("primary_label"):  # BirdCLEF, whose folders differ by year
        for subfolder in ("train_audio", f"train_audio/{code}", f"train_short_audio/{code}"):
            if (folder / subfolder / name).exists():
                return folder / subfolder / name
    return listed


def _place(row: Row) -> Place | None:
    latitude = row.number("latitude", "lat")
    longitude = row.number("longitude", "lon", "lng")
    if latitude is None or longitude is None:
        return None
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise row.error(f"{latitude}, {longitude} is no place on Earth")
    elevation = row.text("elevation_m", "elevation")
    if re.fullmatch(r"[1-9]\d?[.,]\d{3}", elevation):
        raise row.error(
            f"the elevation {elevation!r} is ambiguous; write metres without a thousands mark"
        )
    return Place(latitude, longitude, row.number("elevation_m", "elevation"))


def _possible_dates(text: str) -> set[date]:
    """What the text means with the month before the day, and with the day before the month."""
    dates = {parser.parse(text, dayfirst=False).date()}
    begins_with_year = re.match(r"\d{4}", text)
    if not begins_with_year:
        dates.add(parser.parse(text, dayfirst=True).date())
    return dates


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


def read_row(row: Row, *, birds: bool) -> Recording:
    """A row of a table of birds, or of a table of sound without birds."""
    path = _path(row)
    recordist = tidy(row.text("recordist", "author"))
    licence = row.text("licence", "license")
    if not birds:
        recording = noise_recording(path, row.text("label"))
        return replace(recording, recordist=recordist, licence=licence)
    name = row.text(*SPECIES)
    if not name:
        raise row.error("no species is named")
    return replace(
        bird_recording(path, name, row.text("common_name")),
        recordist=recordist,
        licence=licence,
        place=_place(row),
        date=_date(row),
        time=_time(row),
        background=background_species(row),
    )
