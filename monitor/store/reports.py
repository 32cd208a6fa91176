"""Stored reports read back as JSON, with reviews and thresholds applied to their detections."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator

from monitor.messages import Report
from monitor.models.labels import canonical
from monitor.store.database import Db, Row, each_row
from monitor.store.garbled import Garbled, checked_time
from monitor.store.query import DetectionQuery
from monitor.store.translated import translated_names

PAGE = 2000  # reports that are read at once: a long read would let the log grow
OF_REPORT = "d.station = r.station AND d.time_s = r.time_s AND d.report = r.seq"  # in SQL

Changes = dict[str, Row]  # to one report's detections, by the name that the model gave


def _pages(db: Db, query: DetectionQuery, listed: str) -> Iterator[list[tuple[int, str]]]:
    """The `seq` and body of each report with a detection in the SQL `listed`, in order of time."""
    sql = f"""SELECT time_s, seq, body FROM reports r
              WHERE time_s >= :after AND time_s < :until AND (time_s > :after OR seq > :seq)
              AND EXISTS (SELECT 1 FROM {listed} d WHERE {OF_REPORT})
              AND json_array_length(body, '$.detections') IS NOT 0
              ORDER BY time_s, seq LIMIT {PAGE}"""
    position = query.values | {"after": query.since_s, "seq": 0}
    while page := db.execute(sql, position).fetchall():
        yield [(seq, body) for _, seq, body in page]
        position["after"], position["seq"], _ = page[-1]


def _changes(db: Db, query: DetectionQuery, reports: list[int]) -> dict[int, Changes]:
    """By report: the detections that have a verdict, or that are left out."""
    found = each_row(
        db,
        f"""SELECT d.report, d.verdict, d.is_counted, m.scientific_name AS model_name,
                   s.scientific_name, s.common_name
            FROM reports r CROSS JOIN {query.every()} d ON {OF_REPORT}
            CROSS JOIN species m ON m.id = d.species LEFT JOIN species s ON s.id = d.counted
            WHERE r.seq IN (SELECT value FROM json_each(:reports))
            AND (d.verdict IS NOT NULL OR NOT d.is_counted)""",
        reports=json.dumps(reports),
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
    report = Report.model_validate_json(body).model_dump()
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
    for page in _pages(db, query, query.every() if as_published else query.counted()):
        changes = _changes(db, query, [seq for seq, _ in page])
        names = translated_names(db)
        for seq, body in page:
            if seq not in changes and not names:
                yield body
            elif changed := _changed_body(
                body, changes.get(seq, {}), names, as_published=as_published
            ):
                yield changed


def recording_path(db: Db, report_id: str) -> str | None:
    """Where a report's recording was last found, if it is in the catalogue."""
    row = db.execute(
        "SELECT path FROM reports r JOIN recordings c ON c.id = r.recording WHERE r.id = ?",
        (report_id,),
    ).fetchone()
    return os.fsdecode(row[0]) if row else None


def time_and_clip(db: Db, report_id: str) -> tuple[float, bool]:
    """The time at which a report is filed, and whether a clip of it is kept."""
    row = db.execute(
        "SELECT time_s, bytes NOT NULL FROM reports LEFT JOIN clips ON report = seq WHERE id = ?",
        (report_id,),
    ).fetchone()
    if row is None:
        raise Garbled
    return checked_time(row[0]), bool(row[1])
