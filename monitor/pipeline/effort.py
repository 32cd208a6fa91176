"""Effort as spans of audio with one state each, gathered a minute at a time into summaries."""

import hashlib
import math
import time
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple, get_args

from monitor.messages import Part, Report, State, Summary, unix_time, utc_text

MINUTE_S = 60
SHORTEST_S = 0.1  # a summary that would be shorter runs on to the next minute
LONG_GAP_S = 300  # a longer gap gets one summary, not one a minute
PRECISION_S = 0.001  # of times in messages


class Span(NamedTuple):
    begin_s: float  # Unix time
    end_s: float
    state: State


class Timeline(Part):
    """What spans are laid along: a live source's clock, or one recording."""

    station: str
    source: str
    name: str = ""  # tells apart the timelines of one source that may cover the same time
    zero_s: float = 0.0  # the Unix time from which positions on it are counted
    recording: str | None = None  # its key in the catalogue
    model: str | None = None  # that analysed the recording
    replay: bool = False


class Minute(Part):
    """The consecutive spans that make one summary."""

    timeline: Timeline
    spans: list[Span]
    counts: dict[str, int]
    time_doubtful: bool

    def _seconds(self, state: State) -> float:
        return round(
            sum(span.end_s - span.begin_s for span in self.spans if span.state == state), 3
        )

    @property
    def id(self) -> str:
        """Made from its source and time, so that the same audio always gets the same one."""
        timeline = self.timeline
        position_ms = round((self.spans[0].begin_s - timeline.zero_s) / PRECISION_S)
        identity = f"{timeline.station}/{timeline.source}/{timeline.name}/{position_ms}"
        return hashlib.sha256(identity.encode()).hexdigest()[:32]

    def summary(self) -> Summary:
        timeline = self.timeline
        analysed_s = self._seconds("analysed")
        dead_s = self._seconds("dead")
        gated_s = round(self._seconds("gated") + dead_s, 3)  # a message counts dead time as gated
        lost_s = self._seconds("lost")
        return Summary(
            id=self.id,
            station=timeline.station,
            source=timeline.source,
            start=utc_text(self.spans[0].begin_s),
            duration_s=round(analysed_s + gated_s + lost_s, 3),
            time_doubtful=self.time_doubtful,
            analysed_s=analysed_s,
            gated_s=gated_s,
            lost_s=lost_s,
            dead_s=dead_s,
            counts=self.counts,
            replay=timeline.replay,
        )


def species_of(report: Report) -> list[str]:
    return [detection.scientific_name for detection in report.detections]


def _minute_before(time_s: float) -> float:
    return time_s - time_s % MINUTE_S


class SpanLog:
    """Lays spans end to end along a timeline, so that no second is left out or counted twice."""

    def __init__(self, timeline: Timeline, emit: Callable[[Minute], None]) -> None:
        self.timeline = timeline
        self.cursor_s = 0.0  # all before it is accounted for
        self.is_time_doubtful = False  # of what is added from now on
        self.breaks_s: list[float] = []  # in order: further times at which a summary must begin
        self.totals: dict[State, float] = dict.fromkeys(get_args(State), 0.0)
        self._emit = emit
        self._spans: list[Span] = []
        self._counts: Counter[str] = Counter()
        self._has_doubt = False

    @property
    def open_minute(self) -> Minute | None:
        """The spans that have not been emitted."""
        if not self._spans:
            return None
        return Minute(
            timeline=self.timeline,
            spans=self._spans,
            counts=self._counts,
            time_doubtful=self._has_doubt,
        )

    def take_open_minute(self) -> Minute | None:
        """Remove the spans that have not been emitted."""
        minute = self.open_minute
        if minute:
            self._spans = []
            self._counts = Counter()
            self._has_doubt = False
        return minute

    def reopen(self, minute: Minute) -> None:
        """Go on with a minute that was taken, if it ends at the cursor. Otherwise it is over."""
        if abs(minute.spans[-1].end_s - self.cursor_s) > PRECISION_S:
            self._emit(minute)
            return
        self._spans = list(minute.spans)
        self._counts = Counter(minute.counts)
        self._has_doubt = minute.time_doubtful

    def flush(self) -> None:
        if minute := self.take_open_minute():
            self._emit(minute)

    def move(self, to_s: float, timeline: Timeline | None = None) -> None:
        """Go on from another time, or on another timeline. Nothing between is accounted for."""
        self.flush()
        self._counts.clear()
        self.cursor_s = to_s
        self.timeline = timeline or self.timeline

    def _minute_end_s(self, until_s: float, state: State) -> float:
        if self._spans:
            return _minute_before(self._spans[0].begin_s + SHORTEST_S) + MINUTE_S
        if state == "lost" and until_s - self.cursor_s > LONG_GAP_S:
            return _minute_before(until_s)
        return _minute_before(self.cursor_s + SHORTEST_S) + MINUTE_S

    def _next_break_s(self) -> float:
        at = bisect(self.breaks_s, self.cursor_s + PRECISION_S)
        return self.breaks_s[at] if at < len(self.breaks_s) else math.inf

    def extend(self, until_s: float, state: State) -> None:
        """Give the time up to `until_s` one state, and emit each minute that this fills."""
        while until_s - self.cursor_s >= PRECISION_S:
            minute_end_s = min(self._minute_end_s(until_s, state), self._next_break_s())
            end_s = min(until_s, minute_end_s)
            begin_s = self.cursor_s
            if self._spans and self._spans[-1].state == state:
                begin_s = self._spans.pop().begin_s
            self._spans.append(Span(begin_s, end_s, state))
            self._has_doubt = self._has_doubt or self.is_time_doubtful
            self.totals[state] += end_s - self.cursor_s
            self.cursor_s = end_s
            if minute_end_s - end_s < PRECISION_S:
                self.flush()

    def add_interval(
        self, begin_s: float, report: Report, species: Iterable[str], *, join_s: float = 0.0
    ) -> None:
        """The time since the last interval is lost, if it is over `join_s`.

        Any part of this one that lies before the cursor has been counted already.
        """
        if begin_s - self.cursor_s > join_s:
            self.extend(begin_s, "lost")
        self._counts.update(species)
        self.extend(begin_s + report.duration_s, report.state)


class ReplayEffort:
    """Derives a replay's summaries from its reports, which come file by file."""

    def __init__(self, emit: Callable[[Summary], None]) -> None:
        self._emit = emit
        self._file: str | None = None
        self._log: SpanLog | None = None

    def _begin_file(self, report: Report) -> SpanLog:
        if start := report.start or report.assumed_start:
            zero_s = unix_time(start) - report.offset_s
        else:  # on a whole minute, so that a repeat divides it into the same summaries
            zero_s = _minute_before(time.time())
        timeline = Timeline(
            station=report.station,
            source=report.source,
            name=report.id,
            zero_s=zero_s,
            replay=True,
        )
        log = SpanLog(timeline, lambda minute: self._emit(minute.summary()))
        log.cursor_s = timeline.zero_s
        log.is_time_doubtful = not report.start
        return log

    def add(self, report: Report) -> None:
        if not self._log or report.file != self._file:
            self.flush()
            self._file = report.file
            self._log = self._begin_file(report)
        begin_s = self._log.timeline.zero_s + report.offset_s
        self._log.add_interval(begin_s, report, species_of(report))

    def flush(self) -> None:
        if self._log:
            self._log.flush()
