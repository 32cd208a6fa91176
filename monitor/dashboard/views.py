"""What each page shows of one station's history. Days and hours are those of its zone."""

import json
import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field

from monitor.common.config import Config
from monitor.common.place import Place
from monitor.messages import utc_text
from monitor.models.labels import canonical
from monitor.station.health import sun_times
from monitor.store.database import Db

Row = dict[str, Any]
HOUR_S = 3600
PAGE = 2000


class Query(Config):
    """The parameters of the API. Each endpoint heeds those that apply to it."""

    station: str | None = None
    replay: bool = False
    day: date | None = Field(default=None, ge=date(1900, 1, 2), le=date(2999, 1, 1))
    year: int | None = Field(default=None, ge=1901, le=2999)
    since: date | None = Field(default=None, ge=date(1900, 1, 2))
    until: date | None = Field(default=None, le=date(2999, 1, 1))
    species: str | None = None
    source: str | None = None
    min_confidence: float = Field(default=0, ge=0, le=1)
    precision: float = Field(default=0.9, gt=0, le=1)
    before: str | None = Field(default=None, pattern=r"^-?\d+(\.\d+)?_\d{1,18}_\d{1,18}$")
    limit: int = Field(default=100, ge=1, le=1000)
    csv: str | None = None  # the list to download


