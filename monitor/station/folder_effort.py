"""A folder's effort. It is laid along each recording, so the order of the files cannot matter."""

from dataclasses import replace
from functools import partial

from monitor.messages import Report
from monitor.pipeline.effort import Timeline, species_of
from monitor.station.effort import EffortLog
from monitor.station.folder import FolderSource
from monitor.station.reading import Reading
from monitor.station.source import TimedInterval
from monitor.store import catalogue, progress
from monitor.store.outbox import Outbox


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

    def _begin(self, reading: Reading) -> None:
        self.flush()
        recording = reading.recording
        own = {"name": recording.key, "recording": recording.key, "zero_s": recording.start_s}
        timeline = self._log.timeline.model_copy(update=own)
        self._log.move(recording.start_s + reading.bookmark.accounted_s, timeline)
        self._log.is_time_doubtful = recording.is_start_assumed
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
            self.flush()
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
                finished = replace(reading.bookmark, finished=True)
                self._outbox.add_write(partial(progress.save, bookmark=finished))
        self._ended.append(reading)

    def end_turn(self) -> None:
        for reading in self._source.take_ended():
            self._end(reading)
        self._save()

    def on_stored(self) -> None:
        while self._ended:
            self._source.readings.release(self._ended.pop())

    def flush(self) -> None:
        self._log.flush()
        self._save()
