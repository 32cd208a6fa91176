"""The catalogue of recordings, and the files that they were found in."""

import os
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


def similar(db: Db, found: Recording) -> list[Recording]:
    """The site's recordings that could be the same as one just found, the oldest first."""
    matches = rows(
        db,
        """SELECT key, source, channels, stated_start, start_s, is_start_assumed, path, noted_s,
                  first_audio, checksums, sound_s, duration_s
           FROM recordings WHERE site = (SELECT id FROM sites WHERE name = :site) AND (
               first_audio = '' AND stated_start = :start
               OR first_audio = :audio AND :audio != ''
                  AND (:start = '' OR stated_start IN (:start, '') OR path = :path)
           ) ORDER BY id""",
        site=found.site,
        audio=found.fingerprint.first_audio,
        start=found.stated_start,
        path=os.fsencode(found.path),
    )
    for row in matches:
        row["fingerprint"] = Fingerprint(*(row.pop(name) for name in Fingerprint._fields))
        row["path"] = os.fsdecode(row["path"])
        row["is_start_assumed"] = bool(row["is_start_assumed"])
    return [Recording(site=found.site, **row) for row in matches]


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
               stated_start = :stated_start, path = :path, first_audio = :first_audio,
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


def link_reports(db: Db, report_ids: list[str], key: str, model: str) -> None:
    """Note the recording and the model that stored reports came from."""
    db.executemany(
        f"UPDATE reports SET recording = {ID_OF_KEY}, model = :model WHERE id = :id",
        [{"recording": key, "model": model, "id": each} for each in report_ids],
    )
