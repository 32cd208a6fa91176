"""Lists of one station's detections, with their names, verdicts and clips."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from monitor.store.clips import CLIPS_WITH_DETECTIONS
from monitor.store.database import Db, Row, rows
from monitor.store.stations import StationRow

REVIEW_BANDS = 6  # of confidence, from each of which the review queue takes alike
_WITH_CLIPS = f"SELECT d.* FROM {CLIPS_WITH_DETECTIONS} WHERE d.station = :station"


@dataclass(frozen=True)
class Detections:
    """One station's detections, narrowed by whatever is not None."""

    db: Db
    station: StationRow
    species: int | None = None
    source: str | None = None
    min_confidence: float = 0.0

    def _rows(self, sql: str, **values: Any) -> list[Row]:
        return rows(
            self.db,
            sql,
            station=self.station.id,
            species=self.species,
            source=self.source,
            min_confidence=self.min_confidence,
            **values,
        )

    @property
    def _conditions(self) -> str:
        conditions = ["station = :station", "confidence >= :min_confidence"]
        if self.source is not None:
            conditions.append("source = :source")
        if self.species is not None:
            conditions.append("counted = :species")
        return " AND ".join(conditions)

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
        """A page, newest first. `before` is the `cursor` of a row, and overrides `until_s`."""
        if before:
            time_s, report, species = map(float, before.split("_"))
        else:
            time_s = until_s - 1e-4
            report = math.inf
            species = 0
        index = "" if self.species is None else "INDEXED BY detections_by_species"
        order = "d.time_s DESC, d.report DESC, d.species DESC"
        # A cursor's time is rounded to the microsecond.
        selected = f"""
            SELECT * FROM detections d {index}
            WHERE {self._conditions} AND time_s BETWEEN :since AND :time + 5e-7
            AND (time_s < :time - 5e-7 OR (report, species) < (:report, :last_species))
            ORDER BY {order} LIMIT :limit"""
        return self._described(
            selected,
            order,
            since=since_s,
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
                    FROM detections
                    WHERE {self._conditions} AND counted AND time_s >= :begin AND time_s < :end
                    GROUP BY 1, 2
                ) c JOIN species ON id = c.species""",
            begin=begin_s,
            end=end_s,
        )

    def best_clips(self, limit: int) -> list[Row]:
        """The species' surest detections that have a clip, from any source."""
        selected = f"{_WITH_CLIPS} AND counted = :species ORDER BY confidence DESC LIMIT :limit"
        return self._described(selected, "d.confidence DESC", limit=limit)

    def all_with_clips(self) -> list[Row]:
        """Every detection of the station that has a clip, with those of one report together."""
        return self._described(_WITH_CLIPS, "d.report")

    def review_queue(self, limit: int) -> list[Row]:
        """Unreviewed clips from any source, taken in turn from each band of confidence."""
        of_species = "true" if self.species is None else "species = :species"
        selected = f"""
            SELECT *, row_number() OVER (PARTITION BY band ORDER BY time_s DESC) AS turn FROM (
                SELECT *, ntile({REVIEW_BANDS}) OVER (ORDER BY confidence) AS band FROM (
                    {_WITH_CLIPS} AND verdict IS NULL
                    AND confidence >= :min_confidence AND {of_species}
                )
            ) ORDER BY turn, band LIMIT :limit"""
        return self._described(selected, "d.turn, d.band", limit=limit)
