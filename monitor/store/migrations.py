"""Making a new store, and bringing an older one up to the present schema."""

import logging
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

from monitor.common.files import atomic_write, remove_partials
from monitor.common.zones import find_zone
from monitor.store.integrity import FILE, SCHEMA_VERSION
from monitor.store.snapshot import copy_open

log = logging.getLogger(__name__)


def _run_script(db: sqlite3.Connection, name: str, version: int) -> None:
    script = Path(__file__).with_name(name).read_text(encoding="utf-8")
    db.executescript(f"BEGIN; {script} PRAGMA user_version = {version}; COMMIT")


def create_tables(db: sqlite3.Connection) -> None:
    _run_script(db, "schema.sql", SCHEMA_VERSION)


def create(folder: Path) -> None:
    """The file appears whole or not at all, so an empty one always means damage."""
    remove_partials(folder / FILE)
    with atomic_write(folder / FILE) as partial, closing(sqlite3.connect(partial)) as db:
        db.execute("PRAGMA journal_mode = MEMORY")
        create_tables(db)


def keep_copy(db: sqlite3.Connection, folder: Path, version: int) -> None:
    """Copy the store as it is, for going back to the release that wrote it."""
    path = folder / f"songpost.schema-{version}.db"
    log.info("upgrading the store; a copy of it as it was is kept beside it, as %s", path.name)
    remove_partials(path)
    with atomic_write(path) as partial:
        copy_open(db, partial)


def _local_time(time_s: float, zone: str) -> str:
    return f"{datetime.fromtimestamp(time_s, find_zone(zone)):%Y-%m-%d %H:%M}"


def migrate(db: sqlite3.Connection, version: int) -> None:
    """Each step is one transaction."""
    db.create_function("local_time", 2, _local_time)
    for later in range(version + 1, SCHEMA_VERSION + 1):
        _run_script(db, f"to_schema_{later}.sql", later)
