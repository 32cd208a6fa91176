"""What each page shows of one station's history. Days and hours are those of its zone."""

import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from pydantic import Field

from monitor.common.config import Config
from monitor.messages import utc_text
from monitor.station.sun import sun_times
from monitor.store import counts, effort, facts, sites, species, stations
from monitor.store.database import Db, Row
from monitor.store.detections import Detections
from monitor.store.query import DetectionQuery

HOUR_S = 3600
PAGE = 2000  # rows of a download that are read at once
BEST_CLIPS = 6
UNKNOWN_SPECIES = -1  # an id that matches no row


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
    """One request's view of the store. Each public method gives the content of one answer."""

    def __init__(self, db: Db, query: Query, default_station: str | None) -> None:
        self.db = db
        self.query = query
        self.station = stations.chosen(db, query.station or default_station, replay=query.replay)
        self._today = datetime.now(self.station.zone).date()
        self._year = query.year or self._today.year
        self._species = None
        if query.species:
            self._species = species.find(db, query.species) or UNKNOWN_SPECIES
        detections = DetectionQuery(
            [self.station],
            species=self._species,
            source=query.source,
            min_confidence=query.min_confidence,
        )
        self.selected = Detections(db, detections)

    def _start_s(self, day: date) -> float:
        return datetime.combine(day, time(), self.station.zone).timestamp()

    def _end_s(self, day: date) -> float:
        return self._start_s(day + timedelta(days=1))

    def _page(self, before: str | None, limit: int) -> list[Row]:
        since_s = self._start_s(self.query.since) if self.query.since else -math.inf
        until_s = self._end_s(self.query.until) if self.query.until else math.inf
        return self.selected.newest(limit, since_s, until_s, before)

    def detections(self) -> Row:
        """The newest first."""
        return {"detections": self._page(self.query.before, self.query.limit)}

    def every_detection(self) -> Iterator[list[Row]]:
        before = self.query.before
        while page := self._page(before, PAGE):
            before = page[-1]["cursor"]
            yield page

    def _sun(self, day: date) -> Row:
        if place := sites.place(self.db, self.station.name):
            return sun_times(place, day, self.station.zone)
        return facts.sun_times(self.db, self.station.name, day)

    def _hours_of(self, day: date, efforts: list[Row]) -> list[Row]:
        """A day's hours, with no detections yet. It has 23 or 25 when the clocks change."""
        hours: list[Row] = [
            {
                "start": utc_text(start_s),
                "label": f"{datetime.fromtimestamp(start_s, self.station.zone):%H}",
                "listened_s": 0.0,
                "detections": 0,
            }
            for start_s in range(int(self._start_s(day)), int(self._end_s(day)), HOUR_S)
        ]
        for row in efforts:
            if self.query.source in (None, row["source"]):  # the station listened if any source did
                hour = hours[row["hour"]]
                hour["listened_s"] = max(hour["listened_s"], round(row["listened_s"], 1))
        return hours

    def day(self) -> Row:
        """Species by hour."""
        day = self.query.day or self._today
        begin_s = self._start_s(day)
        end_s = self._end_s(day)
        efforts = effort.by_elapsed_hour(self.db, self.station, begin_s, end_s)
        hours = self._hours_of(day, efforts)
        heard: dict[int, Row] = {}
        for row in self.selected.by_elapsed_hour(begin_s, end_s):
            species_id = row["species"]
            if species_id not in heard:
                heard[species_id] = {
                    "scientific_name": row["scientific_name"],
                    "common_name": row["common_name"],
                    "detections": 0,
                    "best": 0,
                    "by_hour": [0] * len(hours),
                    "is_new": not counts.was_heard_before(self.db, self.station, species_id, day),
                }
            bird = heard[species_id]
            bird["detections"] += row["count"]
            bird["best"] = max(bird["best"], row["best"])
            bird["by_hour"][row["hour"]] = row["count"]
            hours[row["hour"]]["detections"] += row["count"]
        return {
            "day": str(day),
            "hours": hours,
            "species": sorted(heard.values(), key=lambda bird: -bird["detections"]),
            "sources": sorted({row["source"] for row in efforts}),
            **self._sun(day),
        }

    def _days(self) -> list[Row]:
        """Every day of the year, with its effort and its counts."""
        listened_s = effort.by_day(self.db, self.station, self._year)
        counted = {
            row["day"]: row
            for row in counts.by_day(self.db, self.station, self._year, self._species)
        }
        first = date(self._year, 1, 1).toordinal()
        last = date(self._year, 12, 31).toordinal()
        days = []
        for ordinal in range(first, last + 1):
            day = date.fromordinal(ordinal).isoformat()
            empty = {
                "day": day,
                "listened_s": listened_s.get(day, 0),
                "detections": 0,
                "species": 0,
            }
            days.append(empty | counted.get(day, {}))
        return days

    def season(self) -> Row:
        return {
            "year": self._year,
            "days": self._days(),
            "species": counts.species_of_year(self.db, self.station, self._year),
        }

    def species(self) -> Row:
        """All that the station has heard, and the history of one if it is named."""
        known = counts.species_ever(self.db, self.station)
        if self._species is None:
            return {"known": known}
        detections = counts.by_hour_of_day(self.db, self.station, self._species)
        listened_s = effort.by_hour_of_day(self.db, self.station)
        hours = [
            {
                "hour": hour,
                "detections": detections.get(hour, 0),
                "listened_s": listened_s.get(hour, 0),
            }
            for hour in range(24)
        ]
        return {
            "known": known,
            "year": self._year,
            "days": self._days(),
            "first": counts.first_day(self.db, self.station, self._species),
            "last": counts.last_day(self.db, self.station, self._species),
            "hours": hours,
            "clips": self.selected.best_clips(BEST_CLIPS),
        }
