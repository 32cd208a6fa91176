"""Single values that a store keeps by name: sunrises and its own MQTT client id."""

import json
from datetime import date

from monitor.store.database import Db


def _get(db: Db, name: str) -> str | None:
    row = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def _set(db: Db, name: str, value: str) -> None:
    db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))


def sun_times(db: Db, station: str, day: date) -> dict[str, str | None]:
    """`sunrise` and `sunset` as the station's health gave them, or nothing."""
    return dict(json.loads(_get(db, f"sun/{station}/{day}") or "{}"))


def set_sun_times(db: Db, station: str, day: date, sunrise: str | None, sunset: str | None) -> None:
    _set(db, f"sun/{station}/{day}", json.dumps({"sunrise": sunrise, "sunset": sunset}))


def client_id(db: Db, proposed: str) -> str:
    """The id that was first proposed, so that a restart finds the same session at the broker."""
    if stored := _get(db, "client"):
        return stored
    _set(db, "client", proposed)
    return proposed
