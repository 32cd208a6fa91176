"""What a data folder remembers of its station's name, its sources' names and their microphones.

These are needed at the start, and a station must start on a full disk too.
"""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

from monitor.store.database import Store, StoreUnavailable, reader


def _column(store: Store, sql: str, *values: str) -> list[str]:
    with suppress(StoreUnavailable), store.transaction() as db:
        return [value for (value,) in db.execute(sql, values)]
    with suppress(sqlite3.Error), closing(reader(store.folder, immutable=True)) as db:
        return [value for (value,) in db.execute(sql, values)]
    return []


def station_names(store: Store) -> list[str]:
    """Every name that the station has run under, the latest first."""
    return _column(store, "SELECT name FROM stations WHERE NOT replay ORDER BY id DESC")


def source_names(store: Store, station: str) -> list[str]:
    """Every source that a station has had."""
    return _column(
        store,
        """SELECT DISTINCT source FROM summaries
           WHERE station = (SELECT id FROM stations WHERE name = ? AND NOT replay)""",
        station,
    )


def recall(store: Store, subject: str) -> dict[str, Any]:
    found = _column(store, "SELECT value FROM facts WHERE name = ?", subject)
    return dict(json.loads(found[0])) if found else {}


def remember(store: Store, subject: str, content: Mapping[str, Any]) -> None:
    with suppress(StoreUnavailable), store.transaction() as db:
        db.execute("REPLACE INTO facts VALUES (?, ?)", (subject, json.dumps(content)))
