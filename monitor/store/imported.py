"""Which of a station's history came from another program. Nobody knows how long that listened.

Such history has detections but no summaries, under sources of its own.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

from monitor.messages import Part
from monitor.store.database import Db
from monitor.store.stations import StationRow


class ImportedSource(Part):
    zone: str  # in which its local times were read
    spans: list[tuple[float, float]]  # from the first detection of each day to its last


def _prefix(station_id: int) -> str:
    """Of the name of a fact, which ends with a source."""
    return f"imported/{station_id}/"


def sources(db: Db, station: StationRow) -> list[str]:
    prefix = _prefix(station.id)
    found = db.execute("SELECT name FROM facts WHERE name GLOB ?", (f"{prefix}*",))
    return [name.removeprefix(prefix) for (name,) in found]


def is_imported(db: Db, station_id: int, source: str) -> bool:
    name = _prefix(station_id) + source
    return bool(db.execute("SELECT 1 FROM facts WHERE name = ?", (name,)).fetchone())


def find(db: Db, station: StationRow, source: str) -> ImportedSource | None:
    name = _prefix(station.id) + source
    row = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return ImportedSource.model_validate_json(row[0]) if row else None


def save(db: Db, station: StationRow, source: str, content: ImportedSource) -> None:
    name = _prefix(station.id) + source
    db.execute("REPLACE INTO facts VALUES (?, ?)", (name, content.model_dump_json()))


def forget(db: Db, station: StationRow, source: str) -> None:
    db.execute("DELETE FROM facts WHERE name = ?", (_prefix(station.id) + source,))


def merged(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """In order, and with those that overlap joined."""
    joined: list[tuple[float, float]] = []
    for first_s, last_s in sorted(spans):
        if joined and first_s <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(last_s, joined[-1][1])
        else:
            joined.append((first_s, last_s))
    return joined


class UnknownEffort:
    """When a station's effort is unknown. It is false if nothing was imported."""

    def __init__(self, db: Db, station: StationRow, source: str | None = None) -> None:
        """With `source`, for that one alone."""
        self._station = station
        names = [name for name in sources(db, station) if source in (None, name)]
        found = filter(None, (find(db, station, name) for name in names))
        self._spans = merged(span for each in found for span in each.spans)
        self.begin_s = math.inf  # of the first imported day
        self.end_s = -math.inf  # of the last
        if self._spans:
            self.begin_s, _ = self._bounds_s(self._day(self._spans[0][0]))
            _, self.end_s = self._bounds_s(self._day(self._spans[-1][1]))

    def __bool__(self) -> bool:
        return bool(self._spans)

    def _day(self, time_s: float) -> date:
        return datetime.fromtimestamp(time_s, self._station.zone).date()

    def _bounds_s(self, day: date) -> tuple[float, float]:
        midnight = datetime.combine(day, time(), self._station.zone)
        return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()

    def between(self, begin_s: float, end_s: float, listened_s: float) -> float | None:
        """The seconds that Songpost itself listened then, or None if the whole is unknown.

        It is unknown wherever imported detections may be counted. So it is in the gaps between
        them, where the other program was either off or heard nothing, unless Songpost listened.
        """
        at = bisect_left(self._spans, begin_s, key=lambda span: span[1])
        if at < len(self._spans) and self._spans[at][0] < end_s:
            return None
        is_in_gap = begin_s < self.end_s and end_s > self.begin_s
        return None if is_in_gap and not listened_s else listened_s

    def on(self, day: date, listened_s: float) -> float | None:
        """As `between`, for a day in the station's zone."""
        return self.between(*self._bounds_s(day), listened_s) if self else listened_s
