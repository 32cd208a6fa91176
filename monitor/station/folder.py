"""A folder that a recorder is still filling. Each second of each file is analysed once."""

import logging
import os
import time
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from queue import Empty, Full, Queue
from typing import NamedTuple

from monitor.audio.decode import AudioFile
from monitor.audio.files import printable, recordings_in
from monitor.common.errors import SongpostError
from monitor.pipeline.intervals import WindowPlan
from monitor.pipeline.recordings import Recordings, after, cut
from monitor.station.source import Source, TimedInterval
from monitor.store import progress
from monitor.store.database import Store, StoreUnavailable
from monitor.store.progress import Bookmark

log = logging.getLogger(__name__)

SCAN_S = 1.0
SCAN_SHARE = 0.01  # of the time, at most, goes to looking through a large folder
READ_AFTER_S = 3.0  # a file that has been unchanged for this long is read
FINAL_S = 30.0  # after this long it is taken to be whole, whatever its header says
QUEUE_SIZE = 16


class _Observation(NamedTuple):
    """What a scan saw of a file, and since when scans have seen the same."""

    size_and_mtime: tuple[int, int]
    since_s: float


class _DueFile(NamedTuple):
    name: str
    bookmark: Bookmark  # where to go on from
    modified_s: float
    is_final: bool  # it will not grow


def _is_final(status: os.stat_result, unchanged_s: float) -> bool:
    """Whether a file was last written long ago."""
    written_s = status.st_mtime
    if unchanged_s <= READ_AFTER_S:  # a copy may carry an old mtime while it is still being written
        written_s = max(written_s, status.st_ctime)
    return unchanged_s > FINAL_S or time.time() - written_s > FINAL_S


class FolderSource(Source):
    is_live = False

    def __init__(
        self, name: str, folder: str, window_plan: WindowPlan, zone: tzinfo | None, store: Store
    ) -> None:
        super().__init__(name)
        self._folder = folder
        self._window_plan = window_plan
        self._store = store
        self._recordings = Recordings(window_plan, zone, name)
        self._queue: Queue[tuple[TimedInterval | None, Bookmark]] = Queue(QUEUE_SIZE)
        # Each of these is by file, within the folder.
        self._queued: dict[str, Bookmark] | None = None  # None until the store has been read
        self._taken: dict[str, Bookmark] = {}
        self._observations: dict[str, _Observation] = {}

    def _put(self, interval: TimedInterval | None, bookmark: Bookmark) -> None:
        while not self.stopping.is_set():
            with suppress(Full):
                self._queue.put((interval, bookmark), timeout=0.2)
                self.has_work.set()
                return

    def _read(self, due: _DueFile) -> Bookmark:
        """Queue a file's new intervals. While it may still grow, a short last one waits."""
        bookmark = due.bookmark
        is_final = due.is_final
        try:
            with AudioFile(Path(due.name)) as file:
                if file.riff and file.riff.is_length_right:
                    is_final = True
                origin = self._recordings.origin(due.name, file)
                origin = replace(origin, identity=f"{bookmark.file}/{origin.identity}")
                begin_s = origin.start_s
                if begin_s is None:  # then it is taken to end when it was last written
                    begin_s = due.modified_s - file.declared_s
                intervals = cut(file.blocks(), origin, self._window_plan)
                for interval in after(intervals, due.name, bookmark.done_s):
                    is_short = interval.duration_s < self._window_plan.interval_s - 0.001
                    if self.stopping.is_set() or (is_short and not is_final):
                        return bookmark
                    done_s = interval.offset_s + (0 if is_short else interval.duration_s)
                    bookmark = replace(bookmark, done_s=done_s)
                    timed = TimedInterval(interval, begin_s + interval.offset_s)
                    self._put(timed, replace(bookmark, finished=is_short))
            self._set_state("listening")
        except SongpostError as error:
            if not is_final:
                return bookmark
            log.error("%s", error, extra={"source": self.name})
            self._set_state("listening", "a file could not be read; see the log")
        bookmark = replace(bookmark, finished=True)
        self._put(None, bookmark)
        return bookmark

    def _observe(self, file: str, status: os.stat_result, now_s: float) -> _Observation:
        size_and_mtime = (status.st_size, status.st_mtime_ns)
        earlier = self._observations.get(file)
        if earlier and earlier.size_and_mtime == size_and_mtime:
            return earlier
        return _Observation(size_and_mtime, now_s)

    def _due_files(self, bookmarks: dict[str, Bookmark]) -> list[_DueFile]:
        """The files that have unread audio, and have stopped changing."""
        due = []
        observations = {}
        now_s = time.monotonic()
        for name in recordings_in(self._folder):
            file = printable(name.removeprefix(self._folder).lstrip(os.sep))
            try:
                status = Path(name).stat()
            except OSError:
                continue
            old = bookmarks.get(file) or Bookmark(self.name, file, 0)
            has_new_size = status.st_size != old.size_bytes
            if old.finished and not has_new_size:
                continue
            observations[file] = self._observe(file, status, now_s)
            unchanged_s = now_s - observations[file].since_s
            is_final = _is_final(status, unchanged_s)
            if is_final or (has_new_size and unchanged_s > READ_AFTER_S):
                is_replaced = status.st_size < old.size_bytes
                done_s = 0 if is_replaced else old.done_s
                bookmark = Bookmark(self.name, file, status.st_size, done_s)
                due.append(_DueFile(name, bookmark, status.st_mtime, is_final))
        self._observations = observations
        return due

    def _scan(self) -> float:
        """Read what is due. Returns the seconds that it took to look through the folder."""
        if self._queued is None:
            with self._store.transaction() as db:
                self._queued = progress.bookmarks(db, self.name)
        if not Path(self._folder).is_dir():
            self._set_state("down", "its folder is gone; check the card or the mount")
            return 0
        if self.state != "listening":
            self._set_state("listening")
        began_s = time.monotonic()
        due_files = self._due_files(self._queued)
        looked_s = time.monotonic() - began_s
        for due in due_files:
            if not self.stopping.is_set():
                self._queued[due.bookmark.file] = self._read(due)
        return looked_s

    def _work(self) -> None:
        looked_s = 0.0
        while not self.stopping.is_set():
            try:
                looked_s = self._scan()
            except (StoreUnavailable, OSError):
                self._set_state("down", "its folder or the store cannot be read")
            self.stopping.wait(max(SCAN_S, looked_s / SCAN_SHARE))

    def take(self) -> TimedInterval | None:
        with suppress(Empty):
            while not self.stopping.is_set():
                interval, bookmark = self._queue.get_nowait()
                self._taken[bookmark.file] = bookmark
                if interval:
                    return interval
        return None

    def take_bookmarks(self) -> list[Bookmark]:
        bookmarks = list(self._taken.values())
        self._taken.clear()
        return bookmarks

    @property
    def lag_s(self) -> float:
        return self._queue.qsize() * self._window_plan.interval_s
