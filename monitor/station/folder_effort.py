"""A folder's effort. It is laid along each recording, so the order of the files cannot matter."""

import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from monitor.messages import Report
from monitor.pipeline.effort import Minute, Timeline, species_of
from monitor.station.effort import EffortLog
from monitor.station.folder import FolderSource
from monitor.station.reading import Reading
from monitor.station.source import TimedInterval
from monitor.store import catalogue, progress, spans
from monitor.store.outbox import Outbox

HOLD_S = 60.0  # that an unfinished minute waits for the rest of its recording


class _Held(NamedTuple):
    """A minute that is stored but not sent, so that pauses and crashes do not divide a summary."""

    minute: Minute
    since_s: float  # on the monotonic clock


class FolderEffortLog(EffortLog):
    """A summary holds one recording only. The time between two is in none: the recorder was off."""

    def __init__(self, station: str, source: FolderSource, outbox: Outbox) -> None:
        model = source.readings.analyser.model_id
        super().__init__(Timeline(station=station, source=source.name, model=model), outbox)
        self._source = source
        self._model = model
        self._reading: Reading | None = None
        self._is_in_padding = False
        self._is_unsaved = False
        self._report_ids: list[str] = []  # of the reading, since it was last saved
        self._held: dict[str, _Held] = {}  # by the recording's key
        self._ended: list[Reading] = []  # and not yet on the disk

    def _save(self) -> None:
        if self._reading and self._is_unsaved:
            bookmark = self._reading.bookmark
            link = partial(
                catalogue.link_reports,
                report_ids=self._report_ids,
                key=bookmark.recording,
                model=self._model,
            )
            self._outbox.add_write(link)
            self._outbox.add_write(partial(progress.save, bookmark=bookmark))
            self._save_open_minute()
        self._is_unsaved = False
        self._report_ids = []

    def adopt(self, minute: Minute) -> bool:
        timeline = minute.timeline
        own = self._log.timeline
        is_own = timeline.station == own.station and timeline.source == own.source
        if not (is_own and timeline.recording) or timeline.recording in self._held:
            return False
        self._held[timeline.recording] = _Held(minute, time.monotonic())
        return True

    def _leave(self) -> None:
        """End the present reading's part in the log."""
        if self._reading and self._reading.is_file_done and self._reading.is_fullest:
            self._log.flush()
        self._save()
        if minute := self._log.take_open_minute():
            self.adopt(minute)
        self._reading = None

    def _send_held(self, longer_than_s: float) -> None:
        for key, held in list(self._held.items()):
            if time.monotonic() - held.since_s >= longer_than_s:
                self._emit(held.minute)
                del self._held[key]

    def _begin(self, reading: Reading) -> None:
        self._leave()
        recording = reading.recording
        own = {"name": recording.key, "recording": recording.key, "zero_s": recording.start_s}
        timeline = self._log.timeline.model_copy(update=own)
        self._log.move(recording.start_s + reading.bookmark.accounted_s, timeline)
        self._log.is_time_doubtful = recording.is_start_assumed
        self._log.breaks_s = reading.summary_starts_s  # so that each is replaced, by its id
        if held := self._held.pop(recording.key, None):
            self._log.reopen(held.minute)
        self._reading = reading
        self._is_in_padding = False

    def _add_padding(self, timed: TimedInterval, report: Report) -> None:
        """It gets summaries of its own, which others replace if audio is written there after all."""
        if not self._is_in_padding:
            self._log.flush()
            self._is_in_padding = True
        self._log.add_interval(timed.begin_s, report, species_of(report))

    def _add_sound(self, reading: Reading, timed: TimedInterval, report: Report) -> None:
        bookmark = reading.bookmark
        species = species_of(reading.news_in(report))
        self._log.add_interval(timed.begin_s, report, species)
        new = [(report.offset_s, name) for name in species]
        end_s = round(report.offset_s + report.duration_s, 6)
        done_s = end_s if reading.is_settled(timed.interval) else bookmark.done_s
        reading.bookmark = replace(
            bookmark,
            done_s=done_s,
            accounted_s=max(bookmark.accounted_s, end_s),
            counted=tuple(each for each in (*bookmark.counted, *new) if each[0] >= done_s),
        )

    def record(self, timed: TimedInterval, report: Report) -> None:
        reading = timed.reading
        assert reading
        if reading is not self._reading:
            self._begin(reading)
        if reading.is_padding(timed.interval):
            self._add_padding(timed, report)
        else:
            self._add_sound(reading, timed, report)
        if report.detections:
            self._report_ids.append(report.id)
        self._is_unsaved = True

    def _end(self, reading: Reading) -> None:
        if reading is self._reading:
            self._leave()
        if reading.is_file_done:
            file = reading.file
            key = reading.recording.key
            source = self._source.name
            self._outbox.add_write(
                partial(
                    catalogue.set_stamp, source=source, path=file.path, stamp=file.stamp, key=key
                )
            )
            if reading.is_fullest:
                if held := self._held.pop(key, None):
                    self._emit(held.minute)
                finished = replace(reading.bookmark, finished=True)
                self._outbox.add_write(partial(progress.save, bookmark=finished))
        self._ended.append(reading)

    def end_turn(self) -> None:
        for reading in self._source.take_ended():
            self._end(reading)
        self._save()
        self._send_held(HOLD_S)

    def on_stored(self) -> None:
        while self._ended:
            self._source.readings.release(self._ended.pop())

    def flush(self) -> None:
        """Unfinished minutes are sent and stay open. The whole ones replace them, by their ids."""
        self._save()
        unfinished = [self._log.open_minute, *(held.minute for held in self._held.values())]
        for minute in filter(None, unfinished):
            self._emit(minute)
            self._outbox.add_write(partial(spans.save_open, minute=minute))
