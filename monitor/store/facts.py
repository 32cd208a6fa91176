"""Single values that a store keeps by name: sunrises, news of stations, its MQTT client id."""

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


def heard_s(db: Db, station: str) -> float | None:
    """When a station's latest health arrived."""
    value = _get(db, f"heard/{station}")
    return float(value) if value else None


def set_heard_s(db: Db, station: str, time_s: float) -> None:
    _set(db, f"heard/{station}", str(time_s))


def is_retired(db: Db, station: str) -> bool:
    return _get(db, f"retired/{station}") is not None


def set_retired(db: Db, station: str, retired: bool) -> None:
    if retired:
        _set(db, f"retired/{station}", "true")
    else:
        db.execute("DELETE FROM facts WHERE name = ?", (f"retired/{station}",))


def client_id(db: Db, proposed: str) -> str:
    """The id that was first proposed, so that a restart finds the same session at the broker."""
    if stored := _get(db, "client"):
        return stored
    _set(db, "client", proposed)
    return proposed
