"""The stations in a store. A station's replays are kept apart, under a row of their own."""

import json
import time
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from monitor.common.zones import find_zone
from monitor.store import facts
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
    """News brings a retired station back. A broker's repeat of the last message is no news."""
    is_news = db.execute(
        "UPDATE stations SET health = ?1 WHERE id = ?2 AND health IS NOT ?1",
        (health_json, find_or_add(db, name).id),
    ).rowcount
    if is_news:
        facts.set_heard_s(db, name, time.time())
        facts.set_retired(db, name, False)


def site_name(db: Db, name: str) -> str:
    """The site of a survey's station, which has one."""
    row = db.execute(
        """SELECT sites.name FROM stations JOIN sources ON station = stations.id
           JOIN sites ON sites.id = site WHERE stations.name = ?""",
        (name,),
    ).fetchone()
    return str(row[0]) if row else name


def overview(db: Db) -> list[Row]:
    """Every station with its latest status and health, the live ones first."""
    found = rows(
        db, "SELECT name, replay, zone, status, health FROM stations ORDER BY replay, name"
    )
    for row in found:
        row["replay"] = bool(row["replay"])
        row["retired"] = not row["replay"] and facts.is_retired(db, row["name"])
        row["health"] = json.loads(row["health"]) if row["health"] else None
    return found
