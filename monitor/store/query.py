"""The one query for detections, with reviews and thresholds applied. Pages and exports all read it.

A review decides which species a detection is `counted` for, if any. A threshold then leaves out
those that are too unsure, but never one that a reviewer has vouched for.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from monitor.store.stations import StationRow

# In SQL over a row of the query: a reviewer has heard the species that it is counted for.
IS_VOUCHED_FOR = "ifnull(verdict IN ('confirmed', 'relabelled'), false)"


@dataclass(frozen=True)
class Thresholds:
    """The confidence from which a detection counts. By default every stored one does."""

    usual: float = 0.0
    by_species: Mapping[int, float] = field(default_factory=dict)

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

    @property
    def values(self) -> dict[str, Any]:
        return {
            "since": self.since_s,
            "until": self.until_s,
            "species": self.species,
            "source": self.source,
            "min_confidence": self.min_confidence,
        }

    @property
    def _conditions(self) -> str:
        ids = ", ".join(str(station.id) for station in self.stations)
        conditions = [f"station IN ({ids})"]
        if self.since_s > -math.inf:
            conditions.append("time_s >= :since")
        if self.until_s < math.inf:
            conditions.append("time_s < :until")
        if self.species is not None:
            conditions.append("counted = :species")
        if self.source is not None:
            conditions.append("source = :source")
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
