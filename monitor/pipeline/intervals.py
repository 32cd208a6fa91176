"""Cutting an unbroken capture into intervals, each with the windows that count for it."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from monitor.audio.decode import Block
from monitor.audio.ring import RingBuffer
from monitor.audio.samples import Floats, mono
from monitor.common.place import Place
from monitor.models.bundle import Entry

Span = tuple[int, int]  # samples from the start of the capture


class Grid(NamedTuple):
    window_s: float
    hop_s: float


@dataclass(frozen=True)
class WindowPlan:
    """What the pipeline needs of every interval."""

    interval_s: float
    grids: frozenset[Grid]
    lead_in_s: float = 0.0  # kept before the interval, for clips
    overlap_s: float = 0.0  # of the windows of a published model

    def grid(self, entry: Entry) -> Grid:
        """A hop is never longer than the interval, so that each interval holds a centre."""
        window_s = entry.front_end.window_s
        hop_s = entry.scoring.hop_s
        if self.overlap_s and entry.takes_overlap:
            hop_s = window_s - self.overlap_s
        return Grid(window_s, min(hop_s, self.interval_s))

    @classmethod
    def of(
        cls,
        entries: Iterable[Entry],
        interval_s: float,
        lead_in_s: float = 0.0,
        overlap_s: float = 0.0,
    ) -> "WindowPlan":
        grid = cls(interval_s, frozenset(), overlap_s=overlap_s).grid
        return cls(interval_s, frozenset(map(grid, entries)), lead_in_s, overlap_s)

    @property
    def reach_s(self) -> float:
        """The most audio that one interval can need."""
        return self.interval_s + self.lead_in_s + max(sum(grid) for grid in self.grids)

    def windows(self, grid: Grid, index: int, rate_hz: int, end: int | None = None) -> list[Span]:
        """The windows whose centres lie in an interval, cut short at the capture's `end`.

        The last interval also takes the windows that its audio would otherwise miss. It has none
        if it is so short that the previous interval's last window has heard all of it.
        """
        centre_s = min(grid.window_s, self.interval_s) / 2  # of the first window

        def first_from(time_s: float) -> int:
            return max(0, math.ceil((time_s - centre_s) / grid.hop_s - 1e-9))

        def span(number: int) -> Span:
            begin = round((centre_s + number * grid.hop_s - grid.window_s / 2) * rate_hz)
            return max(begin, 0), begin + round(grid.window_s * rate_hz)

        first = first_from(index * self.interval_s)
        stop = first_from((index + 1) * self.interval_s)
        if end is None:
            return [span(number) for number in range(first, stop)]
        final = max(0, first - 1)  # the first window to reach the end; later ones add nothing
        while final <= stop + grid.window_s / grid.hop_s and span(final)[1] < end:
            final += 1
        is_last = end <= round((index + 1) * self.interval_s * rate_hz)
        stop = final + 1 if is_last else min(stop, final + 1)
        numbers = range(first, max(first + 1, stop))
        return [(begin, min(finish, end)) for begin, finish in map(span, numbers) if begin < end]


@dataclass(frozen=True)
class Origin:
    """Where a capture comes from."""

    identity: str
    source: str
    file: str | None = None
    offset_s: float = 0.0  # of the capture within its file
    start_s: float | None = None  # Unix time at offset 0, if the file states it
    place: Place | None = None
    local_start: datetime | None = None  # the recorder's clock at offset 0, with or without a zone
    assumed_start_s: float | None = None  # where to file a recording that has no `start_s`
    day: date | None = None  # of a recording whose name gives a date but no time

    @property
    def clock_start(self) -> datetime | None:
        """The recorder's clock at offset 0, without a zone. A date alone means its midnight."""
        if self.local_start:
            return self.local_start.replace(tzinfo=None)
        return datetime.combine(self.day, datetime.min.time()) if self.day else None


