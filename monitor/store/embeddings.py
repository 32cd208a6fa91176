"""Stored embeddings. Only those of one space, made by one network, can be compared.

A block holds the sketches of up to `BLOCK_WINDOWS` windows of one recording or live source, so that
a search reads few rows. A window's id is its block's, times `BLOCK_WINDOWS`, plus its place there.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

from monitor.models.bundle import STARTER, Bundle
from monitor.models.embeddings import SKETCH_BYTES, Embedding
from monitor.store.catalogue import ID_OF_KEY
from monitor.store.database import Db

BLOCK_WINDOWS = 60  # so that a block fits on one page
BLOCKS_AT_ONCE = 4096
LONGEST_INTERVAL_S = 60
_ID_OF_SPACE = "(SELECT id FROM embedding_spaces WHERE name = :space)"


class Space(NamedTuple):
    name: str  # as `Bundle.embedding_space`
    model: str  # the name of the bundle that last used it
    bundle: str  # `starter`, or where that bundle was
    window_s: float


class WindowSource(NamedTuple):
    """Where some windows come from. Those of a live source have Unix times for offsets."""

    space: str
    station: str
    source: str
    recording: str | None = None  # its key
    start_s: float = 0.0  # the Unix time of offset 0


class SiteSpan(NamedTuple):
    site: str
    begin_s: float
    end_s: float


class Window(NamedTuple):
    id: int
    site: str
    zone: str  # the site's
    source: str
    recording: str | None  # its key
    path: str | None
    offset_s: float
    time_s: float
    is_time_assumed: bool
    vector: bytes
    duration_s: float

    @property
    def origin(self) -> str:
        """Its recording, or else its live source."""
        return self.recording or f"{self.site}/{self.source}"


def space_of(bundle: Bundle) -> Space:
    where = "starter" if bundle.folder == STARTER else os.fspath(bundle.folder.resolve())
    window_s = bundle.manifest.backbone.front_end.window_s
    return Space(bundle.embedding_space, bundle.manifest.name, where, window_s)


def use_space(db: Db, space: Space) -> None:
    db.execute(
        """INSERT INTO embedding_spaces VALUES (NULL, ?1, ?2, ?3, ?4, ?5)
           ON CONFLICT (name) DO UPDATE SET model = ?2, bundle = ?3, used_s = ?5""",
        (space.name, space.model, os.fsencode(space.bundle), space.window_s, time.time()),
    )


def spaces(db: Db) -> list[Space]:
    """Those that have any windows, the last used first."""
    found = db.execute(
        """SELECT name, model, bundle, window_s FROM embedding_spaces s
           WHERE EXISTS (SELECT 1 FROM embedding_blocks WHERE space = s.id) ORDER BY used_s DESC"""
    )
    return [Space(name, model, os.fsdecode(at), window_s) for name, model, at, window_s in found]


def _add_vectors(db: Db, block: int, filled: int, windows: Sequence[Embedding]) -> None:
    first = block * BLOCK_WINDOWS + filled
    db.executemany(
        "INSERT INTO embeddings VALUES (?, ?, ?)",
        [(first + place, each.offset_s, each.vector) for place, each in enumerate(windows)],
    )


def _add_block(db: Db, origin: WindowSource, windows: Sequence[Embedding]) -> None:
    offsets_s = [each.offset_s for each in windows]
    values = origin._asdict() | {
        "begin_s": origin.start_s + min(offsets_s),
        "end_s": origin.start_s + max(offsets_s),
        "sketches": b"".join(each.sketch for each in windows),
    }
    added = db.execute(
        f"""INSERT INTO embedding_blocks
            SELECT NULL, {_ID_OF_SPACE}, site, :source, {ID_OF_KEY}, :start_s, :begin_s, :end_s,
                   :sketches
            FROM sources WHERE name = :source
            AND station = (SELECT id FROM stations WHERE name = :station AND NOT replay)
            RETURNING id""",
        values,
    )
    for (block,) in added.fetchall():
        _add_vectors(db, block, 0, windows)


def _fill_last_block(db: Db, origin: WindowSource, windows: Sequence[Embedding]) -> int:
    """Returns how many of the windows found room there."""
    last = db.execute(
        f"""SELECT b.id, sketches, b.site = s.site FROM embedding_blocks b, sources s
            WHERE recording IS {ID_OF_KEY} AND space = {_ID_OF_SPACE} AND source = :source
            AND s.name = :source
            AND s.station = (SELECT id FROM stations WHERE name = :station AND NOT replay)
            ORDER BY b.id DESC LIMIT 1""",
        origin._asdict(),
    ).fetchone()
    if not last:
        return 0
    block, sketches, is_same_site = last
    filled = len(sketches) // SKETCH_BYTES
    taken = windows[: BLOCK_WINDOWS - filled] if is_same_site else []
    if taken:
        times_s = [origin.start_s + each.offset_s for each in taken]
        db.execute(
            """UPDATE embedding_blocks SET sketches = ?, begin_s = min(begin_s, ?),
               end_s = max(end_s, ?) WHERE id = ?""",
            (sketches + b"".join(each.sketch for each in taken), min(times_s), max(times_s), block),
        )
        _add_vectors(db, block, filled, taken)
    return len(taken)


def append(db: Db, origin: WindowSource, windows: Sequence[Embedding]) -> None:
    """After those that the recording or the source has."""
    for some in batched(windows[_fill_last_block(db, origin, windows) :], BLOCK_WINDOWS):
        _add_block(db, origin, some)


def replace(db: Db, origin: WindowSource, windows: Sequence[Embedding]) -> None:
    """In place of those that the recording has in that space."""
    removed = db.execute(
        f"""DELETE FROM embedding_blocks WHERE recording = {ID_OF_KEY} AND space = {_ID_OF_SPACE}
            RETURNING id""",
        origin._asdict(),
    ).fetchall()
    db.executemany(
        f"DELETE FROM embeddings WHERE id BETWEEN ?1 * {BLOCK_WINDOWS} AND (?1 + 1) * {BLOCK_WINDOWS} - 1",
        removed,
    )
    for some in batched(windows, BLOCK_WINDOWS):
        _add_block(db, origin, some)


def site_zones(db: Db, space: str) -> dict[str, str]:
    """The sites that have windows in a space."""
    found = db.execute(
        f"""SELECT name, zone FROM sites WHERE EXISTS (
                SELECT 1 FROM embedding_blocks WHERE space = {_ID_OF_SPACE} AND site = sites.id
            ) ORDER BY name""",
        {"space": space},
    )
    return dict(found)


def blocks(db: Db, space: str, span: SiteSpan) -> Iterator[list[tuple[int, bytes]]]:
    """The id and the sketches of each block that touches a span, some thousands at a time."""
    found = db.execute(
        f"""SELECT id, sketches FROM embedding_blocks
            WHERE space = {_ID_OF_SPACE} AND site = (SELECT id FROM sites WHERE name = :site)
            AND end_s >= :begin_s AND begin_s < :end_s""",
        {"space": space, **span._asdict()},
    )
    while some := found.fetchmany(BLOCKS_AT_ONCE):
        yield some


def windows(db: Db, ids: Iterable[int], space: str | None = None) -> list[Window]:
    """Those that exist, in any space or in one, in the order of their ids."""
    found = db.execute(
        f"""SELECT e.id, sites.name, sites.zone, b.source, r.key, r.path, offset_s,
                   b.start_s + offset_s, r.is_start_assumed IS 1, vector, s.window_s
            FROM embeddings e CROSS JOIN embedding_blocks b ON b.id = e.id / {BLOCK_WINDOWS}
            CROSS JOIN sites ON sites.id = b.site LEFT JOIN recordings r ON r.id = b.recording
            CROSS JOIN embedding_spaces s ON s.id = b.space AND s.name = ifnull(?, s.name)
            WHERE e.id IN (SELECT value FROM json_each(?)) ORDER BY e.id""",
        (space, json.dumps(list(ids))),
    )
    return [
        each._replace(path=each.path and os.fsdecode(each.path))
        for each in map(Window._make, found)
    ]


def sample(db: Db, space: str, count: int) -> list[Window]:
    """At most `count` windows, spread evenly over the blocks of a space."""
    values = {"space": space, "count": count}
    (total,) = db.execute(
        f"SELECT count(*) FROM embedding_blocks WHERE space = {_ID_OF_SPACE}", values
    ).fetchone()
    chosen = db.execute(
        f"""SELECT id, length(sketches) / {SKETCH_BYTES} FROM embedding_blocks WHERE id IN (
                SELECT id FROM (
                    SELECT id, row_number() OVER () - 1 AS place FROM embedding_blocks
                    WHERE space = {_ID_OF_SPACE}
                ) WHERE place % :step = 0
            )""",
        values | {"step": max(total // count, 1)},
    )
    ids = [block * BLOCK_WINDOWS + place for block, filled in chosen for place in range(filled)]
    kept = min(count, len(ids))
    return windows(db, (ids[number * len(ids) // kept] for number in range(kept)))


def recordings_at(db: Db, path: str) -> list[str]:
    """The keys of the recordings that were found in a file."""
    found = db.execute(
        """SELECT key FROM recordings
           WHERE path = ?1 OR id IN (SELECT recording FROM files WHERE path = ?1)""",
        (os.fsencode(path),),
    )
    return [key for (key,) in found]


def clip_at(db: Db, source: str, time_s: float) -> tuple[str, float] | None:
    """The id and the end of the report that covers a time, if it has a clip."""
    row: tuple[str, float] | None = db.execute(
        """SELECT id, time_s + json_extract(body, '$.duration_s') AS end_s
           FROM reports JOIN clips ON report = seq
           WHERE time_s BETWEEN ?2 - ?3 AND ?2 AND end_s > ?2
           AND json_extract(body, '$.source') = ?1""",
        (source, time_s, LONGEST_INTERVAL_S),
    ).fetchone()
    return row
