"""A folder that a recorder is still filling. Each second of each recording is analysed once."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from queue import Empty, Full, Queue

from monitor.audio.decode import AudioFile
from monitor.audio.files import printable
from monitor.common.errors import SongpostError
from monitor.pipeline.fingerprint import fingerprint_of
from monitor.pipeline.intervals import Interval, Origin, WindowPlan
from monitor.pipeline.recordings import Recordings, after, cut
from monitor.replay.examining import Finder
from monitor.settings.sources import SiteSettings
from monitor.station.folder_scan import DueFile, FolderScanner
from monitor.station.reading import Reading, Readings
from monitor.station.source import Source, TimedInterval
from monitor.store import catalogue, progress
from monitor.store.catalogue import Recording
from monitor.store.database import Store, StoreUnavailable

log = logging.getLogger(__name__)

SCAN_S = 1.0
SCAN_SHARE = 0.01  # of the time, at most, goes to looking through a large folder
RETRY_S = 10.0  # after the folder or the store has failed
QUEUE_SIZE = 16
PADDING_S = 0.05  # more zeros than this at a file's end may be room for audio that is to come


class FolderSource(Source):
    is_live = False
    readings: Readings  # the station gives it

    def __init__(
        self,
        name: str,
        folder: str,
        window_plan: WindowPlan,
        zone: tzinfo | None,
        store: Store,
        channels: Sequence[int] = (),
        site: SiteSettings | None = None,
    ) -> None:
        """`zone` is for times that state none. `channels` are counted from 1."""
        super().__init__(name, site)
        self._scanner = FolderScanner(folder)
        self._window_plan = window_plan
        self._store = store
        self._channels = channels
        self._recordings = Recordings(window_plan, zone, name)
        self._queue: Queue[TimedInterval | Reading] = Queue(QUEUE_SIZE)  # a reading marks its end
        self._ended: list[Reading] = []
        self._unreadable: dict[str, str] | None = None  # stamps, once the store has been read
        self._growing: set[str] = set()  # keys of recordings that grew though they seemed whole

    def _put(self, item: TimedInterval | Reading) -> None:
        while not self.stopping.is_set():
            with suppress(Full):
                self._queue.put(item, timeout=0.2)
                self.has_work.set()
                return

    def _examine(self, due: DueFile) -> tuple[Recording, Origin, bool]:
        """What a file holds, and whether it looks whole."""
        settings = self.readings.analyser.settings
        with AudioFile(Path(due.name)) as file:
            origin = self._recordings.origin(due.name, file)
            fingerprint = fingerprint_of(file.decoded())
            is_length_right = bool(file.riff and file.riff.is_length_right)
        if not fingerprint.duration_s:
            raise SongpostError(f"{due.name} holds no audio; check that it was copied whole")
        site = self.site or SiteSettings(name=settings.station)
        finder = Finder(site.name, self.name, site.zone or settings.station_zone, self._channels)
        found = finder.recording(due.path, due.status.st_mtime, origin, fingerprint)
        padding_s = fingerprint.duration_s - fingerprint.sound_s
        return found, origin, is_length_right and padding_s < PADDING_S

    def _intervals(self, reading: Reading, origin: Origin, is_whole: bool) -> Iterator[Interval]:
        recording = reading.recording
        name = reading.file.name
        origin = replace(origin, identity=recording.key, start_s=recording.start_s)
        origin = replace(origin, place=self.place or origin.place)
        if recording.is_start_assumed:
            origin = replace(origin, start_s=None, assumed_start_s=recording.start_s)
        with AudioFile(Path(name), self._channels) as file:
            blocks = file.blocks() if is_whole else file.decoded()
            yield from after(cut(blocks, origin, self._window_plan), name, reading.bookmark.done_s)

    def _queue_intervals(self, reading: Reading, origin: Origin, is_whole: bool) -> None:
        """While a file may still grow, the intervals that would change with it wait."""
        takes_all = is_whole and reading.is_fullest
        for interval in self._intervals(reading, origin, takes_all):
            if self.stopping.is_set() or reading.file.has_changed():
                return
            if not (takes_all or reading.is_settled(interval)):
                return
            begin_s = reading.recording.start_s + interval.offset_s
            reading.queued_s = interval.offset_s + interval.duration_s
            self._put(TimedInterval(interval, begin_s, reading))

    def _tell_of(self, due: DueFile, error: Exception, *, is_news: bool = True) -> None:
        if is_news and isinstance(error, SongpostError):
            log.error("%s", error, extra={"source": self.name})
        elif is_news:
            log.error("cannot read %s: %r", printable(due.name), error, extra={"source": self.name})
        self._set_state("listening", "a file could not be read; see the log")

    def _give_up(self, due: DueFile, error: Exception) -> None:
        """On a file that gives nothing. It is tried again if it changes, and at each start."""
        if not due.is_final or not Path(due.path).exists():
            self._scanner.waiting[due.path] = due.stamp
            return
        with self._store.transaction() as db:
            catalogue.set_stamp(db, self.name, due.path, due.stamp, None)
        self._tell_of(due, error, is_news=(self._unreadable or {}).get(due.path) != due.stamp)
        self._scanner.done[due.path] = due.stamp

    def _read(self, reading: Reading, origin: Origin, looks_whole: bool) -> None:
        due = reading.file
        key = reading.recording.key
        if reading.has_grown:
            self._growing.add(key)
        is_whole = due.is_final or (looks_whole and key not in self._growing)
        is_done = is_whole or reading.bookmark.finished
        has_broken_off = False  # so it is tried again at the next start
        try:
            if not reading.bookmark.finished:
                self._queue_intervals(reading, origin, is_whole)
                self._set_state("listening")
        except Exception as error:  # no file may stop the others from being read
            has_broken_off = reading.queued_s < reading.fingerprint.duration_s - PADDING_S
            if is_done and Path(due.path).exists() and not due.has_changed():
                self._tell_of(due, error)
        is_interrupted = has_broken_off or self.stopping.is_set() or due.has_changed()
        reading.is_file_done = is_done and not is_interrupted
        stamps = self._scanner.done if is_done else self._scanner.waiting
        stamps[due.path] = due.stamp
        self._put(reading)

    def _take_in(self, due: DueFile) -> None:
        try:
            found, origin, looks_whole = self._examine(due)
        except Exception as error:  # no file may stop the others from being read
            self._give_up(due, error)
            return
        if due.has_changed():
            return
        if not (due.is_final or found.fingerprint.first_audio):  # it cannot be told from others yet
            self._scanner.waiting[due.path] = due.stamp
        elif reading := self.readings.begin(due, self._scanner.within(due.name), found):
            self._read(reading, origin, looks_whole)

    def _recall(self) -> None:
        """Learn from the store what earlier runs have read."""
        with self._store.transaction() as db:
            self._scanner.done = catalogue.stamps(db, self.name, readable=True)
            by_model = progress.recordings_by_model(db, self.name)
            self._unreadable = catalogue.stamps(db, self.name, readable=False)
        model = self.readings.analyser.model_id
        by_model.pop(model, None)
        if by_model:
            log.warning(
                "%s: the model is now %s, which analyses only new audio, so that no bird is "
                "counted twice. Recordings that another model analysed: %s. To analyse them "
                "again, use `songpost replay` or another --data-dir",
                self.name,
                model,
                ", ".join(f"{count} by {other}" for other, count in by_model.items()),
            )

    def scan(self) -> float:
        """Read what is due. Returns the seconds that it took to look through the folder."""
        if self._unreadable is None:
            self._recall()
        if not Path(self._scanner.folder).is_dir():
            self._set_state("down", "its folder is gone; check the card or the mount")
            return 0
        began_s = time.monotonic()
        due_files = self._scanner.due_files()
        looked_s = time.monotonic() - began_s
        if self.state != "listening":
            self._set_state("listening")
        for due in due_files:
            if not self.stopping.is_set():
                self._take_in(due)
        return looked_s

    def _work(self) -> None:
        while not self.stopping.is_set():
            try:
                wait_s = max(SCAN_S, self.scan() / SCAN_SHARE)
            except StoreUnavailable:
                self._set_state("down", "the store cannot be written, so its recordings wait")
                wait_s = RETRY_S
            except OSError as error:
                self._set_state("down", f"its folder cannot be read: {error.strerror}")
                wait_s = RETRY_S
            self.stopping.wait(wait_s)

    def take(self) -> TimedInterval | None:
        with suppress(Empty):
            while not self.stopping.is_set():
                item = self._queue.get_nowait()
                if isinstance(item, TimedInterval):
                    return item
                self._ended.append(item)
        return None

    def take_ended(self) -> list[Reading]:
        """The readings whose last interval has been taken since the last call."""
        ended = self._ended
        self._ended = []
        return ended

    @property
    def lag_s(self) -> float:
        return self._queue.qsize() * self._window_plan.interval_s
