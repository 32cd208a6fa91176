"""How each station is, in words. Ages are by this machine's clock, never by the browser's."""

import time
from typing import TYPE_CHECKING, Literal

from monitor.messages import unix_time
from monitor.station.alerts.fleet import SILENT_AFTER_S
from monitor.store import facts, stations
from monitor.store.database import Db, Row

if TYPE_CHECKING:
    from monitor.mqtt.subscriber import Subscriber
    from monitor.station.station import Station

FROZEN_AFTER_S = 20  # without a turn of the station's own loop
CLOCKS_DIFFER_S = 120

State = Literal["ok", "degraded", "offline", "unknown"]
Assessment = tuple[State, list[str]]


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}" if number == 1 else f"{number} {unit}s"


def _lasting(seconds: float) -> str:
    for unit, unit_s in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * unit_s:
            return _count(round(seconds / unit_s), unit)
    return _count(round(max(seconds, 0)), "second")


def _as_it_says(health: Row) -> Assessment:
    if health["problems"]:
        return "degraded", health["problems"]
    states = [source["state"] for source in health["sources"]]
    if "starting" in states and "listening" not in states:
        return "unknown", ["It is starting, and not listening yet."]
    sources = _count(states.count("listening"), "source")
    free_gb = round(health["disk_free_mb"] / 1000)
    return "ok", [f"All is well. Listening to {sources}, with {free_gb} GB free."]


def _of_own(health: Row, stalled_s: float) -> Assessment:
    if stalled_s > FROZEN_AFTER_S:
        frozen = f"It has analysed nothing for {_lasting(stalled_s)}, and may be frozen."
        return "offline", [frozen, *health["problems"]]
    return _as_it_says(health)


def _clock_problem(health: Row, heard_s: float) -> str | None:
    ahead_s = unix_time(health["time"]) - heard_s
    if health["time_doubtful"] or abs(ahead_s) < CLOCKS_DIFFER_S:
        return None
    if ahead_s > 0:
        return f"Its clock is {_lasting(ahead_s)} ahead of the dashboard's."
    return f"Its last word was {_lasting(-ahead_s)} old on arrival, or its clock is slow."


def _of_other(db: Db, row: Row, subscriber: "Subscriber | None", now_s: float) -> Assessment:
    """Silence is the station's fault only while the dashboard could have heard it."""
    health = row["health"]
    if not health:
        state: State = "offline" if row["status"] == "offline" else "unknown"
        return state, ["It has not told of its health yet."]
    told_s = unix_time(health["time"])
    heard_s = facts.heard_s(db, row["name"]) or told_s
    last_word = f"Its last word was {_lasting(now_s - heard_s)} ago."
    if subscriber and subscriber.problem:
        return "unknown", [f"Not known until the dashboard gets news again. {last_word}"]
    if row["status"] == "offline":
        return "offline", [f"Offline. Its last word was {_lasting(now_s - told_s)} ago."]
    resumed_s = subscriber.resumed_s if subscriber else 0
    if heard_s < resumed_s and now_s - resumed_s < SILENT_AFTER_S:
        return "unknown", [f"Nothing has come from it since the broker came back. {last_word}"]
    if now_s - heard_s > SILENT_AFTER_S:
        return "offline", [f"Nothing has come from it for {_lasting(now_s - heard_s)}."]
    if problem := _clock_problem(health, heard_s):
        return "degraded", [problem, *health["problems"]]
    return _as_it_says(health)


def overview(db: Db, own: "Station | None", subscriber: "Subscriber | None") -> list[Row]:
    """Every station, with its `state` and the `findings` that explain it."""
    now_s = time.time()
    rows = stations.overview(db)
    for row in rows:
        if own and row["name"] == own.settings.station and not row["replay"]:
            row["status"] = "online"
            row["retired"] = False
            row["health"] = own.health.message().model_dump()
            row["state"], row["findings"] = _of_own(row["health"], own.health.stalled_s)
        else:
            row["state"], row["findings"] = _of_other(db, row, subscriber, now_s)
        is_well = row["state"] == "ok" or row["replay"]
        row["problems"] = "" if is_well else "; ".join(row["findings"])
    return rows
