"""The stations in a store. A station's replays are kept apart, under a row of their own."""

import json
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from monitor.common.zones import find_zone
from monitor.store.database import Db, Row, rows

QUARTER_HOUR_S = 900  # every zone's offset is a multiple, so no local hour begins within one
QUARTER_HOUR = f"CAST(time_s / {QUARTER_HOUR_S} AS INTEGER) * {QUARTER_HOUR_S}"  # its start, in SQL


class StationRow(NamedTuple):
    id: int
    name: str
    zone: ZoneInfo

    def day_and_hour(self, time_s: float) -> tuple[str, int]:
        moment = datetime.fromtimestamp(time_s, self.zone)
        return moment.date().isoformat(), moment.hour


def _station(row_id: int, name: str, zone: str) -> StationRow:
    return StationRow(row_id, name, find_zone(zone))


def every(db: Db, *, replay: bool = False) -> list[StationRow]:
    found = db.execute(
        "SELECT id, name, zone FROM stations WHERE replay = ? ORDER BY name", (replay,)
    )
    return [_station(*row) for row in found]


def find(db: Db, name: str, *, replay: bool = False) -> StationRow | None:
    row = db.execute(
        "SELECT id, name, zone FROM stations WHERE name = ? AND replay = ?", (name, replay)
    ).fetchone()
    return _station(*row) if row else None


def chosen(db: Db, name: str | None, *, replay: bool) -> StationRow:
    """The one that a request names. With no name, the first in the alphabet."""
    station = find(db, name, replay=replay) if name else next(iter(every(db, replay=replay)), None)
    if station is None:
        raise LookupError("no such station has been heard from")
    return station


def find_or_add(db: Db, name: str, *, replay: bool = False) -> StationRow:
    if station := find(db, name, replay=replay):
        return station
    row = db.execute(
        "INSERT INTO stations (name, replay) VALUES (?, ?) RETURNING id, name, zone", (name, replay)
    ).fetchone()
    return _station(*row)


def with_zone(db: Db, station: StationRow, zone: ZoneInfo) -> StationRow:
    """Store a new zone. `ingest.set_zone` also mends the totals that depend on it."""
    db.execute("UPDATE stations SET zone = ? WHERE id = ?", (zone.key, station.id))
    return station._replace(zone=zone)


def set_status(db: Db, name: str, status: str) -> None:
    db.execute("UPDATE stations SET status = ? WHERE id = ?", (status, find_or_add(db, name).id))


def set_health(db: Db, name: str, health_json: str) -> None:
    station = find_or_add(db, name)
    db.execute("UPDATE stations SET health = ? WHERE id = ?", (health_json, station.id))


def overview(db: Db) -> list[Row]:
    """Every station with its latest status and health, the live ones first."""
    found = rows(
        db, "SELECT name, replay, zone, status, health FROM stations ORDER BY replay, name"
    )
    for row in found:
        row["replay"] = bool(row["replay"])
        row["health"] = json.loads(row["health"]) if row["health"] else None
    return found
