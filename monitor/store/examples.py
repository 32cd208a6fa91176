"""What a store offers for teaching: reviews, marked hits, and audio for background."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from monitor.store.database import Db, Row, rows


class ReviewedReport(NamedTuple):
    id: str
    recording: str  # its key; for live audio, its source and day
    heard: frozenset[str]  # scientific names that were confirmed, or given in a relabelling
    denied: frozenset[str]


class Mark(NamedTuple):
    sound: str
    origin: str  # as `embeddings.Window.origin`
    offset_s: float
    is_right: bool
    vector: bytes


def reviewed_reports(db: Db) -> list[ReviewedReport]:
    """Those with a verdict other than `unsure`."""
    found = db.execute(
        """SELECT r.id, ifnull(c.key, d.source || date(d.time_s, 'unixepoch')), d.verdict,
                  named.scientific_name, other.scientific_name
           FROM reviews v CROSS JOIN reports r ON r.seq = v.report CROSS JOIN detections d
           ON (d.station, d.time_s, d.report, d.species) = (r.station, r.time_s, r.seq, v.species)
           JOIN species named ON named.id = d.species LEFT JOIN species other ON other.id = v.relabel
           LEFT JOIN recordings c ON c.id = r.recording WHERE d.verdict != 'unsure' ORDER BY r.seq"""
    )
    heard: dict[tuple[str, str], set[str]] = defaultdict(set)
    judged: dict[tuple[str, str], set[str]] = defaultdict(set)
    for report_id, recording, verdict, named, relabel in found:
        judged[report_id, recording].add(named)
        if verdict in ("confirmed", "relabelled"):
            heard[report_id, recording].add(relabel or named)
    return [
        ReviewedReport(*key, frozenset(heard[key]), frozenset(names - heard[key]))
        for key, names in judged.items()
    ]


def save_marks(db: Db, space: str, marks: Iterable[Mark]) -> None:
    """Each in place of an earlier one for that sound and window."""
    db.executemany(
        "REPLACE INTO marks VALUES (:sound, :space, :origin, :offset_s, :is_right, :vector)",
        [mark._asdict() | {"space": space} for mark in marks],
    )


def marks(db: Db, space: str) -> list[Mark]:
    found = db.execute(
        """SELECT sound, origin, offset_s, is_right, vector FROM marks WHERE space = ?
           ORDER BY sound, origin, offset_s""",
        (space,),
    )
    return [
        Mark(sound, origin, at_s, bool(right), vector)
        for sound, origin, at_s, right, vector in found
    ]


def marked_sounds(db: Db) -> list[Row]:
    return rows(
        db,
        """SELECT sound, sum(is_right) AS "right", sum(NOT is_right) AS wrong FROM marks
           GROUP BY sound""",
    )


def forget_marks(db: Db, sound: str) -> int:
    """Returns how many there were."""
    return db.execute("DELETE FROM marks WHERE sound = ?", (sound,)).rowcount


def recording_keys(db: Db) -> list[str]:
    return [key for (key,) in db.execute("SELECT key FROM recordings ORDER BY id")]


def clipped_reports(db: Db) -> list[str]:
    """The ids of those with a stored clip."""
    found = db.execute("SELECT id FROM clips JOIN reports ON seq = report ORDER BY seq")
    return [report_id for (report_id,) in found]