class View:
    def __init__(self, db: Db, query: Query, default_station: str | None) -> None:
        self.db, self.query = db, query
        name = query.station or default_station
        row = db.execute(
            "SELECT * FROM stations WHERE (name = ?1 OR ?1 IS NULL) AND replay = ?2 ORDER BY name",
            (name, query.replay),
        ).fetchone()
        if row is None:
            raise LookupError("no such station has been heard from")
        self.name, self.zone = row["name"], ZoneInfo(row["zone"])
        self.today = datetime.now(self.zone).date()
        species = db.execute(
            "SELECT id FROM species WHERE scientific_name = ?", (canonical(query.species or ""),)
        ).fetchone()
        self.values = {
            "station": row["id"],
            "species": species[0] if species else -1,
            "source": query.source,
            "least": query.min_confidence,
        }

    def rows(self, sql: str, **more: object) -> list[Row]:
        return [dict(row) for row in self.db.execute(sql, self.values | more)]

    def _midnight_s(self, day: date, days_later: int = 0) -> float:
        return datetime.combine(day + timedelta(days_later), time(), self.zone).timestamp()

    @property
    def _filters(self) -> str:
        return (
            "confidence >= :least"
            + " AND source = :source" * bool(self.query.source)
            + " AND counted = :species" * bool(self.query.species)
        )

    def described(self, detections: str, order: str, **more: object) -> list[Row]:
        """The detections that a query selects, with their names, ids and clips."""
        rows = self.rows(
            f"""SELECT r.id, d.time_s, d.source, s.scientific_name, s.common_name, d.confidence, d.verdict,
                       m.scientific_name AS model_name, c.report IS NOT NULL AS clip, d.report, d.species
                FROM ({detections}) d CROSS JOIN reports r ON r.seq = d.report JOIN species s ON s.id = coalesce(d.counted, d.species)
                JOIN species m ON m.id = d.species LEFT JOIN clips c ON c.report = d.report ORDER BY {order}""",
            **more,
        )
        for row in rows:
            time_s = row.pop("time_s")
            row |= {
                "time": datetime.fromtimestamp(time_s, self.zone).isoformat(timespec="seconds"),
                "clip": bool(row["clip"]),
            }
            row["cursor"] = f"{time_s:.6f}_{row.pop('report')}_{row.pop('species')}"
        return rows

    def _page(self, before: str | None, limit: int) -> list[Row]:
        query = self.query
        until_s = self._midnight_s(query.until, 1) - 1e-4 if query.until else math.inf
        time_s, report, species = (
            map(float, before.split("_")) if before else (until_s, math.inf, 0)
        )
        order = "d.time_s DESC, d.report DESC, d.species DESC"
        return self.described(
            f"""SELECT * FROM detections d {"INDEXED BY detections_by_species" * bool(query.species)}
                WHERE station = :station AND {self._filters} AND time_s BETWEEN :since AND :time + 5e-7
                AND (time_s < :time - 5e-7 OR (report, species) < (:report, :own)) ORDER BY {order} LIMIT :limit""",
            order,
            since=self._midnight_s(query.since) if query.since else -math.inf,
            time=time_s,
            report=report,
            own=species,
            limit=limit,
        )

    def detections(self) -> Row:
        """The newest first."""
        return {"detections": self._page(self.query.before, self.query.limit)}

    def every_detection(self) -> Iterator[list[Row]]:
        before = self.query.before
        while page := self._page(before, PAGE):
            before = page[-1]["cursor"]
            yield page

    def _sun(self, day: date) -> Row:
        facts = dict(
            self.db.execute(
                "SELECT * FROM facts WHERE name IN (?, ?)",
                (f"place/{self.name}", f"sun/{self.name}/{day}"),
            ).fetchall()
        )
        if place := facts.get(f"place/{self.name}"):
            return sun_times(Place(*json.loads(place)), day, self.zone)
        return dict(json.loads(facts.get(f"sun/{self.name}/{day}", "{}")))

    def day(self) -> Row:
        """Species by hour. A day has 23 or 25 hours when the clocks change."""
        day = self.query.day or self.today
        begin_s, end_s = self._midnight_s(day), self._midnight_s(day, 1)
        bounds, hour = (
            {"begin": begin_s, "end": end_s},
            f"CAST((time_s - :begin) / {HOUR_S} AS INTEGER)",
        )
        within = "station = :station AND time_s >= :begin AND time_s < :end"
        hours: list[Row] = [
            {
                "start": utc_text(at_s),
                "label": f"{datetime.fromtimestamp(at_s, self.zone):%H}",
                "listened_s": 0.0,
                "detections": 0,
            }
            for at_s in range(int(begin_s), int(end_s), HOUR_S)
        ]
        efforts = f"SELECT {hour} AS hour, source, sum(analysed_s + gated_s - dead_s) AS listened_s FROM summaries WHERE {within} GROUP BY 1, 2"
        sources = set()
        for row in self.rows(efforts, **bounds):
            sources.add(row["source"])
            if self.query.source in (None, row["source"]):  # the station listened if any source did
                hours[row["hour"]]["listened_s"] = max(
                    hours[row["hour"]]["listened_s"], round(row["listened_s"], 1)
                )
        species: dict[int, Row] = {}
        counts = f"""SELECT c.*, scientific_name, common_name FROM (
            SELECT counted, {hour} AS hour, count(*) AS count, max(confidence) AS best FROM detections
            WHERE {within} AND counted AND {self._filters} GROUP BY 1, 2) c JOIN species ON id = counted"""
        for row in self.rows(counts, **bounds):
            names = {key: row[key] for key in ("scientific_name", "common_name")}
            own = species.setdefault(
                row["counted"], {**names, "detections": 0, "best": 0, "by_hour": [0] * len(hours)}
            )
            own["by_hour"][row["hour"]] = row["count"]
            own |= {
                "detections": own["detections"] + row["count"],
                "best": max(own["best"], row["best"]),
            }
            hours[row["hour"]]["detections"] += row["count"]
        for key, own in species.items():
            own["is_new"] = not self.rows(
                "SELECT 1 FROM days WHERE station = :station AND species = :own AND day < :day LIMIT 1",
                own=key,
                day=str(day),
            )
        ranked = sorted(species.values(), key=lambda own: -own["detections"])
        return {
            "day": str(day),
            "hours": hours,
            "species": ranked,
            "sources": sorted(sources),
            **self._sun(day),
        }

    def _year(self) -> tuple[int, dict[str, str], list[Row]]:
        """The year, its first and last day, and its days with their effort and no detections yet."""
        year = self.query.year or self.today.year
        bounds = {"first": f"{year}-01-01", "last": f"{year}-12-31"}
        effort = """SELECT day, round(sum(most_s), 1) FROM (SELECT day, max(listened_s) AS most_s FROM effort
                    WHERE station = :station AND day BETWEEN :first AND :last GROUP BY day, hour) GROUP BY day"""
        listened_s = dict(self.db.execute(effort, self.values | bounds).fetchall())
        days = (
            str(date.fromordinal(number))
            for number in range(date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal())
        )
        return (
            year,
            bounds,
            [
                {"day": day, "listened_s": listened_s.get(day, 0), "detections": 0, "species": 0}
                for day in days
            ],
        )

    def _add_counts(self, days: list[Row], where: str, bounds: dict[str, str]) -> None:
        counts = f"SELECT day, sum(count) AS detections, count(*) AS species FROM days WHERE station = :station AND {where} AND day BETWEEN :first AND :last GROUP BY day"
        by_day = {row["day"]: row for row in self.rows(counts, **bounds)}
        for row in days:
            row |= by_day.get(row["day"], {})

    def season(self) -> Row:
        year, bounds, days = self._year()
        self._add_counts(days, "species = :species" if self.query.species else "true", bounds)
        species = self.rows(
            """SELECT scientific_name, common_name, y.detections, y.days, y.first, y.last,
                      y.first = (SELECT min(day) FROM days WHERE station = :station AND species = y.species) AS is_new
               FROM (SELECT species, sum(count) AS detections, count(*) AS days, min(day) AS first, max(day) AS last FROM days
                     WHERE station = :station AND day BETWEEN :first AND :last GROUP BY species) y
               JOIN species ON id = y.species ORDER BY y.first, y.detections DESC""",
            **bounds,
        )
        return {"year": year, "days": days, "species": species}

    def species(self) -> Row:
        known = self.rows(
            """SELECT scientific_name, common_name, sum(count) AS detections FROM hours JOIN species ON id = species
               WHERE station = :station GROUP BY species ORDER BY common_name"""
        )
        if not self.query.species:
            return {"known": known}
        year, bounds, days = self._year()
        self._add_counts(days, "species = :species", bounds)
        counts = dict(
            self.db.execute(
                "SELECT hour, count FROM hours WHERE station = :station AND species = :species",
                self.values,
            ).fetchall()
        )
        effort = "SELECT hour, round(sum(most_s), 1) FROM (SELECT hour, max(listened_s) AS most_s FROM effort WHERE station = :station GROUP BY day, hour) GROUP BY hour"
        listened_s = dict(self.db.execute(effort, self.values).fetchall())
        return {
            "known": known,
            "year": year,
            "days": days,
            **self.rows(
                "SELECT min(day) AS first, max(day) AS last FROM days WHERE station = :station AND species = :species"
            )[0],
            "hours": [
                {
                    "hour": hour,
                    "detections": counts.get(hour, 0),
                    "listened_s": listened_s.get(hour, 0),
                }
                for hour in range(24)
            ],
            "clips": self.described(
                f"{WITH_CLIPS} AND counted = :species ORDER BY confidence DESC LIMIT 6",
                "d.confidence DESC",
            ),
        }


WITH_CLIPS = """SELECT d.* FROM clips c CROSS JOIN reports r ON r.seq = c.report
    CROSS JOIN detections d ON (d.station, d.time_s, d.report) = (r.station, r.time_s, r.seq) WHERE d.station = :station"""


def stations(db: Db) -> list[Row]:
    rows = [
        dict(row)
        for row in db.execute(
            "SELECT name, replay, zone, status, health FROM stations ORDER BY replay, name"
        )
    ]
    return [
        row | {"replay": bool(row["replay"]), "health": row["health"] and json.loads(row["health"])}
        for row in rows
    ]
