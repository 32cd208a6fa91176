"""The store's part in a backup and in a restore."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from monitor.common.errors import SongpostError
from monitor.store import migrations
from monitor.store.clips import clip_path
from monitor.store.database import Db, Store
from monitor.store.integrity import (
    FILE,
    StoreDamaged,
    check_version,
    plain_errors,
    reader,
)
from monitor.store.snapshot import copy_open, copy_untouched

# The name of a fact: the paths of the files that the station's settings named when it last ran.
FILES_IN_USE = "files in use"


class Holdings(NamedTuple):
    detections: int
    clips: int


def _holdings(db: Db) -> Holdings:
    counts = "SELECT (SELECT count(*) FROM detections), (SELECT count(*) FROM clips)"
    return Holdings(*db.execute(counts).fetchone())


def _keep_clips(db: Db, is_kept: Callable[[str], bool]) -> None:
    """Forget the other clips. `is_kept` takes a report's id."""
    listed = db.execute("SELECT report, id FROM clips LEFT JOIN reports ON seq = report").fetchall()
    for seq, report_id in listed:
        if not (re.fullmatch(r"[\w-]+", str(report_id or "")) and is_kept(report_id)):
            db.execute("DELETE FROM clips WHERE report = ?", (seq,))


class StoreCopy:
    """The store of a data folder at one moment, in its own schema, as a file in `scratch`."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self.path = scratch / FILE
        with plain_errors(folder, "make a copy of"), closing(reader(folder)) as db:
            copy_open(db, self.path)
        try:
            check_version(scratch, whole=True)
        except StoreDamaged:
            raise StoreDamaged(folder, "some of its pages cannot be read") from None

    def fact(self, name: str) -> str | None:
        with closing(sqlite3.connect(self.path)) as db:
            row = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def finish(self, add_clip: Callable[[str], bool]) -> Holdings:
        """Hand over each clip's report id. A clip that has gone meanwhile is forgotten."""
        with (
            plain_errors(self._folder, "make a copy of"),
            closing(sqlite3.connect(self.path)) as db,
        ):
            db.execute("PRAGMA journal_mode = DELETE")
            _keep_clips(db, add_clip)
            db.commit()
            return _holdings(db)


def copy_other_database(path: Path, copy: Path) -> None:
    try:
        copy_untouched(path, copy)
    except sqlite3.DatabaseError as error:
        raise SongpostError(f"cannot make a copy of {path}: {error}") from None


def _columns(db: Db) -> set[tuple[str, str]]:
    return set(
        db.execute(
            """SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c
               WHERE m.type = 'table' AND m.name NOT GLOB 'sqlite_*'"""
        )
    )


def check_and_upgrade(folder: Path) -> Holdings:
    """Make a store that has just been unpacked ready for use, or raise StoreDamaged."""
    check_version(folder, whole=True)
    with closing(sqlite3.connect(":memory:")) as new:
        migrations.create_tables(new)
        needed = _columns(new)
    try:
        with Store(folder) as store, store.transaction() as db:
            if not needed <= _columns(db):
                raise StoreDamaged(folder, "some of its tables are missing")
            _keep_clips(db, lambda report_id: clip_path(folder, report_id).is_file())
            # They were another machine's, and the next backup would take in whatever they name.
            db.execute("DELETE FROM facts WHERE name = ?", (FILES_IN_USE,))
            return _holdings(db)
    except sqlite3.DatabaseError as error:
        raise StoreDamaged(folder, error) from None
