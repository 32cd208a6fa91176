"""What a request asks to see: its parameters, and the stations and detections that they select."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Annotated

from pydantic import Field

from monitor.common.config import Config
from monitor.station.sun import sun_times
from monitor.store import analyses, facts, sites, species, stations, thresholds
from monitor.store.analyses import Analysis
from monitor.store.database import Db, Row, Store
from monitor.store.query import DetectionQuery
from monitor.store.stations import StationRow

UNKNOWN_SPECIES = -1  # an id that matches no row

Day = Annotated[date, Field(ge=date(1900, 1, 2), le=date(2999, 1, 1))]
ClockTime = Annotated[str, Field(pattern=r"^([01]\d|2[0-3]):[0-5]\d$")]
FromSunrise = Annotated[int, Field(ge=-720, le=720)]  # minutes


class Query(Config):
    """The parameters of the API. Each endpoint heeds those that apply to it."""

    station: str | None = None
    replay: bool = False
    model: str | None = None  # of a survey
    day: Day | None = None
    year: int | None = Field(default=None, ge=1901, le=2999)
    since: Day | None = None
    until: Day | None = None
    time_from: ClockTime | None = None
    time_to: ClockTime | None = None
    sunrise_from: FromSunrise | None = None
    sunrise_to: FromSunrise | None = None
    species: str | None = None
    source: str | None = None
    min_confidence: float = Field(default=0, ge=0, le=1)
    precision: float = Field(default=0.9, gt=0, le=1)
    before: str | None = Field(default=None, pattern=r"^-?\d+(\.\d+)?_\d{1,18}_\d{1,18}$")
    limit: int = Field(default=100, ge=1, le=1000)
    totals: bool = False
    csv: str | None = None  # the list to download


def start_s(station: StationRow, day: date) -> float:
    return datetime.combine(day, time(), station.zone).timestamp()


def end_s(station: StationRow, day: date) -> float:
    return start_s(station, day + timedelta(days=1))


def _find_analysis(db: Db, station: str | None, model: str | None) -> Analysis | None:
    if station:
        return analyses.of_station(db, station)
    found = [each for each in analyses.every(db) if model in (None, each.model)]
    if model and not found:
        raise LookupError("no such model has analysed this survey")
    return found[0] if found else None


def _find_stations(
    db: Db, name: str | None, analysis: Analysis | None, *, replay: bool
) -> Sequence[StationRow]:
    """With no name, all of a survey's, or else the first in the alphabet."""
    if analysis and not name:
        return [each for each in stations.every(db) if each.name in analysis.stations]
    return [stations.chosen(db, name, replay=replay)]


class View:
    """One request's view of the store. In a survey, each site is a station for each model.

    Only a survey's view has several `stations`. An answer about one takes `station`, the first.
    """

    def __init__(self, store: Store, db: Db, query: Query, default_station: str | None) -> None:
        self.db = db
        self.query = query
        name = query.station or default_station
        self.analysis = _find_analysis(db, name, query.model)
        self.stations = _find_stations(db, name, self.analysis, replay=query.replay)
        if not self.stations:
            raise LookupError("this survey has analysed nothing yet")
        self.station = self.stations[0]
        self.species_id = None
        if query.species:
            self.species_id = species.find(db, query.species) or UNKNOWN_SPECIES
        self.selected = DetectionQuery(
            self.stations,
            species=self.species_id,
            source=query.source,
            min_confidence=query.min_confidence,
            thresholds=thresholds.in_force(
                db, store.folder, self.analysis, translation=store.translation
            ),
        )

    def of_station(self, station: StationRow) -> DetectionQuery:
        return replace(self.selected, stations=[station])

    def between_dates(self, station: StationRow) -> DetectionQuery:
        """A station's selected detections from `since` to `until`, which are days of its zone."""
        detections = self.of_station(station)
        if self.query.since:
            detections = replace(detections, since_s=start_s(station, self.query.since))
        if self.query.until:
            detections = replace(detections, until_s=end_s(station, self.query.until))
        return detections

    def site(self, station: StationRow) -> str:
        """The name of a station's site."""
        return stations.site_name(self.db, station.name) if self.analysis else station.name

    def sun(self, station: StationRow, day: date) -> Row:
        """`sunrise` and `sunset`, where they are known."""
        if place := sites.place(self.db, self.site(station)):
            return sun_times(place, day, station.zone)
        return facts.sun_times(self.db, station.name, day)
