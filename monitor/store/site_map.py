"""The site of each source of some stations."""

from collections.abc import Sequence
from datetime import date, datetime, time
from typing import NamedTuple
from zoneinfo import ZoneInfo

from monitor.common.place import Place
from monitor.common.zones import find_zone
from monitor.store import sites
from monitor.store.database import Db
from monitor.store.garbled import Garbled, checked_time
from monitor.store.stations import StationRow


class Site(NamedTuple):
    name: str
    zone: ZoneInfo
    place: Place | None


def local_day(time_s: float, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(checked_time(time_s), zone).date()


def midnight_s(day: date, zone: ZoneInfo) -> float:
    """When a day begins."""
    return datetime.combine(day, time(), zone).timestamp()


class SiteMap:
    """A source with no site of its own, as in a fleet's store, is at one named after its station."""

    def __init__(self, db: Db, stations: Sequence[StationRow]) -> None:
        self.stations = stations
        self.of_stations: dict[str, Site] = {}
        self.of_sources: dict[tuple[str, str], Site] = {}  # by station and source
        self.by_name: dict[str, Site] = {}
        for station in stations:
            own = Site(station.name, station.zone, sites.place(db, station.name))
            self.of_stations[station.name] = own
            sources = db.execute(
                """SELECT sources.name, sites.name, zone FROM sources JOIN sites ON sites.id = site
                   WHERE station = ?""",
                (station.id,),
            ).fetchall()
            if not sources:
                self.by_name[own.name] = own
            for source, name, zone in sources:
                site = (
                    own if name == own.name else Site(name, find_zone(zone), sites.place(db, name))
                )
                self.of_sources[station.name, source] = self.by_name[name] = site

    def of(self, station: str, source: str) -> Site:
        site = self.of_sources.get((station, source)) or self.of_stations.get(station)
        if site is None:
            raise Garbled
        return site

    def sites_of(self, station: str) -> set[Site]:
        """Every site that one of its sources may be at."""
        own = {site for (name, _), site in self.of_sources.items() if name == station}
        return own | {self.of_stations[station]}
