"""Readings: each is one pass over a file, from where its recording's analysis had got to."""

import threading
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from monitor.audio.files import printable
from monitor.messages import Report
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.fingerprint import Fingerprint
from monitor.pipeline.intervals import Interval
from monitor.replay import identity
from monitor.station.folder_scan import DueFile
from monitor.store import catalogue, progress, spans
from monitor.store.catalogue import Recording
from monitor.store.database import Db, Store
from monitor.store.progress import UNKNOWN_MODEL, Bookmark, Uncatalogued

MARGIN_S = 1e-5  # for rounding; less than a sample at the usual rates


@dataclass
class Reading:
    """Once it has been queued, only the station's thread moves its bookmark."""

    file: DueFile
    fingerprint: Fingerprint  # of this file
    recording: Recording
    bookmark: Bookmark
    has_grown: bool  # since the recording was thought to be whole
    queued_s: float  # how far it has been read
    summary_starts_s: list[float]  # of earlier readings, in what this one has yet to read
    is_refilled: bool  # holes have been filled, so it is read again from its beginning
    is_file_done: bool = False  # it has no more to give

    @property
    def is_fullest(self) -> bool:
        """Whether no fuller copy of the recording has been seen."""
        return not self.recording.fingerprint.goes_beyond(self.fingerprint)

    def is_settled(self, interval: Interval) -> bool:
        """Whether an interval would be the same if the file grew, or its zeros were filled in."""
        end = interval.audio_begin + len(interval.audio)
        end_s = interval.origin.offset_s + end / interval.rate_hz
        return end_s < self.fingerprint.sound_s - MARGIN_S

    def is_repeat(self, report: Report) -> bool:
        """Whether an earlier reading may have reported the same interval."""
        return self.is_refilled or report.offset_s < self.bookmark.accounted_s

    def news_in(self, report: Report) -> Report:
        """The report without the species that an earlier reading found in the same interval."""
        counted = self.bookmark.counted
        new = [
            each
            for each in report.detections
            if (report.offset_s, each.scientific_name) not in counted
        ]
        return report.model_copy(update={"detections": new})

    def is_padding(self, interval: Interval) -> bool:
        """Whether an interval lies in the zeros after all the sound."""
        return interval.offset_s > self.fingerprint.sound_s - MARGIN_S


def _carried_over(old: Uncatalogued, file: DueFile, recording: Recording) -> Bookmark | None:
    """None if the file is no longer the one that was read under schema 1."""
    size_bytes = file.status.st_size
    is_rewritten = old.finished and file.status.st_mtime > old.noted_s + 1
    if size_bytes < old.size_bytes or (is_rewritten and not recording.stated_start):
        return None
    finished = bool(old.finished) and size_bytes == old.size_bytes
    done_s = recording.fingerprint.duration_s if finished else old.done_s
    return Bookmark(recording.key, UNKNOWN_MODEL, "", done_s, done_s, finished=finished)


class Readings:
    """Begins the readings of all a station's folders.

    A recording has one reading at a time, until that one's results are stored. So the store always
    says where to go on from.
    """

    def __init__(self, store: Store, analyser: Analyser) -> None:
        self.analyser = analyser
        self._store = store
        self._under_way: set[str] = set()  # the keys of recordings
        self._uncatalogued: dict[str, dict[str, list[Uncatalogued]]] = {}  # by source and name
        self._lock = threading.Lock()

    def _take_uncatalogued(
        self, db: Db, source: str, within: str, file: DueFile
    ) -> Uncatalogued | None:
        """What schema 1 knew of a file: at this place, or of this name and size at another."""
        if source not in self._uncatalogued:
            by_name = defaultdict(list)
            for old in progress.uncatalogued(db, source):
                by_name[PurePath(old.file).name].append(old)
            self._uncatalogued[source] = by_name
        namesakes = self._uncatalogued[source].get(PurePath(within).name, [])
        folder = file.path.removesuffix(within)
        for old in sorted(namesakes, key=lambda old: old.file != within):
            has_moved_here = (
                old.size_bytes == file.status.st_size and not Path(folder, old.file).exists()
            )
            if old.file == within or (has_moved_here and file.status.st_mtime <= old.noted_s + 1):
                progress.forget_uncatalogued(db, source, old.file)
                return old
        return None

    def _bookmark(self, db: Db, recording: Recording) -> Bookmark:
        """Another model's counts too: a station reports each second once."""
        revision = self.analyser.revision.hex()
        stored = progress.bookmarks(db, recording.key)
        if not stored:
            return Bookmark(recording.key, self.analyser.model_id, revision)
        bookmark = stored[0]
        if bookmark.revision == revision:
            return bookmark
        # Reports would now get other ids, so none is made again.
        return replace(bookmark, revision=revision, done_s=bookmark.accounted_s, counted=())

    def _is_refilled(self, db: Db, known: Recording | None, recording: Recording) -> bool:
        """Only under the same revision do its reports keep their ids, and so replace the old."""
        if not (known and recording.fingerprint.fills_holes_in(known.fingerprint)):
            return False
        revisions = [each.revision for each in progress.bookmarks(db, recording.key)]
        return revisions == [self.analyser.revision.hex()]

    def begin(self, file: DueFile, within: str, found: Recording) -> Reading | None:
        """Catalogue what a file holds. None if that recording is being read already."""
        with self._lock:
            with self._store.transaction() as db:
                known = identity.find_known(db, found)
                if known and known.key in self._under_way:
                    return None
                recording = identity.merged(db, known, found)
                catalogue.save(db, recording)
                old = None
                if not known:
                    old = self._take_uncatalogued(db, found.source, printable(within), file)
                if old and (carried := _carried_over(old, file, recording)):
                    progress.save(db, carried)
                bookmark = self._bookmark(db, recording)
                is_fuller = known is not None and recording.fingerprint != known.fingerprint
                has_grown = is_fuller and bookmark.finished
                is_refilled = self._is_refilled(db, known, recording)
                if is_refilled:
                    bookmark = replace(bookmark, done_s=0, accounted_s=0, counted=())
                if has_grown or is_refilled:
                    bookmark = replace(bookmark, finished=False)
                    progress.save(db, bookmark)
                accounted_s = recording.start_s + bookmark.accounted_s
                starts_s = spans.summary_starts_s(db, recording.key, accounted_s)
            if old:
                self._uncatalogued[found.source][PurePath(old.file).name].remove(old)
            self._under_way.add(recording.key)
        return Reading(
            file,
            found.fingerprint,
            recording,
            bookmark,
            has_grown,
            bookmark.done_s,
            starts_s,
            is_refilled,
        )

    def release(self, reading: Reading) -> None:
        """Its results are stored."""
        self._under_way.discard(reading.recording.key)
