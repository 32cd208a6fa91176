"""Lists of one station's detections, with their names, verdicts and clips."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from monitor.store import analyses
from monitor.store.clips import with_clips
from monitor.store.database import Db, Row, rows
from monitor.store.query import DetectionQuery
from monitor.store.stations import StationRow


def cursor_of(time_s: float, report: int, species: int) -> str:
    """A detection's place in the order of time."""
    return f"{time_s:.6f}_{report}_{species}"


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

    @property
    def _is_survey(self) -> bool:
        """Its clips are cut from the recordings when they are asked for, so each row has one."""
        return analyses.of_station(self.db, self.station.name) is not None

    def described(self, selected: str, order: str, **values: Any) -> list[Row]:
        """The rows of `detections` that the SQL `selected` gives, as the API shows them."""
        found = self._rows(
            f"""SELECT r.id, d.time_s, d.source, s.scientific_name, s.common_name, d.confidence,
                       d.verdict, m.scientific_name AS model_name, c.report IS NOT NULL AS clip,
                       d.report, d.species, sites.name AS site
                FROM ({selected}) d CROSS JOIN reports r ON r.seq = d.report
                JOIN species s ON s.id = coalesce(d.counted, d.species)
                JOIN species m ON m.id = d.species
                LEFT JOIN clips c ON c.report = d.report
                LEFT JOIN sources ON (sources.station, sources.name) = (d.station, d.source)
                LEFT JOIN sites ON sites.id = sources.site
                ORDER BY {order}""",
            **values,
        )
        is_survey = self._is_survey
        for row in found:
            time_s = row.pop("time_s")
            local_time = datetime.fromtimestamp(time_s, self.station.zone)
            row["clip"] = is_survey or bool(row["clip"])
            row["time"] = local_time.isoformat(timespec="seconds")
            row["cursor"] = cursor_of(time_s, row.pop("report"), row.pop("species"))
            row["site"] = row.pop("site") or self.station.name
            row["station"] = self.station.name
        return found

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
        """The surest detections that have a clip."""
        counted = self.query.counted()
        candidates = counted if self._is_survey else with_clips(counted)
        selected = f"SELECT * FROM {candidates} ORDER BY confidence DESC LIMIT :limit"
        return self.described(selected, "d.confidence DESC", limit=limit)
