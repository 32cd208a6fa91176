"""Accounting for every second of a source, in the same transactions as its reports."""

import secrets
from abc import ABC, abstractmethod
from functools import partial

from monitor.messages import Report
from monitor.pipeline.effort import Minute, SpanLog, Timeline, species_of
from monitor.station.clock import EARLIEST_S, STEP_S, Clock
from monitor.station.source import Source, TimedInterval
from monitor.store import effort, spans
from monitor.store.database import Db
from monitor.store.outbox import Outbox

JOIN_S = 0.25  # a smaller gap between intervals is drift between the clocks, not a loss


class EffortLog(ABC):
    """A source's spans, and the summaries that are derived from them."""

    def __init__(self, timeline: Timeline, outbox: Outbox) -> None:
        self._outbox = outbox
        self._log = SpanLog(timeline, self._emit)
        self.totals = self._log.totals  # seconds by state, since the station started

    def _emit(self, minute: Minute) -> None:
        self._outbox.add_summary(minute.summary())
        self._outbox.add_write(partial(spans.save, minute=minute))

    def _save_open_minute(self) -> None:
        if minute := self._log.open_minute:
            self._outbox.add_write(partial(spans.save_open, minute=minute))

    def resume(self, db: Db) -> None:  # noqa: B027 - a folder's recordings each resume themselves
        """Go on from what earlier runs have stored."""

    def adopt(self, minute: Minute) -> bool:
        """Whether this log goes on with a minute that a crash left open."""
        return False

    @abstractmethod
    def record(self, timed: TimedInterval, report: Report) -> None:
        """Account for an interval that has been analysed."""

    @abstractmethod
    def end_turn(self) -> None:
        """Add to the outbox what must be stored together with the turn's reports."""

    def on_stored(self) -> None:  # noqa: B027 - a live source waits for nothing
        """All that was added to the outbox is on the disk."""

    def flush(self) -> None:
        """Emit the summary so far."""
        self._log.flush()


class LiveEffortLog(EffortLog):
    """Its summaries leave no gap between them. Times that it is given are on the steady clock."""

    def __init__(self, station: str, source: Source, clock: Clock, outbox: Outbox) -> None:
        super().__init__(Timeline(station=station, source=source.name), outbox)
        self._source = source
        self._clock = clock
        self._offset_s = clock.offset_s  # with which the log's times were made
        self._has_unsaved_reports = False
        self._last_run_s: float | None = None  # its end, while the outage since may prove longer
        self._least_offset_s = 0.0  # with which this run follows the last, as far as is known
        self._move(clock.steady_s() + self._offset_s)

    def _move(self, to_s: float) -> None:
        """A wall clock may show a time twice, so each stretch of it has a name of its own."""
        timeline = self._log.timeline.model_copy(update={"name": secrets.token_hex(8)})
        self._log.move(to_s, timeline)

    def _add_outage(self, begin_s: float, end_s: float) -> None:
        """Time in which the station was off goes in its summaries, but not in `totals`."""
        lost_s = self.totals["lost"]
        self._move(begin_s)
        self._log.extend(end_s, "lost")
        self.totals["lost"] = lost_s

    def resume(self, db: Db) -> None:
        timeline = self._log.timeline
        trusted_s, latest_s = effort.last_accounted_s(db, timeline.station, timeline.source)
        self._clock.not_before_s = max(self._clock.not_before_s, trusted_s)
        last_s = max(trusted_s, latest_s)
        if last_s < EARLIEST_S:
            return
        steady_s = self._clock.steady_s()
        now_s = steady_s + self._offset_s
        self._last_run_s = last_s
        self._least_offset_s = max(last_s - steady_s, self._offset_s)
        self._log.is_time_doubtful = self._clock.is_doubtful
        self._add_outage(min(last_s, now_s), now_s)

    def _follow_clock(self) -> None:
        """A machine with no hardware clock learns how long it was off when its clock is set."""
        self._log.is_time_doubtful = self._clock.is_doubtful
        change_s = self._clock.offset_s - self._offset_s
        if abs(change_s) < JOIN_S:
            return
        self._offset_s = self._clock.offset_s
        cursor_s = self._log.cursor_s
        outage_s = self._offset_s - self._least_offset_s
        if self._last_run_s and outage_s > STEP_S:
            begin_s = max(self._last_run_s, cursor_s)
            self._add_outage(begin_s, begin_s + outage_s)
            self._last_run_s = None
        self._move(cursor_s + change_s)

    def lose_until(self, until_s: float) -> None:
        self._follow_clock()
        self._log.extend(until_s + self._offset_s, "lost")

    def record(self, timed: TimedInterval, report: Report) -> None:
        self._follow_clock()
        begin_s = timed.begin_s + self._offset_s
        self._log.add_interval(begin_s, report, species_of(report), join_s=JOIN_S)
        if report.detections:
            self._has_unsaved_reports = True

    def end_turn(self) -> None:
        """A turn with no report costs no write, which spares a memory card."""
        complete_until_s = self._source.complete_until_s()
        if complete_until_s is not None:
            self.lose_until(complete_until_s)
        if self._has_unsaved_reports and not self._outbox.write_error:
            self._save_open_minute()
        self._has_unsaved_reports = False
