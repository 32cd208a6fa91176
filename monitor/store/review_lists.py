"""What the Review page lists: detections to judge, and those that have been judged."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any, Literal, NamedTuple

from monitor.store.clips import with_clips
from monitor.store.database import Db, Row, rows
from monitor.store.detections import cursor_of
from monitor.store.query import DetectionQuery
from monitor.store.stations import StationRow
from monitor.store.verdicts import Verdict

BANDS = 6  # of confidence, from each of which the queue takes alike
MOST_QUEUED = 20_000  # of more clips the queue is an even sample, so that it opens quickly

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


@dataclass(frozen=True)
class ReviewList:
    """Some stations' detections. Those of a species are those that the model or a reviewer named so."""

    db: Db
    stations: Sequence[StationRow]
    species: int | None = None
    min_confidence: float = 0.0
    is_survey: bool = False  # its clips are cut when they are asked for, so each detection has one

    @property
    def _all(self) -> DetectionQuery:
        return DetectionQuery(self.stations)

    @property
    def _query(self) -> DetectionQuery:
        return replace(self._all, min_confidence=self.min_confidence)

    @property
    def _values(self) -> dict[str, Any]:
        return self._query.values | {"named": self.species, "is_survey": self.is_survey}

    def _described(self, selected: str, **values: Any) -> list[Row]:
        """Rows of `detections`, in order of their `place`, as the API shows them."""
        found = rows(
            self.db,
            f"""SELECT r.id, d.time_s, d.source, s.scientific_name, s.common_name, d.confidence,
                       d.verdict, m.scientific_name AS model_name,
                       :is_survey OR c.report IS NOT NULL AS clip, d.station, sites.name AS site,
                       m.common_name AS model_common_name, d.report, d.species, d.place
                FROM ({selected}) d CROSS JOIN reports r ON r.seq = d.report
                LEFT JOIN reviews v ON (v.report, v.species) = (d.report, d.species)
                JOIN species s ON s.id = coalesce(v.relabel, d.counted, d.species)
                JOIN species m ON m.id = d.species
                LEFT JOIN clips c ON c.report = d.report
                LEFT JOIN sources ON (sources.station, sources.name) = (d.station, d.source)
                LEFT JOIN sites ON sites.id = sources.site
                ORDER BY d.place, d.confidence DESC, d.species""",
            **self._values | values,
        )
        by_id = {station.id: station for station in self.stations}
        for row in found:
            time_s = row.pop("time_s")
            station = by_id[row["station"]]
            row["station"] = station.name
            row["clip"] = bool(row["clip"])
            row["time"] = datetime.fromtimestamp(time_s, station.zone).isoformat(timespec="seconds")
            row["cursor"] = cursor_of(time_s, row.pop("report"), row.pop("species"))
        return found

    def of_reports(self, report_ids: Iterable[str]) -> list[Row]:
        """Every detection in some reports, whatever the filters, and in each the surest first."""
        selected = f"""
            SELECT d.*, 0 AS place FROM reports r CROSS JOIN {self._all.every()} d
            ON (d.station, d.time_s, d.report) = (r.station, r.time_s, r.seq) WHERE r.id = :id"""
        found = [row for each in report_ids for row in self._described(selected, id=each)]
        for row in found:
            del row["place"]
        return found

    def _queue(self, last_report: int) -> str:
        """Clips taken in turn from each band of confidence. No verdict moves another's `place`."""
        every = self._query.every()
        candidates = f"""{every if self.is_survey else with_clips(every)}
            WHERE report <= {last_report:d} AND (:named IS NULL OR species = :named)"""
        (size,) = self.db.execute(f"SELECT count(*) FROM {candidates}", self._values).fetchone()
        stride = max(math.ceil(size / MOST_QUEUED), 1)
        return f"""
            SELECT *, band + {BANDS} * row_number() OVER (
                PARTITION BY band ORDER BY {self._order_in_band}, report, species
            ) AS place FROM (
                SELECT *, ntile({BANDS}) OVER (ORDER BY confidence, report, species) AS band
                FROM {candidates} AND report % {stride} = 0
            )"""

    @property
    def _order_in_band(self) -> str:
        """A station's latest come first. A survey's are shuffled, to reach every site and date."""
        return "report * 2654435761 % 4294967296" if self.is_survey else "time_s DESC"

    @property
    def _reviewed(self) -> str:
        """The latest verdict first, whether or not its clip is still kept."""
        return f"""
            SELECT d.*, -v.seq AS place FROM {self._query.every("detections_reviewed")} d
            JOIN reviews v USING (report, species)
            WHERE verdict IS NOT NULL AND (:named IS NULL OR :named IN (species, relabel))"""

    def batch(self, shown: Shown, limit: int, after: Cursor | None = None) -> Batch:
        """Each detection has `next`: the cursor from which the list goes on after it."""
        (last_report,) = self.db.execute("SELECT ifnull(max(seq), 0) FROM reports").fetchone()
        after = after or Cursor(last_report, -(2**62))
        if shown == "unreviewed":
            listed = f"SELECT * FROM ({self._queue(after.last_report)}) WHERE verdict IS NULL"
        else:
            listed = f"SELECT * FROM ({self._reviewed}) WHERE :shown IN ('reviewed', verdict)"
        values = {"place": after.place, "shown": shown, "limit": limit}
        total, ahead = self.db.execute(
            f"SELECT count(*), count(*) FILTER (WHERE place > :place) FROM ({listed})",
            self._values | values,
        ).fetchone()
        selected = f"SELECT * FROM ({listed}) WHERE place > :place ORDER BY place LIMIT :limit"
        detections = self._described(selected, **values)
        for row in detections:
            row["next"] = str(Cursor(after.last_report, row.pop("place")))
        return Batch(detections, total, ahead - len(detections))

    def reviewed_reports(self) -> list[list[Row]]:
        """All the detections of each report in which one that is listed has a verdict."""
        selected = f"""
            SELECT d.*, d.report AS place
            FROM (SELECT DISTINCT station, time_s, report FROM ({self._reviewed})) own
            CROSS JOIN {self._all.every()} d USING (station, time_s, report)"""
        found = self._described(selected)
        return [list(group) for _, group in groupby(found, lambda row: row["id"])]

    def reviewed_clips(self) -> Row:
        """Of the reports with a verdict: how many have their clip `kept`, and how many it `gone`."""
        (found,) = rows(
            self.db,
            f"""SELECT count(*) FILTER (WHERE is_kept) AS kept,
                       count(*) FILTER (WHERE NOT is_kept) AS gone
                FROM (
                    SELECT DISTINCT report, :is_survey OR bytes IS NOT NULL AS is_kept
                    FROM ({self._reviewed}) LEFT JOIN clips USING (report)
                )""",
            **self._values,
        )
        return found

    def names(self) -> list[Row]:
        """The species that are counted or were reviewed, or all of a survey's, by common name."""
        ids = ", ".join(str(station.id) for station in self.stations)
        reviewed = self._all.every("detections_reviewed")
        return rows(
            self.db,
            f"""SELECT scientific_name, common_name FROM species
                WHERE :is_survey OR id IN (SELECT species FROM hours WHERE station IN ({ids}))
                OR id IN (SELECT species FROM {reviewed} WHERE verdict IS NOT NULL)
                ORDER BY common_name""",
            is_survey=self.is_survey,
        )
