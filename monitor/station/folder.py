"""A folder that a recorder is still filling. Each second of each file is analysed once."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from datetime import tzinfo
from functools import partial
from pathlib import Path
from queue import Empty, Full, Queue

from monitor.audio.decode import AudioFile
from monitor.audio.files import printable, recordings_in
from monitor.common.errors import SongpostError
from monitor.pipeline.intervals import WindowPlan
from monitor.pipeline.recordings import Recordings, after, cut
from monitor.station.source import Source, Taken
from monitor.store.database import Db, Store, StoreUnavailable

log = logging.getLogger(__name__)

SCAN_S = 1.0
SCAN_SHARE = 0.01  # of the time, at most, goes to looking through a large folder
SETTLE_S = 3.0  # unchanged for this long, a file is read
FINAL_S = 30.0  # and for this long, its last, short interval too, if its header is not yet final
QUEUE_SIZE = 16


@dataclass(frozen=True)
class _Progress:
    file: str  # within the folder
    size: int
    done_s: float = 0.0
    finished: bool = False


class FolderSource(Source):
    is_live = False

    def __init__(
        self, name: str, folder: str, window_plan: WindowPlan, zone: tzinfo | None, store: Store
    ) -> None:
        super().__init__(name)
        self._folder, self._window_plan, self._store = folder, window_plan, store
        self._recordings = Recordings(window_plan, zone, name)
        self._queue: Queue[tuple[Taken | None, _Progress]] = Queue(QUEUE_SIZE)
        self._progress: dict[str, _Progress] | None = None
        self._unchanged: dict[
            str, tuple[tuple[int, int], float]
        ] = {}  # a file's stamp, and since when
        self._taken: dict[str, _Progress] = {}

    def _put(self, taken: Taken | None, progress: _Progress) -> None:
        while not self.stopping.is_set():
            with suppress(Full):
                self._queue.put((taken, progress), timeout=0.2)
                self.has_work.set()
                return

    def _read(
        self, name: str, progress: _Progress, modified_s: float, *, is_final: bool
    ) -> _Progress:
        """Queue the intervals past `progress`. While a file may grow, a short last one waits."""
        try:
            with AudioFile(Path(name)) as file:
                is_final = is_final or bool(
                    file.riff and not (file.riff.understated or file.riff.overstated)
                )
                origin = self._recordings.origin(name, file)
                origin = replace(origin, identity=f"{progress.file}/{origin.identity}")
                # A file of unknown time is taken to end when it was last written.
                begin_s = modified_s - file.declared_s if origin.start_s is None else origin.start_s
                for interval in after(
                    cut(file.blocks(), origin, self._window_plan), name, progress.done_s
                ):
                    is_short = interval.duration_s < self._window_plan.interval_s - 0.001
                    if self.stopping.is_set() or (is_short and not is_final):
                        return progress
                    progress = replace(
                        progress,
                        done_s=interval.offset_s + (0 if is_short else interval.duration_s),
                    )
                    self._put(
                        Taken(interval, begin_s + interval.offset_s),
                        replace(progress, finished=is_short),
                    )
            self._enter("listening")
        except SongpostError as error:
            if not is_final:
                return progress
            log.error("%s", error, extra={"source": self.name})
            self._enter("listening", "a file could not be read; see the log")
        progress = replace(progress, finished=True)
        self._put(None, progress)
        return progress

    def _due(self, known: dict[str, _Progress]) -> list[tuple[str, _Progress, float, bool]]:
        due, now_s, waiting = [], time.monotonic(), {}
        for name in recordings_in(self._folder):
            key = printable(name[len(self._folder) :].lstrip(os.sep))
            try:
                status = Path(name).stat()
            except OSError:
                continue
            old = known.get(key, _Progress(key, 0))
            if old.finished and old.size == status.st_size:
                continue
            stamp = (status.st_size, status.st_mtime_ns)
            seen, since_s = self._unchanged.get(key, (stamp, now_s))
            waiting[key] = stamp, since_s if seen == stamp else now_s
            quiet_s = now_s - waiting[key][1]
            # A copy may carry an old time of modification while it is still being written.
            is_old = (
                time.time()
                - (status.st_mtime if quiet_s > SETTLE_S else max(status.st_mtime, status.st_ctime))
                > FINAL_S
            )
            is_final = quiet_s > FINAL_S or is_old
            if is_final or (quiet_s > SETTLE_S and old.size != status.st_size):
                done_s = (
                    old.done_s if status.st_size >= old.size else 0
                )  # a smaller file is a new one
                due.append(
                    (name, _Progress(key, status.st_size, done_s), status.st_mtime, is_final)
                )
        self._unchanged = waiting
        return due

    def _scan(self) -> float:
        """Returns how long the looking took."""
        if self._progress is None:
            with self._store.transaction() as db:
                rows = db.execute(
                    "SELECT file, size, done_s, finished FROM progress WHERE source = ?",
                    (self.name,),
                )
                self._progress = {row[0]: _Progress(*row) for row in rows}
        if not Path(self._folder).is_dir():
            self._enter("down", "its folder is gone; check the card or the mount")
            return 0
        if self.state != "listening":
            self._enter("listening")
        began_s = time.monotonic()
        due = self._due(self._progress)
        looked_s = time.monotonic() - began_s
        for name, progress, modified_s, is_final in due:
            if not self.stopping.is_set():
                self._progress[progress.file] = self._read(
                    name, progress, modified_s, is_final=is_final
                )
        return looked_s

    def _work(self) -> None:
        looked_s = 0.0
        while not self.stopping.is_set():
            try:
                looked_s = self._scan()
            except (StoreUnavailable, OSError):
                self._enter("down", "its folder or the store cannot be read")
            self.stopping.wait(max(SCAN_S, looked_s / SCAN_SHARE))

    def take(self) -> Taken | None:
        with suppress(Empty):
            while not self.stopping.is_set():
                taken, progress = self._queue.get_nowait()
                self._taken[progress.file] = progress
                if taken:
                    return taken
        return None

    def _bookmark(self, progress: _Progress, db: Db) -> None:
        db.execute("REPLACE INTO progress VALUES (?, ?, ?, ?, ?)", (self.name, *astuple(progress)))

    def bookmarks(self) -> list[Callable[[Db], object]]:
        taken, self._taken = self._taken, {}
        return [partial(self._bookmark, progress) for progress in taken.values()]

    @property
    def lag_s(self) -> float:
        return self._queue.qsize() * self._window_plan.interval_s
