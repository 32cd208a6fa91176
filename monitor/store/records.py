"""Reading a store back for `songpost records`: some stations, between two times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

from monitor.models.labels import Label
from monitor.store import species
from monitor.store.database import Db, Row, each_row, rows
from monitor.store.effort import LISTENED_S
from monitor.store.stations import QUARTER_HOUR, StationRow

PAGE = 2000


class SpeciesCount(NamedTuple):
    """A species' detections within one quarter of an hour."""

    label: Label
    detections: int
    best_confidence: float
    first_s: float
    last_s: float


@dataclass(frozen=True)
class Records:
    db: Db
    stations: Sequence[StationRow]
    since_s: float = -math.inf
    until_s: float = math.inf

    @property
    def _where(self) -> str:
        ids = ", ".join(str(station.id) for station in self.stations)
        return f"station IN ({ids}) AND time_s >= :since AND time_s < :until"

    @property
    def _bounds(self) -> dict[str, Any]:
        return {"since": self.since_s, "until": self.until_s}

    @property
    def zone(self) -> tzinfo:
        """The stations' zone, or UTC if they have several."""
        zones = {station.zone for station in self.stations}
        return zones.pop() if len(zones) == 1 else UTC

    def bodies(self) -> Iterator[str]:
        """Reports as JSON, in order of time. Read by pages: a long read would let the log grow."""
        query = f"""SELECT time_s, seq, body FROM reports
                    WHERE {self._where} AND (time_s > :since OR seq > :seq)
                    ORDER BY time_s, seq LIMIT {PAGE}"""
        position = self._bounds | {"seq": 0}
        while page := self.db.execute(query, position).fetchall():
            yield from (body for _, _, body in page)
            position["since"], position["seq"], _ = page[-1]

    def effort(self) -> Iterator[tuple[float, float]]:
        """For each quarter of an hour: a time within it, and the seconds listened."""
        return self.db.execute(
            f"""SELECT min(time_s), sum({LISTENED_S}) FROM summaries
                WHERE {self._where} GROUP BY {QUARTER_HOUR}""",
            self._bounds,
        )

    def counts(self) -> Iterator[SpeciesCount]:
        query = f"""SELECT count(*), max(confidence), min(time_s), max(time_s) FROM detections
                    WHERE counted = :species AND {self._where} GROUP BY {QUARTER_HOUR}"""
        for species_id, label in species.labels(self.db).items():
            for row in self.db.execute(query, self._bounds | {"species": species_id}):
                yield SpeciesCount(label, *row)

    def deployments(self) -> list[Row]:
        """For each `station` and `source`: `first_s`, `last_s`, `is_doubtful` and `listened_s`."""
        summaries = f"""
            SELECT station, source, min(time_s) AS first_s, max(time_s + duration_s) AS last_s,
                   max(time_doubtful) AS is_doubtful, sum({LISTENED_S}) AS listened_s
            FROM summaries WHERE {self._where} GROUP BY 1, 2"""
        # A replay has no summaries, and a crash loses the last.
        outermost_detections = f"""
            SELECT d.station, source, d.time_s, d.time_s + json_extract(body, '$.duration_s'), 0, 0
            FROM (
                SELECT station, source, max(time_s) AS time_s, report FROM detections
                WHERE {self._where} GROUP BY 1, 2
                UNION SELECT station, source, min(time_s), report FROM detections
                WHERE {self._where} GROUP BY 1, 2
            ) d JOIN reports ON seq = report"""
        return rows(
            self.db,
            f"""SELECT name AS station, source, min(first_s) AS first_s, max(last_s) AS last_s,
                       max(is_doubtful) AS is_doubtful, total(listened_s) AS listened_s
                FROM ({summaries} UNION ALL {outermost_detections}) JOIN stations ON id = station
                GROUP BY id, source""",
            **self._bounds,
        )

    def counted_detections(self) -> Iterator[Row]:
        """Each detection that no review rejected, under the species that it now counts for."""
        return each_row(
            self.db,
            f"""SELECT (SELECT name FROM stations WHERE id = d.station) AS station, d.source,
                       d.time_s, d.species AS model_species, d.confidence, d.verdict,
                       r.id AS report_id, json_extract(body, '$.duration_s') AS duration_s,
                       json_extract(body, '$.model') AS model, c.bytes IS NOT NULL AS has_clip,
                       s.scientific_name, s.common_name
                FROM (SELECT * FROM detections WHERE counted AND {self._where}) d
                JOIN reports r ON r.seq = d.report JOIN species s ON s.id = d.counted
                LEFT JOIN clips c USING (report)""",
            **self._bounds,
        )
