"""What each site heard on each of its local days, and for how long it listened."""

import math
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import batched
from zoneinfo import ZoneInfo

from monitor.store.database import Db
from monitor.store.effort import LISTENED_S
from monitor.store.garbled import Garbled
from monitor.store.query import IS_VOUCHED_FOR, DetectionQuery, Period
from monitor.store.records import Records
from monitor.store.site_map import Site, local_day, midnight_s


@dataclass(slots=True)
class SiteDay:
    """Several sources at one site add up, in effort as in detections."""

    site: Site
    day: date
    listened_s: float = 0.0  # 0 if it has detections but unknown effort, as imported history has
    is_time_doubtful: bool = False
    first_s: float = math.inf  # of its detections
    # Species, detections and confirmed, again and again. A survey has too many days for dicts.
    packed: "array[int]" = field(default_factory=lambda: array("I"))

    def counts(self) -> tuple[Counter[int], Counter[int]]:
        """By species: the detections, and those of them that a reviewer has vouched for."""
        detections: Counter[int] = Counter()
        confirmed: Counter[int] = Counter()
        for species, count, vouched_for in batched(self.packed, 3):
            detections[species] += count
            confirmed[species] += vouched_for
        return detections, confirmed


def _whole_day(day: date, zone: ZoneInfo) -> Period:
    return Period(midnight_s(day, zone), midnight_s(day + timedelta(days=1), zone))


def _days_with_rows(
    db: Db, query: DetectionQuery, zone: ZoneInfo
) -> Iterator[tuple[date, DetectionQuery]]:
    """Each day with a summary or a detection, and the part of the query that lies in it."""
    while True:
        (first_s,) = db.execute(
            f"""SELECT min(first_s) FROM (
                    SELECT min(time_s) AS first_s FROM {query.every()} UNION ALL
                    SELECT min(time_s) FROM summaries WHERE {query.where_and_when("summaries")}
                )""",
            query.values,
        ).fetchone()
        if first_s is None:
            return
        day = local_day(first_s, zone)
        # Where clocks go back across midnight, a day can come again after the next has begun.
        end_s = max(_whole_day(day, zone).until_s, first_s + 1)
        yield day, replace(query, since_s=first_s, until_s=min(end_s, query.until_s))
        query = replace(query, since_s=end_s)


class _Gathering:
    def __init__(self, records: Records) -> None:
        self._records = records
        self.days: dict[tuple[str, date], SiteDay] = {}

    def _of_sources(
        self, sql: str, query: DetectionQuery, day: date, zone: ZoneInfo
    ) -> Iterator[tuple[SiteDay, list[float]]]:
        """The rows of `sql`, which begin with a source, for the sites in that zone."""
        for source, *values in self._records.db.execute(sql, query.values):
            site = self._records.sites.of(query.stations[0].name, source)
            if site.zone == zone:
                if (site.name, day) not in self.days:
                    self.days[site.name, day] = SiteDay(site, day)
                yield self.days[site.name, day], values

    def add(self, query: DetectionQuery, day: date, zone: ZoneInfo) -> None:
        """`query` is of one station and one day."""
        effort = f"""SELECT source, total({LISTENED_S}), max(time_doubtful AND {LISTENED_S} > 0)
                     FROM summaries INDEXED BY summaries_by_time
                     WHERE {query.where_and_when("summaries")} GROUP BY source"""
        for site_day, (listened_s, is_doubtful) in self._of_sources(effort, query, day, zone):
            site_day.listened_s = round(site_day.listened_s + listened_s, 3)
            site_day.is_time_doubtful |= bool(is_doubtful)
        heard = f"""SELECT source, min(time_s), counted, count(*), sum({IS_VOUCHED_FOR})
                    FROM {query.counted()} GROUP BY source, counted"""
        for site_day, (first_s, *counts) in self._of_sources(heard, query, day, zone):
            if counts[0] not in self._records.labels:
                raise Garbled
            site_day.first_s = min(site_day.first_s, first_s)
            site_day.packed.extend(map(int, counts))


def site_days(records: Records) -> list[SiteDay]:
    """By site and date. A day with neither listening nor a detection is left out."""
    gathering = _Gathering(records)
    for station in records.query.stations:
        of_station = replace(records.query, stations=[station])
        for zone in {site.zone for site in records.sites.sites_of(station.name)}:
            for day, query in _days_with_rows(records.db, of_station, zone):
                gathering.add(query, day, zone)
    days = [gathering.days[key] for key in sorted(gathering.days)]
    for each in days:
        whole_day = _whole_day(each.day, each.site.zone)
        each.listened_s = records.known_effort(each.site.name, whole_day, each.listened_s) or 0.0
    return [each for each in days if each.listened_s > 0 or each.packed]
