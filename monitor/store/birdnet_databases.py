"""Reading the databases of BirdNET-Pi and BirdNET-Go. Their columns tell them apart."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from monitor.common.errors import SongpostError, UsageError
from monitor.store.database import Db
from monitor.store.snapshot import copy_untouched, is_database

PI = "BirdNET-Pi"
GO = "BirdNET-Go"
WANTED = "give BirdNET-Pi's birds.db or BirdNET-Go's birdnet.db"


class ForeignRow(NamedTuple):
    """A detection as the other program wrote it. Any value may be nonsense."""

    number: int
    day: str | None  # local; None if `time` is in Unix seconds
    time: str | float | None
    instant: str | None  # near that time, with an offset from UTC
    scientific_name: str | None
    common_name: str | None
    confidence: float | str | None
    source: str | None
    model: str | None
    review: str | None
    clip: str | None
    latitude: float | str | None
    longitude: float | str | None


class ForeignDatabase(NamedTuple):
    program: str
    rows: Iterator[ForeignRow]  # in the order in which they were written


class _Tables:
    """Releases of those programs differ in the columns and tables that are not essential."""

    def __init__(self, db: Db) -> None:
        self._db = db
        self._columns: dict[str, set[str]] = {}
        for table, column in db.execute(
            """SELECT lower(m.name), lower(c.name) FROM sqlite_master m, pragma_table_info(m.name) c
               WHERE m.type = 'table' AND m.rootpage"""
        ):
            self._columns.setdefault(table, set()).add(column)

    def has(self, table: str, columns: str) -> bool:
        return set(columns.split()) <= self._columns.get(table, set())

    def is_empty(self, table: str) -> bool:
        return not self._db.execute(f"SELECT 1 FROM {table}").fetchone()

    def value(self, table: str, column: str) -> str:
        return f"{table}.{column}" if self.has(table, column) else "NULL"

    def text(self, table: str, column: str) -> str:
        return f"CAST({self.value(table, column)} AS TEXT)"

    def join(self, table: str, key: str) -> str:
        """To a row of `detections`, if there is such a table."""
        if self.has(table, "id") and self.has("detections", key):
            return f"LEFT JOIN {table} ON {table}.id = detections.{key}"
        self._columns.pop(table, None)
        return ""

    def reviews(self, table: str, key: str, detections: str) -> str:
        """A join that gives `review`: the latest, should a detection have several."""
        latest = "SELECT NULL AS reviewed, NULL AS review"
        if self.has(table, f"{key} verified"):
            latest = f"""SELECT {key} + 0 AS reviewed, CAST(verified AS TEXT) AS review, max(rowid)
                         FROM {table} GROUP BY 1"""
        self._db.execute(f"CREATE TEMP TABLE latest_reviews AS {latest}")
        self._db.execute("CREATE INDEX temp.by_reviewed ON latest_reviews (reviewed)")
        return f"LEFT JOIN latest_reviews ON reviewed = +{detections}.id"


def _pi(tables: _Tables) -> str:
    text = partial(tables.text, "detections")
    value = partial(tables.value, "detections")
    # Only a clip's name says which stream it came from, as in ...-birdnet-RTSP_2-05:04:03.mp3.
    stream = f"substr({text('file_name')}, instr({text('file_name')}, 'RTSP_') + 5)"
    source = f"iif(instr({text('file_name')}, 'RTSP_'), 'rtsp-' || CAST({stream} AS INTEGER), NULL)"
    return f"""
        SELECT rowid, ifnull({text("date")}, ''), {text("time")}, NULL, {text("sci_name")},
               {text("com_name")}, confidence, {source}, NULL, NULL, {text("file_name")},
               {value("lat")}, {value("lon")}
        FROM detections ORDER BY rowid"""


def _older_go(tables: _Tables) -> str:
    text = partial(tables.text, "notes")
    value = partial(tables.value, "notes")
    return f"""
        SELECT notes.id, ifnull({text("date")}, ''), {text("time")}, {text("begin_time")},
               {text("scientific_name")}, {text("common_name")}, confidence, {text("source_node")},
               NULL, review, {text("clip_name")}, {value("latitude")}, {value("longitude")}
        FROM notes {tables.reviews("note_reviews", "note_id", "notes")} ORDER BY notes.id"""


def _newer_go(tables: _Tables) -> str:
    joins = [
        tables.join("labels", "label_id"),
        tables.join("ai_models", "model_id"),
        tables.join("audio_sources", "source_id"),
        tables.reviews("detection_reviews", "detection_id", "detections"),
    ]
    value = partial(tables.value, "detections")
    # A source's address, and even its name, may hold a password. So its number stands for it.
    source = value("source_id")
    version = f"ifnull(' ' || {tables.text('ai_models', 'version')}, '')"
    return f"""
        SELECT detections.id, NULL, detected_at, NULL, {tables.text("labels", "scientific_name")},
               NULL, detections.confidence, CAST({source} AS TEXT),
               {tables.text("ai_models", "name")} || {version}, review,
               {tables.text("detections", "clip_name")}, {value("latitude")}, {value("longitude")}
        FROM detections {" ".join(joins)} ORDER BY detections.id"""


def _program_and_query(tables: _Tables, path: Path) -> tuple[str, str]:
    has_notes = tables.has("notes", "id date time scientific_name confidence")
    is_newer = tables.has("detections", "id label_id detected_at confidence")
    if is_newer and tables.has("labels", "id scientific_name"):
        is_unused = has_notes and tables.is_empty("detections")
        return GO, _older_go(tables) if is_unused else _newer_go(tables)
    if has_notes:
        return GO, _older_go(tables)
    if tables.has("detections", "date time sci_name confidence"):
        return PI, _pi(tables)
    if tables.has("reports", "body"):
        raise UsageError(f"{path} is Songpost's own store; move that with `songpost backup`")
    raise UsageError(f"{path} has no table of detections that Songpost knows; {WANTED}")


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise SongpostError(
            f"cannot read {path} ({error}), so nothing was imported; stop the program that "
            "writes it, copy it again, and check that the data folder has room for a copy"
        ) from None


def _rows(db: Db, query: str, path: Path) -> Iterator[ForeignRow]:
    with _plain_errors(path):
        yield from map(ForeignRow._make, db.execute(query))


def check_is_database(path: Path) -> None:
    if not path.exists():
        raise UsageError(f"there is no file {path}; {WANTED}")
    if not is_database(path):
        raise UsageError(f"{path} is not an SQLite database; {WANTED}")


@contextmanager
def open_copy(path: Path, scratch: Path) -> Iterator[ForeignDatabase]:
    """Read a database through a copy of it in the folder `scratch`."""
    copy = scratch / "copy.db"
    with _plain_errors(path):
        copy_untouched(path, copy)
    with closing(sqlite3.connect(copy)) as db:
        db.text_factory = partial(str, encoding="utf-8", errors="replace")
        with _plain_errors(path):
            program, query = _program_and_query(_Tables(db), path)
        yield ForeignDatabase(program, _rows(db, query, path))
