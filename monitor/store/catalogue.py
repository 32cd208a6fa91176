"""The catalogue of recordings, and the files that they were found in."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from monitor.pipeline.fingerprint import Fingerprint
from monitor.store import sites
from monitor.store.database import Db, rows

ID_OF_KEY = "(SELECT id FROM recordings WHERE key = :recording)"  # in SQL


@dataclass(frozen=True)
class Recording:
    key: str  # never changes; the ids of its reports and summaries are made from it
    site: str
    source: str  # that found it
    channels: str  # that were listened to, such as `1,2`; empty for all
    stated_start: str  # by the recorder's clock, without a zone; empty if it gave none
    start_s: float  # the Unix time at which it is filed
    is_start_assumed: bool
    path: str  # absolute
    noted_s: float  # when it was catalogued
    fingerprint: Fingerprint  # of its fullest copy


def _recordings(db: Db, condition: str, **values: object) -> list[Recording]:
    found = rows(
        db,
        f"""SELECT key, (SELECT name FROM sites WHERE sites.id = site) AS site, source, channels,
                   stated_start, start_s, is_start_assumed, path, noted_s,
                   first_audio, checksums, sound_s, duration_s
            FROM recordings WHERE {condition} ORDER BY id""",
        **values,
    )
    for row in found:
        row["fingerprint"] = Fingerprint(*(row.pop(name) for name in Fingerprint._fields))
        row["path"] = os.fsdecode(row["path"])
        row["is_start_assumed"] = bool(row["is_start_assumed"])
    return [Recording(**row) for row in found]


def similar(db: Db, found: Recording) -> list[Recording]:
    """The site's recordings that could be the same as one just found, the oldest first."""
    return _recordings(
        db,
        """site = (SELECT id FROM sites WHERE name = :site) AND (
               first_audio = '' AND stated_start = :start
               OR path = :path AND stated_start = :start
               OR first_audio = :audio AND :audio != ''
                  AND (:start = '' OR stated_start IN (:start, '') OR path = :path)
           )""",
        site=found.site,
        audio=found.fingerprint.first_audio,
        start=found.stated_start,
        path=os.fsencode(found.path),
    )


def similar_elsewhere(db: Db, found: Recording) -> list[Recording]:
    """Other sites' recordings with the same start and the same first audio."""
    return _recordings(
        db,
        """first_audio = :audio AND stated_start = :start
           AND site NOT IN (SELECT id FROM sites WHERE name = :site)""",
        site=found.site,
        audio=found.fingerprint.first_audio,
        start=found.stated_start,
    )


def find(db: Db, key: str) -> Recording | None:
    return next(iter(_recordings(db, "key = :key", key=key)), None)


def of_report(db: Db, report_id: str) -> Recording | None:
    found = _recordings(db, "id = (SELECT recording FROM reports WHERE id = :id)", id=report_id)
    return found[0] if found else None


def paths(db: Db) -> Iterator[str]:
    """Where each recording was last found."""
    return (os.fsdecode(path) for (path,) in db.execute("SELECT path FROM recordings"))


def copies(db: Db, key: str) -> list[str]:
    """Every file that a recording was found in."""
    found = db.execute(f"SELECT path FROM files WHERE recording = {ID_OF_KEY}", {"recording": key})
    return [os.fsdecode(path) for (path,) in found]


def has_key(db: Db, key: str) -> bool:
    return db.execute("SELECT 1 FROM recordings WHERE key = ?", (key,)).fetchone() is not None


def save(db: Db, recording: Recording) -> None:
    values = vars(recording) | recording.fingerprint._asdict()
    values["site"] = sites.find_or_add(db, recording.site)
    values["path"] = os.fsencode(recording.path)
    db.execute(
        """INSERT INTO recordings VALUES (
               NULL, :key, :site, :source, :channels, :stated_start, :start_s, :is_start_assumed,
               :path, :noted_s, :first_audio, :checksums, :sound_s, :duration_s
           ) ON CONFLICT (key) DO UPDATE SET
               site = :site, source = :source, stated_start = :stated_start, start_s = :start_s,
               is_start_assumed = :is_start_assumed, path = :path, first_audio = :first_audio,
               checksums = :checksums, sound_s = :sound_s, duration_s = :duration_s""",
        values,
    )


def stamps(db: Db, source: str, *, readable: bool) -> dict[str, str]:
    """By path: the files that have nothing more to give, or those that could not be read."""
    found = db.execute(
        "SELECT path, stamp FROM files WHERE source = ? AND (recording NOT NULL) = ?",
        (source, readable),
    )
    return {os.fsdecode(path): stamp for path, stamp in found}


def set_stamp(db: Db, source: str, path: str, stamp: str, key: str | None) -> None:
    """With no key, the file could not be read."""
    db.execute(
        f"REPLACE INTO files VALUES (:source, :path, :stamp, {ID_OF_KEY})",
        {"source": source, "path": os.fsencode(path), "stamp": stamp, "recording": key},
    )


def forget_file(db: Db, source: str, path: str) -> None:
    db.execute("DELETE FROM files WHERE source = ? AND path = ?", (source, os.fsencode(path)))


def link_reports(db: Db, report_ids: list[str], key: str, model: str) -> None:
    """Note the recording and the model that stored reports came from."""
    db.executemany(
        f"UPDATE reports SET recording = {ID_OF_KEY}, model = :model WHERE id = :id",
        [{"recording": key, "model": model, "id": each} for each in report_ids],
    )
