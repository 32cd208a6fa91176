"""A live source and its supervisor. It never waits for analysis, and reopens whatever fails."""

import math
import secrets
import threading
from collections import deque
from collections.abc import Sequence

from monitor.audio.decode import Block
from monitor.audio.feeds import STALL_S, Feed
from monitor.audio.files import printable
from monitor.common.errors import SongpostError
from monitor.pipeline.intervals import Capture, Origin, WindowPlan
from monitor.station.clock import Clock
from monitor.station.source import Source, Taken

SLACK_S = 20.0  # that analysis may fall behind before the oldest audio is dropped
MOST_CAPTURES = 4  # waiting for analysis, when a source keeps breaking off
RETRY_S = (0.5, 15.0)
ANCHOR_WINDOW_S = 30.0
ARRIVAL_S = 3.0  # by which audio may be older than its arrival
OPENING_S = 9.0


class _Anchored:
    """A capture, and when its first sample was heard.

    Audio arrives late by a varying amount, so the earliest recent estimate is the best. Old ones
    are forgotten, so that a sound card's drift is followed.
    """

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self._earliest = [math.inf, math.inf]  # of the last window and of this one
        self._window = 0

    def write(self, block: Block, now_s: float) -> None:
        heard_s = self.capture.written_s + len(block.samples) / block.rate_hz
        if (window := int(heard_s / ANCHOR_WINDOW_S)) != self._window:
            self._window, self._earliest = window, [self._earliest[1], math.inf]
        self._earliest[1] = min(self._earliest[1], now_s - heard_s)
        self.capture.write(block.samples)

    @property
    def origin_s(self) -> float:
        return min(self._earliest)


class LiveSource(Source):
    def __init__(
        self,
        name: str,
        feed: Feed,
        window_plan: WindowPlan,
        clock: Clock,
        channels: Sequence[int] = (),
    ) -> None:
        super().__init__(name)
        self._feed, self._window_plan, self._clock = feed, window_plan, clock
        self._channels = [channel - 1 for channel in channels]
        self._captures: deque[_Anchored] = deque(maxlen=MOST_CAPTURES)
        self._lock = threading.Lock()
        self._deadline_s = math.inf  # for the next audio

    def _close_capture(self) -> None:
        with self._lock:
            if self._captures:
                self._captures[-1].capture.closed = True
        self.has_work.set()

    def write(self, block: Block) -> None:
        """Take in a block. A gap, or another rate or count of channels, begins a new capture."""
        if self._channels:
            if max(self._channels) >= block.samples.shape[1]:
                raise SongpostError(
                    f"it has only {block.samples.shape[1]} channels; check `channels`"
                )
            block = block._replace(samples=block.samples[:, self._channels])
        now_s, shape = self._clock.steady_s(), (block.rate_hz, block.samples.shape[1])
        with self._lock:
            if self.stopping.is_set():
                return
            last = self._captures[-1].capture if self._captures else None
            if not last or last.closed or block.gap_s or (last.rate_hz, last.channels) != shape:
                if last:
                    last.closed = True
                origin = Origin(
                    secrets.token_hex(16), self.name, self._feed.file and printable(self._feed.file)
                )
                self._captures.append(
                    _Anchored(Capture(origin, self._window_plan, *shape, SLACK_S))
                )
            self._captures[-1].write(block, now_s)
            if self._captures[-1].capture.is_ready:
                self.has_work.set()
        self._deadline_s = now_s + STALL_S
        self._enter("listening")

    def _listen(self) -> None:
        self._deadline_s = self._clock.steady_s() + OPENING_S
        try:
            for block in self._feed.blocks():
                while (
                    self._feed.is_finite and self.lag_s > SLACK_S and not self.stopping.wait(0.05)
                ):
                    self._deadline_s = math.inf  # a file always waits
                if self.stopping.is_set():
                    return
                self.write(block)
        finally:
            self._deadline_s = math.inf
            self._close_capture()

    def _work(self) -> None:
        wait_s = RETRY_S[0]
        while not self.stopping.is_set():
            began_s, problem = self._clock.steady_s(), None
            try:
                self._listen()
            except SongpostError as error:
                problem = str(error)
            except Exception as error:  # its text may hold a URL's password
                problem = f"failed with {type(error).__name__}"
            if self._feed.is_finite:
                self._enter("finished", problem)
                return
            self._enter("down", problem)
            self.restarts += 1
            wait_s = RETRY_S[0] if self._clock.steady_s() - began_s > 2 * RETRY_S[1] else wait_s
            self.stopping.wait(wait_s)
            wait_s = min(wait_s * 2, RETRY_S[1])

    def supervise(self) -> None:
        if self._clock.steady_s() > self._deadline_s and not self._feed.is_finite:
            self._deadline_s = math.inf
            self._close_capture()
            if self.state != "down":
                self._enter("down", "it has stopped sending audio")
            self._feed.abort()

    def take(self) -> Taken | None:
        with self._lock:
            while self._captures:
                first = self._captures[0]
                if interval := first.capture.take():
                    begin_s = first.origin_s + interval.offset_s
                    interval.start_s = begin_s + self._clock.offset_s
                    return Taken(interval, begin_s)
                if not first.capture.closed:
                    break
                self._captures.popleft()
        return None

    @property
    def lag_s(self) -> float:
        with self._lock:
            return sum(each.capture.waiting_s for each in self._captures)

    def settled_s(self) -> float | None:
        return (
            None
            if self._captures or self.state == "finished"
            else self._clock.steady_s() - ARRIVAL_S
        )

    def recent(self, duration_s: float) -> Block | None:
        with self._lock:
            capture = self._captures[-1].capture if self._captures else None
            return Block(capture.latest(duration_s), capture.rate_hz) if capture else None

    def stop(self) -> None:
        super().stop()
        self._close_capture()
        self._feed.abort()