@dataclass
class Interval:
    origin: Origin
    rate_hz: int
    span: Span
    windows: dict[Grid, list[Span]]
    audio: Floats  # (frames, channels): the interval, its windows and its lead-in
    audio_begin: int
    start_s: float | None  # Unix time

    @property
    def offset_s(self) -> float:
        return self.origin.offset_s + self.span[0] / self.rate_hz

    @property
    def duration_s(self) -> float:
        return (self.span[1] - self.span[0]) / self.rate_hz

    @property
    def local_time(self) -> datetime | None:
        """By the recorder's clock, whether or not its zone is known."""
        start = self.origin.local_start
        return start and start + timedelta(seconds=self.offset_s)

    @property
    def local_day(self) -> date | None:
        local_time = self.local_time
        return local_time.date() if local_time else self.origin.day

    def cut(self, span: Span) -> Floats:
        return self.audio[max(0, span[0] - self.audio_begin) : span[1] - self.audio_begin]

    def heard_by(self, entry: Entry, spans: Iterable[Span]) -> list["Window"]:
        each = entry.scoring.channels == "each"
        channels = range(self.audio.shape[1]) if each else [None]
        return [Window(self, span, channel) for span in spans for channel in channels]


class Window(NamedTuple):
    interval: Interval
    span: Span
    channel: int | None  # None mixes them

    @property
    def key(self) -> Hashable:
        return id(self.interval), self.span, self.channel

    def wave(self) -> Floats:
        """(samples,) at the interval's rate."""
        audio = self.interval.cut(self.span)
        return mono(audio) if self.channel is None else audio[:, self.channel]


class Capture:
    """Audio with no gap and one format. The owner does the locking."""

    def __init__(
        self, origin: Origin, window_plan: WindowPlan, rate_hz: int, channels: int, slack_s: float
    ) -> None:
        self.origin = origin
        self.rate_hz = rate_hz
        self.channels = channels
        self.closed = False
        self._window_plan = window_plan
        self._ring = RingBuffer(math.ceil((window_plan.reach_s + slack_s) * rate_hz) + 2, channels)
        self._index = -1
        self._advance()

    def _edge(self, index: int) -> int:
        return round(index * self._window_plan.interval_s * self.rate_hz)

    def _advance(self) -> None:
        """Move to the next interval, and work out which samples it needs."""
        self._index += 1
        window_plan = self._window_plan
        index = self._index
        self._windows = {
            grid: window_plan.windows(grid, index, self.rate_hz) for grid in window_plan.grids
        }
        spans = self._windows.values()
        lead_in = self._edge(index) - round(window_plan.lead_in_s * self.rate_hz)
        self._needs_from = max(0, min(lead_in, *(own[0][0] for own in spans)))
        # One sample more tells whether this interval is the last.
        self._needs_to = max(self._edge(index + 1) + 1, *(own[-1][1] for own in spans))

    @property
    def written_s(self) -> float:
        return self._ring.written / self.rate_hz

    @property
    def waiting_s(self) -> float:
        """Audio written but not yet taken."""
        return max(0, self._ring.written - self._edge(self._index)) / self.rate_hz

    @property
    def is_ready(self) -> bool:
        return self._ring.written >= self._needs_to

    def is_continued_by(self, block: Block) -> bool:
        """Whether a block belongs to this capture: it follows with no gap, in the same format."""
        is_same_format = block.rate_hz == self.rate_hz and block.channels == self.channels
        return is_same_format and not block.gap_s and not self.closed

    def write(self, samples: Floats) -> None:
        self._ring.write(samples)

    def latest(self, duration_s: float) -> Floats:
        end = self._ring.written
        return self._ring.read(max(self._ring.oldest, end - round(duration_s * self.rate_hz)), end)

    def take(self) -> Interval | None:
        """The next complete interval. Any whose audio was overwritten are passed over."""
        while self._needs_from < self._ring.oldest:
            self._advance()
        written = self._ring.written
        begin = self._edge(self._index)
        windows = self._windows
        if written < self._needs_to:
            if not self.closed or written <= begin:
                return None
            windows = {
                g: self._window_plan.windows(g, self._index, self.rate_hz, written) for g in windows
            }
        start_s = None
        if self.origin.start_s is not None:
            start_s = self.origin.start_s + self.origin.offset_s + begin / self.rate_hz
        interval = Interval(
            origin=self.origin,
            rate_hz=self.rate_hz,
            span=(begin, min(self._edge(self._index + 1), written)),
            windows=windows,
            audio=self._ring.read(self._needs_from, min(self._needs_to, written)),
            audio_begin=self._needs_from,
            start_s=start_s,
        )
        self._advance()
        return interval
