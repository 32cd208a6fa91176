"""Storing another program's detections in bulk. Each is a report of its own, and none is sent.

A report's id comes from what was heard and when, so a row that is imported again adds nothing.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from monitor.common.zones import find_zone
from monitor.store import counts, imported, sites, species
from monitor.store.database import Db
from monitor.store.imported import ImportedSource
from monitor.store.stations import QUARTER_HOUR, StationRow
from monitor.store.verdicts import Verdict

WINDOW_S = 3.0  # that both programs give BirdNET
CACHE_KB = 96_000  # holds the index of a million reports' ids


class Arrival(NamedTuple):
    time_s: float
    species: int
    confidence: float
    source: str
    model: str
    verdict: Verdict | None
    clip: str | None  # its name there


class Stored(NamedTuple):
    detections: int  # that are new
    species: int  # among them
    reviews: int


def _report_id(key: str) -> str:
    return hashlib.blake2b(key.encode(), digest_size=16).hexdigest()


@contextmanager
def interruptible() -> Iterator[None]:
    """SQLite reports a Ctrl-C that arrives within one of our functions as that function's fault."""
    try:
        yield
    except sqlite3.OperationalError as error:
        if str(error) == "user-defined function raised exception":
            raise KeyboardInterrupt from None
        raise


class Import:
    """One import into a station. Its clips are asked for after `add`."""

    def __init__(self, db: Db, station: StationRow, program: str) -> None:
        """`program` begins the name of each of its sources."""
        self._db = db
        self._station = station
        self._program = program
        self.species_id = cache(lambda *names: species.find_or_add(db, *names))

    def _earlier(self) -> dict[str, ImportedSource]:
        """What came from this program before, by source."""
        names = imported.sources(self._db, self._station)
        found = {name: imported.find(self._db, self._station, name) for name in names}
        return {
            name: each for name, each in found.items() if each and name.startswith(self._program)
        }

    def other_zone(self, zone: ZoneInfo) -> str | None:
        """The zone of an earlier import, if it gave the same rows other times."""
        for source in self._earlier().values():
            earlier_zone = find_zone(source.zone)
            for time_s, _ in source.spans:
                moment = datetime.fromtimestamp(time_s, zone)
                if moment.utcoffset() != moment.astimezone(earlier_zone).utcoffset():
                    return source.zone
        return None

    def remove_earlier(self) -> list[str]:
        """Forget what came from this program before. Gives the ids of the reports that had clips."""
        db = self._db
        with_clips = []
        for source in self._earlier():
            key = self._station.id, source
            of_source = "FROM detections WHERE station = ? AND source = ?"
            own = f"IN (SELECT report {of_source})"
            found = db.execute(
                f"SELECT id FROM clips JOIN reports ON seq = report AND seq {own}", key
            )
            with_clips += [report_id for (report_id,) in found]
            db.execute(f"DELETE FROM clips WHERE report {own}", key)
            db.execute(f"DELETE FROM reviews WHERE report {own}", key)
            db.execute(f"DELETE FROM reports WHERE seq {own}", key)
            db.execute(f"DELETE {of_source}", key)
            db.execute("DELETE FROM sources WHERE station = ? AND name = ?", key)
            imported.forget(db, self._station, source)
        return with_clips

    def _stage(self, arrivals: Iterable[Arrival]) -> None:
        """Fill `staged` in order of time. `stored` is the report that a row has already."""
        db = self._db
        db.execute(
            """CREATE TEMP TABLE arrivals (
                   time_s REAL, species, confidence REAL, source, model, verdict, clip,
                   PRIMARY KEY (time_s, species, confidence, source)
               ) WITHOUT ROWID"""
        )
        db.executemany(
            """INSERT INTO arrivals VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
               SET verdict = ifnull(excluded.verdict, verdict), clip = ifnull(clip, excluded.clip)""",
            arrivals,
        )
        db.create_function("report_id", 1, _report_id, deterministic=True)
        # The two databases of BirdNET-Go name one source differently, so an id has only its rank.
        db.execute(
            """CREATE TEMP TABLE staged AS
               SELECT a.*, r.seq AS stored FROM (
                   SELECT *, report_id(printf(
                       '%d %s %.3f %d %.4f %d', ?, ?, time_s, species, confidence,
                       row_number() OVER (PARTITION BY time_s, species, confidence ORDER BY source)
                   )) AS id FROM arrivals
               ) a LEFT JOIN reports r USING (id)""",
            (self._station.id, self._program),
        )
        db.execute("DROP TABLE arrivals")

    def _add_reports(self) -> None:
        db = self._db
        (last_seq,) = db.execute("SELECT ifnull(max(seq), 0) FROM reports").fetchone()
        values = {"last_seq": last_seq, "station": self._station.id, "name": self._station.name}
        db.execute(
            f"""INSERT INTO reports (seq, id, station, time_s, body)
                SELECT :last_seq + a.rowid, a.id, :station, time_s, json_object(
                    'schema', 1, 'id', a.id, 'station', :name, 'source', source, 'file', NULL,
                    'offset_s', 0.0, 'duration_s', {WINDOW_S},
                    'start', strftime('%Y-%m-%dT%H:%M:%fZ', time_s, 'unixepoch'),
                    'time_doubtful', json('false'), 'presence', confidence, 'gated', json('false'),
                    'model', model, 'members', json_array(), 'replay', json('false'),
                    'detections', json_array(json_object(
                        'scientific_name', scientific_name, 'common_name', common_name,
                        'confidence', confidence
                    ))
                ) FROM staged a CROSS JOIN species s ON s.id = species WHERE stored IS NULL""",
            values,
        )
        db.execute(
            """INSERT INTO detections (station, time_s, report, species, source, confidence, counted)
               SELECT :station, time_s, :last_seq + rowid, species, source, confidence, species
               FROM staged WHERE stored IS NULL""",
            values,
        )

    def _add_reviews(self) -> int:
        """A verdict that was given in Songpost stands."""
        db = self._db
        reviewed = db.execute(
            """SELECT a.verdict, r.station, r.time_s, r.seq, a.species
               FROM staged a CROSS JOIN reports r USING (id) WHERE a.verdict NOT NULL
               AND NOT EXISTS (SELECT 1 FROM reviews WHERE report = r.seq)"""
        ).fetchall()
        db.executemany(
            """UPDATE detections SET verdict = ?1, counted = iif(?1 = 'rejected', NULL, species)
               WHERE (station, time_s, report, species) = (?2, ?3, ?4, ?5)""",
            reviewed,
        )
        db.executemany(
            "INSERT INTO reviews (report, species) VALUES (?, ?)", (row[3:] for row in reviewed)
        )
        return len(reviewed)

    def _note_days(self, zone: ZoneInfo) -> None:
        days: dict[str, dict[str, tuple[float, float]]] = {}  # by source and day
        for source, first_s, last_s in self._db.execute(
            f"""SELECT source, min(time_s), max(time_s) FROM staged WHERE stored IS NULL
                GROUP BY source, {QUARTER_HOUR} ORDER BY 2"""
        ):
            day, _ = self._station.day_and_hour(first_s)
            spans = days.setdefault(source, {})
            spans[day] = spans[day][0] if day in spans else first_s, last_s
        sites.add_sources(self._db, self._station, days)
        earlier = self._earlier()
        for source, spans in days.items():
            known = earlier[source].spans if source in earlier else []
            content = ImportedSource(
                zone=zone.key, spans=imported.merged([*known, *spans.values()])
            )
            imported.save(self._db, self._station, source, content)

    def add(self, arrivals: Iterable[Arrival], zone: ZoneInfo) -> Stored:
        """`zone` is the one in which their times were read."""
        db = self._db
        db.execute(f"PRAGMA cache_size = -{CACHE_KB}")
        self._stage(arrivals)
        self._add_reports()
        reviews = self._add_reviews()
        self._note_days(zone)
        counts.recount(db, self._station)
        detections, species_count = db.execute(
            "SELECT count(*), count(DISTINCT species) FROM staged WHERE stored IS NULL"
        ).fetchone()
        return Stored(detections, species_count, reviews)

    def named_clips(self) -> int:
        """How many of the rows name a clip."""
        return int(self._db.execute("SELECT count(clip) FROM staged").fetchone()[0])

    def keep_clips_at_hand(self, is_at_hand: Callable[[str], bool]) -> None:
        """Forget the names of the others."""
        self._db.create_function("is_at_hand", 1, is_at_hand)
        self._db.execute("DELETE FROM staged WHERE clip IS NULL OR NOT is_at_hand(clip)")

    def wanted_clips(self) -> list[tuple[str, str]]:
        """Each report's id and its clip's name there, but for the clips that are kept already.

        They come in the reverse of the order in which the quota removes clips.
        """
        return self._db.execute(
            """SELECT id, clip FROM (
                   SELECT *, verdict IS 'rejected' AS is_rejected, row_number() OVER (
                       PARTITION BY species, verdict IS 'rejected' ORDER BY confidence DESC
                   ) AS place
                   FROM staged WHERE clip NOT NULL
               ) WHERE NOT EXISTS (SELECT 1 FROM clips WHERE report = stored)
               ORDER BY place = 1 AND NOT is_rejected DESC, verdict NOT NULL DESC,
                        place <= 10 DESC, time_s DESC"""
        ).fetchall()


def rename_station(db: Db, station: StationRow, name: str) -> None:
    """For a station that has nothing but imported history."""
    db.execute("UPDATE stations SET name = ? WHERE id = ?", (name, station.id))
    db.execute("UPDATE OR IGNORE sites SET name = ? WHERE name = ?", (name, station.name))
    db.execute(
        "UPDATE reports SET body = json_set(body, '$.station', ?) WHERE station = ?",
        (name, station.id),
    )


def has_only_imported(db: Db, station: StationRow) -> bool:
    has_run = db.execute(
        """SELECT health NOT NULL OR EXISTS (SELECT 1 FROM summaries WHERE station = ?1)
           FROM stations WHERE id = ?1""",
        (station.id,),
    ).fetchone()[0]
    return not has_run and bool(imported.sources(db, station))
