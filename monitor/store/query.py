"""The one query for detections, with reviews and thresholds applied. Pages and exports all read it.

A review decides which species a detection is `counted` for, if any. A threshold then leaves out
those that are too unsure, but never one that a reviewer has vouched for.
"""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from monitor.store.stations import StationRow

VOUCHING = ("confirmed", "relabelled")
# In SQL over a row of the query: a reviewer has heard the species that it is counted for.
IS_VOUCHED_FOR = f"ifnull(verdict IN {VOUCHING}, false)"


def _site_name(table: str) -> str:
    """In SQL over a row of `table`. A source with no site of its own is at its station's."""
    return f"""ifnull(
        (SELECT sites.name FROM sources JOIN sites ON sites.id = sources.site
         WHERE sources.station = {table}.station AND sources.name = {table}.source),
        (SELECT name FROM stations WHERE id = {table}.station)
    )"""


class Period(NamedTuple):
    since_s: float = -math.inf
    until_s: float = math.inf  # is left out


@dataclass(frozen=True)
class Thresholds:
    """The confidence from which a detection counts. By default every stored one does."""

    usual: float = 0.0
    by_species: Mapping[int, float] = field(default_factory=dict)

    def of(self, species: int | None) -> float:
        return self.usual if species is None else self.by_species.get(species, self.usual)

    @property
    def sql(self) -> str:
        """The threshold of a row's species."""
        cases = [f"WHEN {key:d} THEN {float(value)}" for key, value in self.by_species.items()]
        usual = str(float(self.usual))
        return f"CASE counted {' '.join(cases)} ELSE {usual} END" if cases else usual


@dataclass(frozen=True)
class DetectionQuery:
    """Some stations' detections, narrowed by whatever else is given.

    `every` and `counted` are tables in SQL, whose parameters are `values`. SQLite flattens them
    into the statement around them, so that its own conditions use the indexes too.
    """

    stations: Sequence[StationRow]
    since_s: float = -math.inf
    until_s: float = math.inf  # is left out
    species: int | None = None  # for which it is counted
    source: str | None = None
    min_confidence: float = 0.0  # a filter: unlike a threshold, it heeds no verdict
    thresholds: Thresholds = Thresholds()
    sites: Mapping[str, Period] | None = None  # only these, by name, each within its own period
    is_vouched_for: bool = False  # only those that a reviewer has confirmed or relabelled

    @property
    def _sites_by_period(self) -> dict[Period, list[str]]:
        names = defaultdict(list)
        for name, period in (self.sites or {}).items():
            names[period].append(name)
        return names

    @property
    def values(self) -> dict[str, Any]:
        of_sites: dict[str, Any] = {}
        for number, (period, names) in enumerate(self._sites_by_period.items()):
            of_sites[f"sites_{number}"] = json.dumps(names)
            of_sites[f"since_{number}"] = period.since_s
            of_sites[f"until_{number}"] = period.until_s
        return of_sites | {
            "since": self.since_s,
            "until": self.until_s,
            "species": self.species,
            "source": self.source,
            "min_confidence": self.min_confidence,
        }

    def where_and_when(self, table: str) -> str:
        """The conditions on station, source, site and time, in SQL over `table`, such as summaries."""
        ids = ", ".join(str(station.id) for station in self.stations)
        conditions = [f"station IN ({ids})"]
        if self.since_s > -math.inf:
            conditions.append("time_s >= :since")
        if self.until_s < math.inf:
            conditions.append("time_s < :until")
        if self.source is not None:
            conditions.append("source = :source")
        if self.sites is not None:
            # With `+`, SQLite searches its index by the bounds above, which may be far narrower.
            alternatives = [
                f"""+time_s >= :since_{number} AND +time_s < :until_{number}
                    AND {_site_name(table)} IN (SELECT value FROM json_each(:sites_{number}))"""
                for number in range(len(self._sites_by_period))
            ]
            conditions.append(f"({' OR '.join(alternatives) or 'false'})")
        return " AND ".join(conditions)

    @property
    def _conditions(self) -> str:
        conditions = [self.where_and_when("detections")]
        if self.species is not None:
            conditions.append("counted = :species")
        if self.is_vouched_for:
            conditions.append(IS_VOUCHED_FOR)
        if self.min_confidence:
            conditions.append("confidence >= :min_confidence")
        return " AND ".join(conditions)

    def every(self, index: str | None = None) -> str:
        """The columns of `detections`, and `is_counted`, which is false for any that is left out."""
        indexed_by = f"INDEXED BY {index}" if index else ""
        reaches_threshold = f"confidence >= {self.thresholds.sql} OR {IS_VOUCHED_FOR}"
        return f"""(
            SELECT *, counted IS NOT NULL AND ({reaches_threshold}) AS is_counted
            FROM detections {indexed_by} WHERE {self._conditions}
        )"""

    def counted(self, index: str | None = None) -> str:
        """Only those that reviews and thresholds leave."""
        return f"(SELECT * FROM {self.every(index)} WHERE is_counted)"
