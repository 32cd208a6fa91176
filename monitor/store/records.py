"""Reading a store back for `songpost records`: some stations, between two times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

from monitor.models.labels import Label
from monitor.store import reports, species
from monitor.store.database import Db, Row, each_row, rows
from monitor.store.effort import LISTENED_S
from monitor.store.query import IS_VOUCHED_FOR, DetectionQuery, Thresholds
from monitor.store.stations import QUARTER_HOUR, StationRow


class SpeciesCount(NamedTuple):
    """A species' detections within one quarter of an hour."""

    label: Label
    detections: int
    best_confidence: float
    first_s: float
    last_s: float
    confirmed: int  # by a reviewer


@dataclass(frozen=True)
class Records:
    db: Db
    stations: Sequence[StationRow]
    since_s: float = -math.inf
    until_s: float = math.inf
    thresholds: Thresholds = field(default_factory=Thresholds)

    @property
    def _query(self) -> DetectionQuery:
        return DetectionQuery(self.stations, self.since_s, self.until_s, thresholds=self.thresholds)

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

    def bodies(self, *, as_published: bool = False) -> Iterator[str]:
        """Reports as JSON, in order of time."""
        return reports.bodies(self.db, self._query, as_published=as_published)

    def effort(self) -> Iterator[tuple[float, float]]:
        """For each quarter of an hour: a time within it, and the seconds listened."""
        return self.db.execute(
            f"""SELECT min(time_s), sum({LISTENED_S}) FROM summaries
                WHERE {self._where} GROUP BY {QUARTER_HOUR}""",
            self._bounds,
        )

    def counts(self) -> Iterator[SpeciesCount]:
        for species_id, label in species.labels(self.db).items():
            query = replace(self._query, species=species_id)
            quarter_hours = self.db.execute(
                f"""SELECT count(*), max(confidence), min(time_s), max(time_s), sum({IS_VOUCHED_FOR})
                    FROM {query.counted("detections_by_species")} GROUP BY {QUARTER_HOUR}""",
                query.values,
            )
            for row in quarter_hours:
                yield SpeciesCount(label, *row)

    def deployments(self) -> list[Row]:
        """For each `station` and `source`: `first_s`, `last_s`, `is_doubtful` and `listened_s`."""
        summaries = f"""
            SELECT station, source, min(time_s) AS first_s, max(time_s + duration_s) AS last_s,
                   max(time_doubtful) AS is_doubtful, sum({LISTENED_S}) AS listened_s
            FROM summaries WHERE {self._where} GROUP BY 1, 2"""
        # Under schema 1 a replay had no summaries, and a crash lost the last.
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
        """Each detection that reviews and thresholds leave, under the species that it counts for."""
        return each_row(
            self.db,
            f"""SELECT (SELECT name FROM stations WHERE id = d.station) AS station, d.source,
                       d.time_s, d.species AS model_species, d.confidence, d.verdict,
                       r.id AS report_id, json_extract(body, '$.duration_s') AS duration_s,
                       json_extract(body, '$.model') AS model, c.bytes IS NOT NULL AS has_clip,
                       s.scientific_name, s.common_name
                FROM {self._query.counted()} d
                JOIN reports r ON r.seq = d.report JOIN species s ON s.id = d.counted
                LEFT JOIN clips c USING (report)
                ORDER BY d.station, d.time_s, d.report, d.species""",
            **self._query.values,
        )
