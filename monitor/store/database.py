"""The SQLite store of a data folder: one connection that writes, and any number that read."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from monitor.common.errors import SongpostError

SCHEMA_VERSION = 1
FILE = "songpost.db"
Db = sqlite3.Connection


class StoreUnavailable(SongpostError):
    """The disk is full or failing. The same call may work later."""


def _read_only(folder: Path, options: str = "") -> Db:
    uri = f"{(folder / FILE).absolute().as_uri()}?mode=ro{options}"
    return sqlite3.connect(uri, uri=True, check_same_thread=False)


def check_version(folder: Path) -> int:
    """The schema version, 0 if there is no store. A newer one is refused, untouched."""
    if not (folder / FILE).exists():
        return 0
    try:
        with closing(
            _read_only(folder, "" if (folder / f"{FILE}-wal").exists() else "&immutable=1")
        ) as db:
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
    if not check_version(folder):
        raise SongpostError(f"{folder} holds no records; give a station's folder with --data-dir")
    return reader(folder)


def reader(folder: Path) -> Db:
    db = _read_only(folder)
    db.row_factory = sqlite3.Row
    return db


class Store:
    """Owns a data folder. It connects at first use, so that it can start on a full disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._db: Db | None = None
        self._turn = threading.RLock()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._owner = FileLock(folder / "lock", thread_local=False)
        try:
            self._owner.acquire(blocking=False)
        except Timeout:
            raise SongpostError(
                f"another Songpost is using {folder}; stop it, or choose another --data-dir"
            ) from None
        try:
            with self.transaction():
                pass
        except StoreUnavailable:
            pass
        except SongpostError:
            self.close()
            raise

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> Db:
        version = check_version(self.folder)
        db = sqlite3.connect(self.folder / FILE, isolation_level=None, check_same_thread=False)
        try:
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608"
            )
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
        with self._turn:
            try:
                db = self._db = self._db or self._connect()
                db.execute("BEGIN")
                try:
                    yield db
                    db.execute("COMMIT")
                finally:
                    db.rollback()
            except sqlite3.OperationalError as error:
                if (
                    error.sqlite_errorcode == sqlite3.SQLITE_ERROR
                ):  # a fault of ours, not the disk's
                    raise
                raise StoreUnavailable(f"cannot write to {self.folder / FILE}: {error}") from None

    def close(self) -> None:
        with self._turn:
            if self._db:
                self._db.close()
            self._owner.release()
