"""Stored reports read back as JSON, with reviews and thresholds applied to their detections."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from monitor.models.labels import canonical
from monitor.store.database import Db, Row, each_row
from monitor.store.query import DetectionQuery
from monitor.store.translated import translated_names

PAGE = 2000  # reports that are read at once: a long read would let the log grow

Changes = dict[str, Row]  # to one report's detections, by the name that the model gave


def _pages(db: Db, query: DetectionQuery) -> Iterator[list[tuple[float, int, str]]]:
    """Each report's time, `seq` and body, in order of time.

    One is passed over if its recording has grown, and it was made again with no detections.
    """
    ids = ", ".join(str(station.id) for station in query.stations)
    sql = f"""SELECT time_s, seq, body FROM reports
              WHERE station IN ({ids}) AND time_s >= :since AND time_s < :until
              AND (time_s > :since OR seq > :seq) AND json_array_length(body, '$.detections')
              ORDER BY time_s, seq LIMIT {PAGE}"""
    position = query.values | {"seq": 0}
    while page := db.execute(sql, position).fetchall():
        yield page
        position["since"], position["seq"], _ = page[-1]


def _changes(db: Db, query: DetectionQuery) -> dict[int, Changes]:
    """By report: the detections that have a verdict, or that are left out."""
    found = each_row(
        db,
        f"""SELECT d.report, d.verdict, d.is_counted, m.scientific_name AS model_name,
                   s.scientific_name, s.common_name
            FROM {query.every()} d CROSS JOIN species m ON m.id = d.species
            LEFT JOIN species s ON s.id = d.counted
            WHERE d.verdict IS NOT NULL OR NOT d.is_counted""",
        **query.values,
    )
    changes: dict[int, Changes] = defaultdict(dict)
    for row in found:
        changes[row["report"]][canonical(row["model_name"])] = row
    return changes


def _reviewed(detection: Row, change: Row | None, *, as_published: bool) -> Row | None:
    """A detection with its verdict, or None if it is left out."""
    if change is None:
        return detection
    if as_published:
        return detection | {"verdict": change["verdict"]}
    if not change["is_counted"]:
        return None
    reviewed = detection | {"verdict": change["verdict"]}
    if change["scientific_name"] != change["model_name"]:
        reviewed["model_name"] = detection["scientific_name"]
        reviewed["scientific_name"] = change["scientific_name"]
        reviewed["common_name"] = change["common_name"]
    return reviewed


def _changed_body(
    body: str, changes: Changes, names: dict[str, str], *, as_published: bool
) -> str | None:
    """None if no detection is left. `names` are the common names to give, by scientific name."""
    report = json.loads(body)
    detections = (
        _reviewed(each, changes.get(canonical(each["scientific_name"])), as_published=as_published)
        for each in report["detections"]
    )
    report["detections"] = list(filter(None, detections))
    if not report["detections"]:
        return None
    for each in report["detections"]:
        each["common_name"] = names.get(canonical(each["scientific_name"]), each["common_name"])
    return json.dumps(report, ensure_ascii=False, separators=(",", ":"))


def bodies(db: Db, query: DetectionQuery, *, as_published: bool = False) -> Iterator[str]:
    """Reports in order of time. A reviewed detection has `verdict`, a renamed one `model_name`.

    With `as_published`, none is renamed or left out.
    """
    for page in _pages(db, query):
        first_s = page[0][0]
        last_s = page[-1][0]
        of_page = replace(query, since_s=first_s, until_s=math.nextafter(last_s, math.inf))
        changes = _changes(db, of_page)
        names = translated_names(db)
        for _, seq, body in page:
            if seq not in changes and not names:
                yield body
            elif changed := _changed_body(
                body, changes.get(seq, {}), names, as_published=as_published
            ):
                yield changed
