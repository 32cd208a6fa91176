"""Whether a data folder's store can be used. Nothing here writes."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from monitor.common.errors import SongpostError

SCHEMA_VERSION = 2
FILE = "songpost.db"
LOG_FILE = f"{FILE}-wal"
CLIP_FILES = f"clips/??/{'[0-9a-f]' * 32}.flac"
CHECKED_WHOLE_BYTES = 64 << 20  # a larger store would hold up a start; its damage shows in use
DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StoreTooNew(SongpostError):
    """A later release wrote it."""


class StoreUnavailable(SongpostError):
    """The disk is full or failing. The same call may work later."""


class StoreDamaged(StoreUnavailable):
    """Waiting will not mend this one."""

    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(
            f"{folder / FILE} is damaged ({cause}); restore it from a backup, "
            "or start a new one with another --data-dir"
        )


@contextmanager
def plain_errors(folder: Path, action: str) -> Iterator[None]:
    """Turn SQLite's errors about the file or the disk into ours. A fault in our SQL passes."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code in DAMAGE_CODES:
            raise StoreDamaged(folder, error) from None
        if code == sqlite3.SQLITE_ERROR or not isinstance(error, sqlite3.OperationalError):
            raise
        raise StoreUnavailable(f"cannot {action} {folder / FILE}: {error}") from None


def reader(folder: Path, *, immutable: bool = False) -> sqlite3.Connection:
    """A connection that cannot write. An immutable one creates no file beside the store either."""
    if not os.access(folder, os.W_OK) and not (folder / LOG_FILE).exists():
        immutable = True  # SQLite could not create the log that it otherwise needs, even to read
    uri = f"{(folder / FILE).absolute().as_uri()}?mode=ro&immutable={int(immutable)}"
    return sqlite3.connect(uri, uri=True, check_same_thread=False)


def _has_sound_pages(db: sqlite3.Connection) -> bool:
    db.text_factory = bytes
    try:
        return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == b"ok")
    except UnicodeDecodeError:  # SQLite's complaint quotes a damaged schema
        return False


def check_version(folder: Path, *, whole: bool = False) -> int:
    """The schema version, 0 if there is no store. One that is damaged or newer is refused.

    Every page is checked if the store is small, or with `whole`.
    """
    has_log = (folder / LOG_FILE).exists()
    if not (folder / FILE).exists():
        if has_log and (folder / LOG_FILE).stat().st_size:
            raise StoreDamaged(folder, f"it is gone, and only {LOG_FILE} is left")
        if any(folder.glob(CLIP_FILES)):
            raise StoreDamaged(folder, "it is gone, and only its clips are left")
        return 0
    size_bytes = (folder / FILE).stat().st_size
    if not size_bytes:
        raise StoreDamaged(folder, "it is empty")
    with plain_errors(folder, "open"), closing(reader(folder, immutable=not has_log)) as db:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > SCHEMA_VERSION:
            raise StoreTooNew(
                f"{folder / FILE} was written by a newer Songpost (schema {version}); "
                "upgrade to open it"
            )
        if version < 1:
            raise StoreDamaged(folder, "it holds no Songpost records")
        is_checked = whole or size_bytes <= CHECKED_WHOLE_BYTES
        if is_checked and not _has_sound_pages(db):
            raise StoreDamaged(folder, "some of its pages cannot be read")
    return version


def check_writable(folder: Path) -> None:
    for path in (folder, folder / FILE, folder / LOG_FILE, folder / f"{FILE}-shm"):
        if path.exists() and not os.access(path, os.W_OK):
            raise SongpostError(
                f"{path} is read-only; make it writable for this user, or choose another --data-dir"
            )


def check_store(folder: Path) -> None:
    """Raise if a station could not use the folder's store. A station may be running on it."""
    check_version(folder, whole=True)
    check_writable(folder)
