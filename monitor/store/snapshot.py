"""Copies of SQLite files that hold one moment whole, even while a program writes to them."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from monitor.common.files import real_path

MAGIC = b"SQLite format 3\0"
HEADER_BYTES = 100
LOGS = ("-wal", "-journal")  # end the names of the files that hold a database's latest changes
SIDE_FILES = (*LOGS, "-shm")
PATIENCE_S = 30  # for a writer's lock


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEADER_BYTES)


def is_database(path: Path) -> bool:
    return path.is_file() and _header(path).startswith(MAGIC)


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _state(path: Path) -> dict[str, tuple[int, int, bytes]]:
    """Of a database and its logs, by the ending of their names."""
    state = {}
    for ending in ("", *LOGS):
        file = _beside(path, ending)
        with suppress(FileNotFoundError):
            status = file.stat()
            state[ending] = status.st_size, status.st_mtime_ns, _header(file)
    return state


def copy_open(db: sqlite3.Connection, copy: Path) -> None:
    """In one read, which holds up no writer of a database that has a write-ahead log."""
    with closing(sqlite3.connect(copy)) as target:
        target.execute("PRAGMA journal_mode = OFF")
        db.backup(target)


def _copy_if_at_rest(path: Path, copy: Path) -> bool:
    before = _state(path)
    with suppress(FileNotFoundError):  # a log has just ended
        for ending in before:
            shutil.copyfile(_beside(path, ending), _beside(copy, ending))
        if _state(path) == before:
            return True
    for ending in before:
        _beside(copy, ending).unlink(missing_ok=True)
    return False


def copy_untouched(path: Path, copy: Path) -> None:
    """Copy a database as one file, and change nothing in its folder.

    Even to read, SQLite would write files beside it. So the plain files are copied, and SQLite is
    asked only if they changed meanwhile: their owner then has those files open already.
    """
    path = real_path(path)
    if not _copy_if_at_rest(path, copy):
        uri = f"{path.as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=PATIENCE_S)) as db:
            copy_open(db, copy)
    with closing(sqlite3.connect(copy)) as db:
        db.execute("PRAGMA journal_mode = DELETE")  # takes in the logs
