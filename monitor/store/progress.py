"""How far each file in a watched folder has been read."""

from dataclasses import astuple, dataclass

from monitor.store.database import Db


@dataclass(frozen=True)
class Bookmark:
    source: str
    file: str  # within the folder
    size_bytes: int
    done_s: float = 0.0
    finished: bool = False


def bookmarks(db: Db, source: str) -> dict[str, Bookmark]:
    """By file."""
    found = db.execute(
        "SELECT source, file, size, done_s, finished FROM uncatalogued WHERE source = ?", (source,)
    )
    return {row[1]: Bookmark(*row) for row in found}


def save(db: Db, bookmark: Bookmark) -> None:
    db.execute("REPLACE INTO uncatalogued VALUES (?, ?, ?, ?, ?, 1e10)", astuple(bookmark))
