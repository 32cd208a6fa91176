"""What the Review page lists: detections to judge, and those that have been judged."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any, Literal, NamedTuple

from monitor.store.clips import with_clips
from monitor.store.database import Db, Row, rows
from monitor.store.query import DetectionQuery
from monitor.store.stations import StationRow
from monitor.store.verdicts import Verdict

BANDS = 6  # of confidence, from each of which the queue takes alike

Shown = Verdict | Literal["unreviewed", "reviewed"]


class Cursor(NamedTuple):
    """How far a list has been read. Reports after `last_report` would shift it, so they wait."""

    last_report: int
    place: int

    def __str__(self) -> str:
        return f"{self.last_report}_{self.place}"


class Batch(NamedTuple):
    detections: list[Row]
    total: int  # in the whole list
    later: int  # after this batch


def _described(db: Db, station: StationRow, selected: str, **values: Any) -> list[Row]:
    """Rows of `detections`, in order of their `place`, as the API shows them."""
    found = rows(
        db,
        f"""SELECT r.id, d.time_s, d.source, s.scientific_name, s.common_name, d.confidence,
                   d.verdict, m.scientific_name AS model_name, c.report IS NOT NULL AS clip,
                   m.common_name AS model_common_name, d.report, d.species, d.place
            FROM ({selected}) d CROSS JOIN reports r ON r.seq = d.report
            LEFT JOIN reviews v ON (v.report, v.species) = (d.report, d.species)
            JOIN species s ON s.id = coalesce(v.relabel, d.counted, d.species)
            JOIN species m ON m.id = d.species
            LEFT JOIN clips c ON c.report = d.report
            ORDER BY d.place, d.confidence DESC, d.species""",
        **values,
    )
    for row in found:
        time_s = row.pop("time_s")
        row["clip"] = bool(row["clip"])
        row["time"] = datetime.fromtimestamp(time_s, station.zone).isoformat(timespec="seconds")
        row["cursor"] = f"{time_s:.6f}_{row.pop('report')}_{row.pop('species')}"
    return found


def of_reports(db: Db, station: StationRow, report_ids: Iterable[str]) -> list[Row]:
    """Every detection in some reports, and in each the surest first."""
    selected = f"""
        SELECT d.*, 0 AS place FROM reports r CROSS JOIN {DetectionQuery([station]).every()} d
        ON (d.time_s, d.report) = (r.time_s, r.seq) WHERE r.id = :id"""
    found = [row for each in report_ids for row in _described(db, station, selected, id=each)]
    for row in found:
        del row["place"]
    return found


@dataclass(frozen=True)
class ReviewList:
    """A station's detections. Those of a species are those that the model or a reviewer named so."""

    db: Db
    station: StationRow
    species: int | None = None
    min_confidence: float = 0.0

    @property
    def _query(self) -> DetectionQuery:
        return DetectionQuery([self.station], min_confidence=self.min_confidence)

    @property
    def _values(self) -> dict[str, Any]:
        return self._query.values | {"named": self.species}

    @property
    def _queue(self) -> str:
        """Clips taken in turn from each band of confidence. No verdict moves another's `place`."""
        return f"""
            SELECT *, band + {BANDS} * row_number() OVER (
                PARTITION BY band ORDER BY time_s DESC, report, species
            ) AS place FROM (
                SELECT *, ntile({BANDS}) OVER (ORDER BY confidence, report, species) AS band
                FROM {with_clips(self._query.every())}
                WHERE report <= :last_report AND (:named IS NULL OR species = :named)
            )"""

    @property
    def _reviewed(self) -> str:
        """The latest verdict first, whether or not its clip is still kept."""
        return f"""
            SELECT d.*, -ifnull(v.seq, 0) AS place FROM {self._query.every("detections_reviewed")} d
            LEFT JOIN reviews v USING (report, species)
            WHERE verdict IS NOT NULL AND (:named IS NULL OR :named IN (species, relabel))"""

    def batch(self, shown: Shown, limit: int, after: Cursor | None = None) -> Batch:
        """Each detection has `next`: the cursor from which the list goes on after it."""
        (last_report,) = self.db.execute("SELECT ifnull(max(seq), 0) FROM reports").fetchone()
        after = after or Cursor(last_report, -(2**62))
        if shown == "unreviewed":
            listed = f"SELECT * FROM ({self._queue}) WHERE verdict IS NULL"
        else:
            listed = f"SELECT * FROM ({self._reviewed}) WHERE :shown IN ('reviewed', verdict)"
        values = self._values | after._asdict() | {"shown": shown, "limit": limit}
        total, ahead = self.db.execute(
            f"SELECT count(*), count(*) FILTER (WHERE place > :place) FROM ({listed})", values
        ).fetchone()
        selected = f"SELECT * FROM ({listed}) WHERE place > :place ORDER BY place LIMIT :limit"
        detections = _described(self.db, self.station, selected, **values)
        for row in detections:
            row["next"] = str(Cursor(after.last_report, row.pop("place")))
        return Batch(detections, total, ahead - len(detections))

    def reviewed_reports(self) -> list[list[Row]]:
        """All the detections of each report in which one that is listed has a verdict."""
        selected = f"""
            SELECT d.*, d.report AS place
            FROM (SELECT DISTINCT time_s, report FROM ({self._reviewed})) own
            CROSS JOIN {DetectionQuery([self.station]).every()} d USING (time_s, report)"""
        found = _described(self.db, self.station, selected, **self._values)
        return [list(group) for _, group in groupby(found, lambda row: row["id"])]

    def reviewed_clips(self) -> Row:
        """Of the reports with a verdict: how many have their clip `kept`, and how many it `gone`."""
        (found,) = rows(
            self.db,
            f"""SELECT count(bytes) AS kept, count(*) - count(bytes) AS gone
                FROM (SELECT DISTINCT report FROM ({self._reviewed})) LEFT JOIN clips USING (report)""",
            **self._values,
        )
        return found

    def names(self) -> list[Row]:
        """The species that are counted or were reviewed, in the order of their common names."""
        reviewed = DetectionQuery([self.station]).every("detections_reviewed")
        return rows(
            self.db,
            f"""SELECT scientific_name, common_name FROM species
                WHERE id IN (SELECT species FROM hours WHERE station = :station)
                OR id IN (SELECT species FROM {reviewed} WHERE verdict IS NOT NULL)
                ORDER BY common_name""",
            station=self.station.id,
        )
