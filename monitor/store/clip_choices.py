"""Choosing a species' detections to listen to: the best, or a sample across confidences."""

from collections.abc import Iterator

from monitor.store.clips import with_clips
from monitor.store.database import Db, Row, each_row
from monitor.store.query import DetectionQuery

BANDS = 10  # of confidence, each as wide as the others
# Scatters reports by their time, in the same way on every run.
_SHUFFLED = "(CAST(time_s AS INTEGER) % 1000003 * 2654435761) % 4294967291"


def candidates(db: Db, query: DetectionQuery, *, is_sample: bool, is_kept: bool) -> Iterator[Row]:
    """The query's detections, in the order in which to take them.

    A sample takes from each band of confidence in turn, and within a band from each site in turn.
    `is_kept` leaves out those that have no stored clip.
    """
    table = query.counted("detections_by_species")
    ordered = f"""
        SELECT *, 0 AS turn FROM {with_clips(query.counted()) if is_kept else table}"""
    if is_sample:
        band = f"min(CAST(confidence * {BANDS} AS INTEGER), {BANDS - 1})"
        ordered = f"""
            SELECT station, source, time_s, report, confidence, verdict, row_number() OVER (
                PARTITION BY {band} ORDER BY site_turn, {_SHUFFLED}, station
            ) AS turn FROM (
                SELECT *, row_number() OVER (
                    PARTITION BY {band}, station, source ORDER BY {_SHUFFLED}
                ) AS site_turn FROM ({ordered})
            )"""
    chosen = each_row(
        db,
        f"""SELECT station, source, time_s, report, confidence, verdict FROM ({ordered})
            ORDER BY turn, confidence DESC, time_s, station""",
        **query.values,
    )
    for row in chosen:
        (row["id"],) = db.execute(
            "SELECT id FROM reports WHERE seq = ?", (row["report"],)
        ).fetchone()
        yield row
