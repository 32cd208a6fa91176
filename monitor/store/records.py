"""Reading a store back for `songpost records`: what one query leaves, and the effort behind it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from monitor.models.labels import Label
from monitor.store import imported, reports, species
from monitor.store.database import Db, rows
from monitor.store.effort import LISTENED_S
from monitor.store.garbled import Garbled, checked_time
from monitor.store.query import IS_VOUCHED_FOR, DetectionQuery, Period
from monitor.store.site_map import Site, SiteMap
from monitor.store.stations import QUARTER_HOUR

HOUR_S = 3600


class SpeciesCount(NamedTuple):
    site: Site
    species: int
    detections: int
    best_confidence: float
    first_s: float
    last_s: float
    confirmed: int  # by a reviewer


class Deployment(NamedTuple):
    """One source, from its first second to its last."""

    site: Site
    station: str
    source: str
    first_s: float
    last_s: float
    is_doubtful: bool  # of its clock
    listened_s: float | None  # None where effort was not recorded


@dataclass(frozen=True)
class Records:
    db: Db
    query: DetectionQuery
    sites: SiteMap

    @cached_property
    def labels(self) -> dict[int, Label]:
        return species.labels(self.db)

    @cached_property
    def imported_sources(self) -> dict[tuple[str, str], imported.UnknownEffort]:
        """By station and source: those whose history came from another program."""
        return {
            (station.name, source): imported.UnknownEffort(self.db, station, source)
            for station in self.query.stations
            for source in imported.sources(self.db, station)
        }

    def known_effort(self, site: str, period: Period, listened_s: float) -> float | None:
        """What a site listened then, or None if imported detections may count beside its own."""
        for origin, unknown in self.imported_sources.items():
            if self.sites.of(*origin).name == site and unknown.between(*period, listened_s) is None:
                return None
        return listened_s

    def _by_station(self) -> Iterator[tuple[str, DetectionQuery]]:
        """One station at a time, which keeps SQLite's sorts small."""
        for station in self.query.stations:
            yield station.name, replace(self.query, stations=[station])

    def bodies(self, *, as_published: bool = False) -> Iterator[str]:
        """Reports as JSON, in order of time."""
        return reports.bodies(self.db, self.query, as_published=as_published)

    def species_found(self) -> dict[int, Label]:
        """At any site and time, chosen or not, in order of scientific name."""
        anywhere = DetectionQuery(self.sites.stations, thresholds=self.query.thresholds)
        found = {}
        for key, label in sorted(self.labels.items(), key=lambda item: item[1].scientific_name):
            query = replace(anywhere, species=key)
            sql = f"SELECT 1 FROM {query.counted('detections_by_species')} LIMIT 1"
            if self.db.execute(sql, query.values).fetchone():
                found[key] = label
        return found

    def _outermost_model(self, query: DetectionQuery, order: str) -> list[tuple[float, str]]:
        """The time and the model of the first or the last detection, if there is one."""
        return self.db.execute(
            f"""SELECT d.time_s, json_extract(body, '$.model') FROM (
                    SELECT time_s, report FROM {query.every()} ORDER BY time_s {order} LIMIT 1
                ) d JOIN reports ON seq = report""",
            query.values,
        ).fetchall()

    def models(self) -> list[str]:
        """The models that reported. To be quick, one report an hour is read, and the last."""
        found = set()
        for _, query in self._by_station():
            found |= {model for _, model in self._outermost_model(query, "DESC")}
            while first := self._outermost_model(query, "ASC"):
                ((time_s, model),) = first
                found.add(model)
                query = replace(query, since_s=checked_time(time_s) + HOUR_S)
        if not all(isinstance(model, str) for model in found):
            raise Garbled
        return sorted(found)

    def effort(self) -> Iterator[tuple[Site, float, float]]:
        """For each source and quarter of an hour: a time within it, and the seconds listened."""
        for station, query in self._by_station():
            for source, time_s, listened_s in self.db.execute(
                f"""SELECT source, min(time_s), total({LISTENED_S}) FROM summaries
                    WHERE {query.where_and_when("summaries")} GROUP BY source, {QUARTER_HOUR}""",
                query.values,
            ):
                yield self.sites.of(station, source), checked_time(time_s), listened_s

    def counts(self, *, by_quarter_hour: bool) -> Iterator[SpeciesCount]:
        """For each source and species."""
        groups = f"source, counted, {QUARTER_HOUR}" if by_quarter_hour else "source, counted"
        for station, query in self._by_station():
            for source, key, count, best, first_s, last_s, confirmed in self.db.execute(
                f"""SELECT source, counted, count(*), max(confidence), min(time_s), max(time_s),
                           sum({IS_VOUCHED_FOR})
                    FROM {query.counted()} GROUP BY {groups}""",
                query.values,
            ):
                if key not in self.labels:
                    raise Garbled
                times_s = checked_time(first_s), checked_time(last_s)
                site = self.sites.of(station, source)
                yield SpeciesCount(site, key, count, best, *times_s, confirmed)

    def deployments(self) -> Iterator[Deployment]:
        for station, query in self._by_station():
            # A time that is garbled into text is greater than any number, but adds up as one.
            summaries = f"""
                SELECT source, min(time_s) AS first_s,
                       max(max(time_s, time_s + duration_s)) AS last_s,
                       max(time_doubtful) AS is_doubtful, sum({LISTENED_S}) AS listened_s
                FROM summaries WHERE {query.where_and_when("summaries")} GROUP BY 1"""
            # Imported history has no summaries, and under schema 1 a crash lost the last.
            outermost_detections = f"""
                SELECT source, d.time_s, d.time_s + json_extract(body, '$.duration_s'), 0, NULL
                FROM (
                    SELECT source, max(time_s) AS time_s, report FROM {query.every()} GROUP BY 1
                    UNION SELECT source, min(time_s), report FROM {query.every()} GROUP BY 1
                ) d JOIN reports ON seq = report"""
            for row in rows(
                self.db,
                f"""SELECT source, min(first_s) AS first_s, max(last_s) AS last_s,
                           max(is_doubtful) AS is_doubtful, sum(listened_s) AS listened_s
                    FROM ({summaries} UNION ALL {outermost_detections}) GROUP BY source""",
                **query.values,
            ):
                checked_time(row["first_s"])
                checked_time(row["last_s"])
                yield Deployment(self.sites.of(station, row["source"]), station, **row)
