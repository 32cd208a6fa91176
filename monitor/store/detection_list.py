"""One station's detections in order of time, a page at a time. A row's `cursor` is its place."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from monitor.store.database import Db, Row, rows
from monitor.store.detections import Detections, cursor_of
from monitor.store.query import DetectionQuery

ROUNDING_S = 5e-7  # a cursor's time is rounded to the microsecond
_IS_OLDER = f"""time_s <= :time + {ROUNDING_S}
    AND (time_s < :time - {ROUNDING_S} OR (report, species) < (:report, :last_species))"""


def position(cursor: str | None) -> tuple[float, ...]:
    """It sorts as the list does. No cursor is a place after all rows."""
    return tuple(map(float, cursor.split("_"))) if cursor else (math.inf, 0, 0)


class DetectionList:
    """It has those that count, and with their verdicts those that a review has left out."""

    def __init__(
        self, db: Db, query: DetectionQuery, has_time: Callable[[float], bool] | None
    ) -> None:
        """`has_time` narrows it to some times."""
        self._db = db
        self._query = query
        self._condition = "(is_counted OR counted IS NULL)"
        if has_time:
            function = f"has_time_{query.stations[0].id}"
            db.create_function(function, 1, has_time)
            self._condition += f" AND {function}(time_s)"

    def _listed(self, query: DetectionQuery) -> str:
        index = None if query.species is None else "detections_by_species"
        return f"(SELECT * FROM {query.every(index)} WHERE {self._condition})"

    def _values(self, query: DetectionQuery, before: str | None) -> dict[str, Any]:
        time_s, report, species = position(before)
        return query.values | {"time": time_s, "report": report, "last_species": species}

    def older(self, before: str | None, limit: int) -> list[Row]:
        """The rows that follow a cursor, newest first."""
        # SQLite starts its search at only one upper bound, so the query's own must be the lower.
        until_s = min(self._query.until_s, position(before)[0] + 1e-3)
        query = replace(self._query, until_s=until_s)
        order = "d.time_s DESC, d.report DESC, d.species DESC"
        selected = f"""
            SELECT * FROM {self._listed(query)} d WHERE {_IS_OLDER} ORDER BY {order} LIMIT :limit"""
        values = self._values(query, before)
        return Detections(self._db, query).described(selected, order, limit=limit, **values)

    def newer_cursors(self, before: str | None, limit: int) -> list[str]:
        """Those of the rows from a cursor back towards the newest."""
        if not before:
            return []
        since_s = max(self._query.since_s, position(before)[0] - 1e-3)
        query = replace(self._query, since_s=since_s)
        found = self._db.execute(
            f"""SELECT time_s, report, species FROM {self._listed(query)} WHERE NOT ({_IS_OLDER})
                ORDER BY time_s, report, species LIMIT :limit""",
            self._values(query, before) | {"limit": limit},
        )
        return [cursor_of(*row) for row in found]

    def totals(self, before: str | None) -> Row:
        """The `total` of rows, how many a review has `left_out`, and how many are `newer`."""
        return rows(
            self._db,
            f"""SELECT count(*) AS total, count(*) FILTER (WHERE NOT is_counted) AS left_out,
                       count(*) FILTER (WHERE NOT ({_IS_OLDER})) AS newer
                FROM {self._listed(self._query)}""",
            **self._values(self._query, before),
        )[0]
