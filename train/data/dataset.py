"""The recordings to learn from: a CSV, BirdCLEF's layout, a folder a species, or soundscapes."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Literal

from dateutil import parser

from monitor.audio.decode import AudioFile
from monitor.audio.files import find_recordings
from monitor.common.config import suggestion
from monitor.common.errors import SongpostError, UsageError
from monitor.common.place import Place
from monitor.common.text import Row, listed_path, read_table, tidy
from monitor.evaluation.annotations import (
    END,
    FILE,
    NO_BIRD,
    SPECIES,
    START,
    background_species,
    label_tables,
    read_annotations,
    read_label_table,
)
from monitor.models.labels import Label, Names, canonical

log = logging.getLogger(__name__)

# site: unlabelled audio of the place where a gate will work.
Kind = Literal["bird", "noise", "speech", "site"]
SHORTEST_CLIP_S = 1.0


@dataclass(frozen=True)
class Recording:
    """Points into a file: all of it, or the span of an annotation."""

    path: Path
    kind: Kind
    species: str = ""
    common_name: str = ""
    span_s: tuple[float, float] | None = None
    recordist: str = ""
    licence: str = ""
    place: Place | None = None
    date: str = ""
    time: str = ""
    background: tuple[str, ...] = ()  # other species in it, as the recordist wrote them

    @property
    def when(self) -> datetime | None:
        """Its local time, in the zone that its longitude suggests."""
        try:
            local = datetime.fromisoformat(f"{self.date}T{self.time.zfill(5)}")
        except ValueError:
            return None
        hours = round(self.place.longitude / 15) if self.place else 0
        return local.replace(tzinfo=timezone(timedelta(hours=hours)))


def _kind(label: str) -> Kind:
    return "speech" if label.casefold() == "speech" else "noise"


def _bird(path: Path, name: str, common_name: str = "", **details: object) -> Recording:
    scientific, _, common = name.partition("_")
    if " " not in scientific:  # Turdus_merula
        scientific, common = name.replace("_", " "), ""
    species = canonical(scientific)
    kind: Kind = "noise" if species.casefold() in NO_BIRD else "bird"
    species = species[0].upper() + species[1:].lower() if " " in species else species
    return Recording(path, kind, species, tidy(common_name or common) or species, **details)  # type: ignore[arg-type]


def _place(row: Row) -> Place | None:
    latitude, longitude = row.number("latitude", "lat"), row.number("longitude", "lon", "lng")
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


def _date(row: Row) -> str:
    """In ISO form where that is certain. Any other text still tells one day from another."""
    text = row.text("date")
    if not text or re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text
    if re.fullmatch(r"[2-6]\d{4}", text):  # a spreadsheet's count of days
        return str(date(1899, 12, 30) + timedelta(int(text)))
    with suppress(ValueError, OverflowError):
        orders = (False,) if re.match(r"\d{4}", text) else (False, True)
        if len(days := {parser.parse(text, dayfirst=first).date() for first in orders}) == 1:
            return str(days.pop())
    log.warning(
        "%s", row.error(f"the date {text!r} is unclear, so it is not used; write YYYY-MM-DD")
    )
    return text


def _time(row: Row) -> str:
    text = row.text("time")
    with suppress(ValueError, OverflowError):
        if ":" in text and not re.fullmatch(r"\d?\d:\d\d", text):
            return f"{parser.parse(text):%H:%M}"
    return text


def _from_row(row: Row, birds: bool) -> Recording:
    folder, name = row.path.parent, row.text(*FILE)
    path = listed_path(row, name, folder)
    if code := row.text("primary_label"):  # BirdCLEF's folders differ by year
        homes = ("train_audio", f"train_audio/{code}", f"train_short_audio/{code}")
        path = next(
            (folder / home / name for home in homes if (folder / home / name).exists()), path
        )
    recordist, licence = tidy(row.text("recordist", "author")), row.text("licence", "license")
    if not birds:
        return Recording(
            path.resolve(), _kind(row.text("label")), recordist=recordist, licence=licence
        )
    if not row.text(*SPECIES):
        raise row.error("no species is named")
    return _bird(
        path.resolve(),
        row.text(*SPECIES),
        row.text("common_name"),
        recordist=recordist,
        licence=licence,
        place=_place(row),
        date=_date(row),
        time=_time(row),
        background=background_species(row),
    )


def _from_soundscapes(path: Path, codes: dict[str, str]) -> Iterator[Recording]:
    for file, events in read_annotations(path).recordings.items():
        for event in dict.fromkeys(events):
            if event.name and event.span_s:
                start_s, end_s = event.span_s
                start_s = max(0, start_s - max(0, SHORTEST_CLIP_S - (end_s - start_s)) / 2)
                span_s = (start_s, max(end_s, start_s + SHORTEST_CLIP_S))
                name = codes.get(event.name.casefold(), event.name)
                yield _bird(file.resolve(), name, span_s=span_s, recordist=file.name)


def _from_folder(folder: Path, birds: bool) -> Iterator[Recording]:
    for path in map(Path, find_recordings([str(folder)])):
        label, *rest = path.relative_to(folder).parts
        if birds and not rest:
            raise UsageError(f"{path} is in no species' folder; move it into one, or annotate it")
        yield _bird(path.resolve(), label) if birds else Recording(path.resolve(), _kind(label))


def _check(recording: Recording) -> None:
    with AudioFile(recording.path) as file:
        next(file.blocks(0))
        if recording.span_s and 0 < file.declared_s <= recording.span_s[0]:
            raise SongpostError(
                f"{recording.path} ends before its event at {recording.span_s[0]:g} s"
            )


def read_recordings(
    path: Path, *, birds: bool, codes: dict[str, str] | None = None
) -> list[Recording]:
    """Read a set and open each file in it. Every bad row is named before any training."""
    entries: Sequence[Row | Recording]
    if path.is_dir() and (path / "train_metadata.csv").exists():
        path /= "train_metadata.csv"
    if path.is_dir():
        annotated = birds and label_tables(path)
        entries = list(
            _from_soundscapes(path, codes or {}) if annotated else _from_folder(path, birds)
        )
    elif not birds:
        entries = read_table(path, FILE).rows
    else:
        table = read_label_table(path)
        timed = set(table.columns) & set(START) and set(table.columns) & set(END)
        entries = list(_from_soundscapes(path, codes or {})) if timed else table.rows
    recordings, bad = [], 0
    for entry in entries:
        try:
            recordings.append(_from_row(entry, birds) if isinstance(entry, Row) else entry)
            _check(recordings[-1])
        except SongpostError as error:
            lacks_line = not isinstance(error, UsageError)
            log.error(
                "%s", entry.error(str(error)) if isinstance(entry, Row) and lacks_line else error
            )
            bad += 1
    if bad or not recordings:
        raise SongpostError(
            f"{path}: {bad} bad rows of {len(entries)}; mend or remove them"
            if bad
            else f"{path} lists no recordings"
        )
    return list(dict.fromkeys(recordings))


def read_site(folder: Path) -> list[Recording]:
    recordings = read_recordings(folder, birds=False)
    return [Recording(row.path, "site") for row in recordings]


def choose_labels(
    recordings: Sequence[Recording], wanted: Sequence[str] | None, min_recordings: int
) -> list[Label]:
    """The species to name: those wanted, or else all that have enough recordings."""
    birds = [row for row in recordings if row.kind == "bird"]
    common = {
        row.species: row.common_name
        for row in sorted(birds, key=lambda row: row.common_name != row.species)
    }
    known = [Label(scientific_name=name, common_name=common[name]) for name in sorted(common)]
    if wanted:
        names = Names(known)
        columns = {name: names.find(name) for name in wanted}
        for name, column in columns.items():
            if column is None:
                raise UsageError(
                    f"the data has no recording of {name!r}{suggestion(name.partition('_')[0], common)}"
                )
        return [label for column, label in enumerate(known) if column in columns.values()]
    counts = Counter(row.species for row in birds)
    labels = [label for label in known if counts[label.scientific_name] >= min_recordings]
    if not labels:
        raise UsageError(
            f"no species has {min_recordings} recordings; name the species with --species-list"
        )
    if len(labels) < len(known):
        log.info(
            "%d species with under %d recordings count as other birds",
            len(known) - len(labels),
            min_recordings,
        )
    return labels
