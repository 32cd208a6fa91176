"""The clips in a data folder. A row is written before its file, and deleted after it."""

import math
from pathlib import Path

from monitor.common.files import remove_partials
from monitor.store import imported
from monitor.store.database import Db


def with_clips(detections: str) -> str:
    """In SQL: of a table of detections, those that have a clip, with its `id` and `bytes`."""
    # CROSS fixes the order of the join.
    return f"""(
        SELECT d.*, r.id, c.bytes FROM clips c CROSS JOIN reports r ON r.seq = c.report
        CROSS JOIN {detections} d ON (d.station, d.time_s, d.report) = (r.station, r.time_s, r.seq)
    )"""


# Each species' best clip goes last; before it, reviewed clips, and the rest of its best ten.
_LEAST_VALUED_FIRST = f"""
    SELECT seq, id, bytes FROM (
        SELECT report AS seq, id, bytes, verdict, counted, row_number() OVER (
            PARTITION BY station, counted ORDER BY confidence DESC
        ) AS place
        FROM {with_clips("detections")}
    ) GROUP BY seq
    ORDER BY max(place = 1 AND counted IS NOT NULL), count(verdict) > 0, min(place) <= 10, seq"""


def clip_path(folder: Path, report_id: str) -> Path:
    return folder / "clips" / report_id[:2] / f"{report_id}.flac"


def read_clip(folder: Path, report_id: str) -> bytes | None:
    """None for a report that has no clip, as when it was withheld or has been removed."""
    if not report_id.isalnum():  # a fleet's reports may have any id
        return None
    try:
        return clip_path(folder, report_id).read_bytes()
    except OSError:
        return None


def add(db: Db, report_id: str, size_bytes: int) -> bool:
    """False if the report is not stored."""
    written = db.execute(
        "REPLACE INTO clips SELECT seq, ? FROM reports WHERE id = ?", (size_bytes, report_id)
    )
    return bool(written.rowcount)


def interval_s(db: Db, report_id: str) -> float:
    """The length of the interval that a clip was kept for, which is at the clip's end.

    It is infinite for an imported clip, in which the bird may be anywhere.
    """
    row = db.execute(
        """SELECT station, json_extract(body, '$.source'), json_extract(body, '$.duration_s')
           FROM reports WHERE id = ?""",
        (report_id,),
    ).fetchone()
    if row is None:
        raise LookupError("there is no such clip")
    station_id, source, duration_s = row
    return math.inf if imported.is_imported(db, station_id, source) else float(duration_s)


def total_bytes(db: Db) -> float:
    return float(db.execute("SELECT total(bytes) FROM clips").fetchone()[0])


def _delete_row(db: Db, seq: int) -> None:
    db.execute("DELETE FROM clips WHERE report = ?", (seq,))


def remove_unfinished(db: Db, folder: Path) -> None:
    """Forget each clip whose file was never finished, as after a power cut."""
    listed = db.execute("SELECT seq, id FROM clips JOIN reports ON seq = report").fetchall()
    for seq, report_id in listed:
        path = clip_path(folder, report_id)
        if not path.exists():
            remove_partials(path)
            _delete_row(db, seq)


def remove_least_valued(db: Db, folder: Path, wanted_bytes: float) -> None:
    """Delete clips until that much room is made, or none is left."""
    for seq, report_id, size_bytes in db.execute(_LEAST_VALUED_FIRST).fetchall():
        if wanted_bytes <= 0:
            return
        clip_path(folder, report_id).unlink(missing_ok=True)
        _delete_row(db, seq)
        wanted_bytes -= size_bytes
