"""The SQLite store of a data folder: one connection that writes, and any number that read."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, Self

from filelock import BaseFileLock, FileLock, Timeout

from monitor.common.errors import SongpostError
from monitor.models.translation import UNTRANSLATED, Translation
from monitor.store import migrations
from monitor.store.integrity import (
    FILE,
    SCHEMA_VERSION,
    StoreDamaged,
    StoreUnavailable,
    check_version,
    check_writable,
    plain_errors,
    reader,
)
from monitor.store.translated import translate

__all__ = [
    "FILE",
    "Db",
    "ReadError",
    "Row",
    "Store",
    "StoreUnavailable",
    "each_row",
    "lock_folder",
    "reader",
    "reading",
    "rows",
]

PRAGMAS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 8388608;"""

PATIENCE_S = {"alone": 5, "owner": 60, "guest": 60}  # for another program's write

# A survey is its store's owner, and its dashboard a guest, which writes reviews between its writes.
Role = Literal["alone", "owner", "guest"]
Db = sqlite3.Connection
Row = dict[str, Any]  # by column
ReadError = sqlite3.DatabaseError  # as when the disk fails under a reader, or a page is damaged


def each_row(db: Db, sql: str, **values: Any) -> Iterator[Row]:
    cursor = db.execute(sql, values)
    columns = [column[0] for column in cursor.description]
    return (dict(zip(columns, row, strict=True)) for row in cursor)


def rows(db: Db, sql: str, **values: Any) -> list[Row]:
    return list(each_row(db, sql, **values))


@contextmanager
def reading(folder: Path, translation: Translation = UNTRANSLATED) -> Iterator[Db]:
    """Read the store of a folder that the user named. An older one is upgraded only in a copy."""
    version = check_version(folder)
    if not version:
        raise SongpostError(f"{folder} holds no records; give a station's folder with --data-dir")
    with plain_errors(folder, "read"), closing(reader(folder)) as db:
        if version == SCHEMA_VERSION:
            translate(db, translation)
            yield db
            return
        with closing(sqlite3.connect("")) as temporary:
            db.backup(temporary)
            migrations.migrate(temporary, version)
            translate(temporary, translation)
            yield temporary


def lock_folder(folder: Path) -> BaseFileLock:
    """The lock that lets one program write to a data folder. The caller releases it."""
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SongpostError(
            f"another Songpost is using {folder}; stop it, or choose another --data-dir"
        ) from None
    return lock


class Store:
    """Owns a data folder. On a full disk it still opens, and connects once there is room."""

    def __init__(self, folder: Path, role: Role = "alone") -> None:
        self.folder = folder
        self._role = role
        self.translation = UNTRANSLATED  # of the names that leave it, in messages and on pages
        self.damage: StoreDamaged | None = None  # that any thread has met
        self._db: Db | None = None
        self._is_closed = False
        self._lock = threading.RLock()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        check_writable(folder)
        self._folder_lock = None if role == "guest" else lock_folder(folder)
        try:
            with self.transaction():
                pass  # creates or upgrades the store, or refuses one that is damaged or too new
        except SongpostError as error:
            if self.damage or not isinstance(error, StoreUnavailable):
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _upgrade(self, db: Db, version: int) -> None:
        try:
            with plain_errors(self.folder, "upgrade"):
                migrations.keep_copy(db, self.folder, version)
                migrations.migrate(db, version)
        except StoreDamaged:
            raise
        except (StoreUnavailable, OSError) as error:
            raise SongpostError(
                f"{error}; its records are unchanged. An upgrade needs room for two more copies"
            ) from None

    def _connect(self) -> Db:
        version = check_version(self.folder)
        if not version:
            try:
                migrations.create(self.folder)
            except OSError as error:
                raise StoreUnavailable(f"cannot create {self.folder / FILE}: {error}") from None
        db = sqlite3.connect(
            self.folder / FILE,
            timeout=PATIENCE_S[self._role],
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            db.executescript(PRAGMAS)
            if 0 < version < SCHEMA_VERSION:
                self._upgrade(db, version)
        except (sqlite3.Error, SongpostError):
            db.close()
            raise
        return db

    @contextmanager
    def transaction(self) -> Iterator[Db]:
        """All of it reaches the disk, or none. One that only reads costs no write."""
        with self._lock:
            if self._is_closed:  # a thread has outlasted the shutdown
                raise StoreUnavailable(f"{self.folder / FILE} has been closed")
            try:
                with plain_errors(self.folder, "write to"):
                    if self._db is None:
                        self._db = self._connect()
                    db = self._db
                    # One that has begun by reading cannot wait for another program's write.
                    db.execute("BEGIN" if self._role == "alone" else "BEGIN IMMEDIATE")
                    try:
                        yield db
                        db.execute("COMMIT")
                    finally:
                        db.rollback()
            except StoreDamaged as damage:
                self.damage = damage
                raise

    def reader(self) -> Db:
        """A new connection that only reads, in the user's language. The caller closes it."""
        db = reader(self.folder)
        try:
            translate(db, self.translation)
        except ReadError:
            db.close()
            raise
        return db

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._db:
                self._db.close()
            if self._folder_lock:
                self._folder_lock.release()
