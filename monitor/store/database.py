"""The SQLite store of a data folder: one connection that writes, and any number that read."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from monitor.common.errors import SongpostError

SCHEMA_VERSION = 1
FILE = "songpost.db"
PRAGMAS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 8388608;"""

Db = sqlite3.Connection
Row = dict[str, Any]  # by column
ReadError = sqlite3.OperationalError  # as when the disk fails under a reader


class StoreUnavailable(SongpostError):
    """The disk is full or failing. The same call may work later."""


def each_row(db: Db, sql: str, **values: Any) -> Iterator[Row]:
    cursor = db.execute(sql, values)
    columns = [column[0] for column in cursor.description]
    return (dict(zip(columns, row, strict=True)) for row in cursor)


def rows(db: Db, sql: str, **values: Any) -> list[Row]:
    return list(each_row(db, sql, **values))


def reader(folder: Path, *, immutable: bool = False) -> Db:
    """A connection that cannot write. An immutable one creates no file beside the store either."""
    uri = f"{(folder / FILE).absolute().as_uri()}?mode=ro&immutable={int(immutable)}"
    return sqlite3.connect(uri, uri=True, check_same_thread=False)


def check_version(folder: Path) -> int:
    """The schema version, 0 if there is no store. A newer one is refused, untouched."""
    if not (folder / FILE).exists():
        return 0
    has_log = (folder / f"{FILE}-wal").exists()
    try:
        with closing(reader(folder, immutable=not has_log)) as db:
            version: int = db.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.OperationalError as error:
        raise StoreUnavailable(f"cannot open {folder / FILE}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise SongpostError(
            f"{folder / FILE} is damaged ({error}); restore it, or move it aside"
        ) from None
    if version > SCHEMA_VERSION:
        raise SongpostError(
            f"{folder / FILE} was written by a newer Songpost (schema {version}); upgrade to open it"
        )
    return version


def open_reader(folder: Path) -> Db:
    """A reader of a folder that the user named, which may hold no store."""
    if not check_version(folder):
        raise SongpostError(f"{folder} holds no records; give a station's folder with --data-dir")
    return reader(folder)


class Store:
    """Owns a data folder. On a full disk it still opens, and connects once there is room."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._db: Db | None = None
        self._is_closed = False
        self._lock = threading.RLock()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder_lock = FileLock(folder / "lock", thread_local=False)
        try:
            self._folder_lock.acquire(blocking=False)
        except Timeout:
            raise SongpostError(
                f"another Songpost is using {folder}; stop it, or choose another --data-dir"
            ) from None
        try:
            with suppress(StoreUnavailable), self.transaction():
                pass  # creates the store, or refuses one that is damaged or too new
        except SongpostError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> Db:
        version = check_version(self.folder)
        db = sqlite3.connect(self.folder / FILE, isolation_level=None, check_same_thread=False)
        try:
            db.executescript(PRAGMAS)
            if not version:
                schema = (Path(__file__).parent / "schema.sql").read_text(encoding="utf-8")
                db.executescript(f"BEGIN; {schema} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT")
        except sqlite3.Error:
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
                if self._db is None:
                    self._db = self._connect()
                db = self._db
                db.execute("BEGIN")
                try:
                    yield db
                    db.execute("COMMIT")
                finally:
                    db.rollback()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_ERROR:
                    raise  # a fault in our SQL, not in the disk
                raise StoreUnavailable(f"cannot write to {self.folder / FILE}: {error}") from None

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._db:
                self._db.close()
            self._folder_lock.release()
