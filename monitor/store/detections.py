"""Lists of one station's detections, with their names, verdicts and clips."""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from monitor.store.clips import with_clips
from monitor.store.database import Db, Row, rows
from monitor.store.query import DetectionQuery
from monitor.store.stations import StationRow


@dataclass(frozen=True)
class Detections:
    """What the dashboard lists of a query for one station."""

    db: Db
    query: DetectionQuery

    @property
    def station(self) -> StationRow:
        return self.query.stations[0]

    def _rows(self, sql: str, **values: Any) -> list[Row]:
        return rows(self.db, sql, **self.query.values | values)

    def _described(self, selected: str, order: str, **values: Any) -> list[Row]:
        """The rows of `detections` that the SQL `selected` gives, as the API shows them."""
        found = self._rows(
            f"""SELECT r.id, d.time_s, d.source, s.scientific_name, s.common_name, d.confidence,
                       d.verdict, m.scientific_name AS model_name, c.report IS NOT NULL AS clip,
                       d.report, d.species
                FROM ({selected}) d CROSS JOIN reports r ON r.seq = d.report
                JOIN species s ON s.id = coalesce(d.counted, d.species)
                JOIN species m ON m.id = d.species
                LEFT JOIN clips c ON c.report = d.report
                ORDER BY {order}""",
            **values,
        )
        for row in found:
            time_s = row.pop("time_s")
            local_time = datetime.fromtimestamp(time_s, self.station.zone)
            row["clip"] = bool(row["clip"])
            row["time"] = local_time.isoformat(timespec="seconds")
            row["cursor"] = f"{time_s:.6f}_{row.pop('report')}_{row.pop('species')}"
        return found

    def newest(self, limit: int, since_s: float, until_s: float, before: str | None) -> list[Row]:
        """A page, newest first, in which a rejected detection is shown with its verdict.

        `before` is the `cursor` of a row, and overrides `until_s`.
        """
        if before:
            time_s, report, species = map(float, before.split("_"))
        else:
            time_s = until_s - 1e-4
            report = math.inf
            species = 0
        index = None if self.query.species is None else "detections_by_species"
        order = "d.time_s DESC, d.report DESC, d.species DESC"
        # A cursor's time is rounded to the microsecond.
        selected = f"""
            SELECT * FROM {self.query.every(index)} d
            WHERE time_s BETWEEN :first AND :time + 5e-7
            AND (time_s < :time - 5e-7 OR (report, species) < (:report, :last_species))
            ORDER BY {order} LIMIT :limit"""
        return self._described(
            selected,
            order,
            first=since_s,
            time=time_s,
            report=report,
            last_species=species,
            limit=limit,
        )

    def by_elapsed_hour(self, begin_s: float, end_s: float) -> list[Row]:
        """Each species' `count` and `best` confidence in each `hour`, counted from `begin_s`."""
        return self._rows(
            f"""SELECT c.*, scientific_name, common_name FROM (
                    SELECT counted AS species, CAST((time_s - :begin) / 3600 AS INTEGER) AS hour,
                           count(*) AS count, max(confidence) AS best
                    FROM {self.query.counted()} WHERE time_s >= :begin AND time_s < :end
                    GROUP BY 1, 2
                ) c JOIN species ON id = c.species""",
            begin=begin_s,
            end=end_s,
        )

    def best_clips(self, limit: int) -> list[Row]:
        """The surest detections that have a clip, from any source."""
        query = replace(self.query, source=None, min_confidence=0)
        selected = f"""
            SELECT * FROM {with_clips(query.counted())} ORDER BY confidence DESC LIMIT :limit"""
        return self._described(selected, "d.confidence DESC", limit=limit)
