"""Reading a store's history back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

from monitor.formats.summaries import Totals
from monitor.store.database import Db
from monitor.store.history import QUARTER_S

PAGE = 2000


@dataclass(frozen=True)
class Records:
    """Some stations' history between two times."""

    db: Db
    stations: dict[int, str]  # names by row
    since_s: float = -math.inf
    until_s: float = math.inf

    @property
    def where(self) -> str:
        return f"station IN ({', '.join(map(str, self.stations))}) AND time_s >= :since AND time_s < :until"

    @property
    def bounds(self) -> dict[str, float]:
        return {"since": self.since_s, "until": self.until_s}

    @property
    def zone(self) -> tzinfo:
        zones = {
            self.db.execute("SELECT zone FROM stations WHERE id = ?", (row,)).fetchone()[0]
            for row in self.stations
        }
        return ZoneInfo(zones.pop()) if len(zones) == 1 else UTC

    def bodies(self) -> Iterator[str]:
        """Reports in order of time, a page at once: a long read would let the station's log grow."""
        query = f"SELECT time_s, seq, body FROM reports WHERE {self.where} AND (time_s > :since OR seq > :seq) ORDER BY time_s, seq LIMIT {PAGE}"
        position = {**self.bounds, "seq": 0}
        while rows := self.db.execute(query, position).fetchall():
            yield from (row[2] for row in rows)
            position |= {"since": rows[-1][0], "seq": rows[-1][1]}

    def totals(self) -> Totals:
        totals, quarter = Totals(self.zone), f"CAST(time_s / {QUARTER_S} AS INTEGER)"
        efforts = f"SELECT min(time_s), sum(analysed_s + gated_s - dead_s) FROM summaries WHERE {self.where} GROUP BY {quarter}"
        for time_s, listened_s in self.db.execute(efforts, self.bounds):
            totals.add_effort(time_s, listened_s)
        counts = f"SELECT count(*), max(confidence), min(time_s), max(time_s) FROM detections WHERE counted = :species AND {self.where} GROUP BY {quarter}"
        for species, name, common_name in self.db.execute("SELECT * FROM species").fetchall():
            for count, best, *times_s in self.db.execute(
                counts, {**self.bounds, "species": species}
            ):
                totals.add_detections(name, common_name, count, best, times_s)
        return totals
