"""How far each recording in the catalogue has been analysed."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from monitor.store.catalogue import ID_OF_KEY
from monitor.store.database import Db, rows

UNKNOWN_MODEL = ""  # of what was analysed under schema 1


@dataclass(frozen=True)
class Bookmark:
    """Positions are seconds from the recording's beginning.

    The intervals between `done_s` and `accounted_s` reach past the end of the sound. They have
    been reported, and are reported again if the recording grows.
    """

    recording: str  # its key
    model: str
    revision: str = ""  # of the model and settings that made the latest report
    done_s: float = 0.0
    accounted_s: float = 0.0  # the sound before it is in summaries
    counted: tuple[tuple[float, str], ...] = ()  # in summaries, after `done_s`: offset and species
    finished: bool = False


def bookmarks(db: Db, recording: str) -> list[Bookmark]:
    """One for each model that has begun the recording."""
    found = rows(
        db,
        f"""SELECT model, revision, done_s, accounted_s, counted, finished FROM progress
            WHERE recording = {ID_OF_KEY}""",
        recording=recording,
    )
    for row in found:
        row["counted"] = tuple(map(tuple, json.loads(row["counted"])))
        row["finished"] = bool(row["finished"])
    return [Bookmark(recording, **row) for row in found]


def save(db: Db, bookmark: Bookmark) -> None:
    db.execute(
        f"""REPLACE INTO progress VALUES (
                {ID_OF_KEY}, :model, :revision, :done_s, :accounted_s, :counted, :finished
            )""",
        vars(bookmark) | {"counted": json.dumps(bookmark.counted)},
    )


def recordings_by_model(db: Db, source: str) -> dict[str, int]:
    """How many of a source's recordings each known model has analysed."""
    return dict(
        db.execute(
            """SELECT model, count(*) FROM progress JOIN recordings ON id = recording
               WHERE source = ? AND model != ? GROUP BY model""",
            (source, UNKNOWN_MODEL),
        )
    )


class Uncatalogued(NamedTuple):
    """How far a file had been read under schema 1, which knew it only by its path and size."""

    file: str  # within its folder
    size_bytes: int
    done_s: float
    finished: bool
    noted_s: float  # when the store was upgraded


def uncatalogued(db: Db, source: str) -> list[Uncatalogued]:
    found = db.execute(
        "SELECT file, size, done_s, finished, noted_s FROM uncatalogued WHERE source = ?", (source,)
    )
    return [Uncatalogued(*row) for row in found]


def forget_uncatalogued(db: Db, source: str, file: str) -> None:
    db.execute("DELETE FROM uncatalogued WHERE source = ? AND file = ?", (source, file))
