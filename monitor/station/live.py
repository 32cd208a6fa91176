"""A live source and its supervisor. It never waits for analysis, and reopens whatever fails."""

import logging
import math
import secrets
import threading
from collections import deque
from collections.abc import Sequence

from monitor.audio.decode import Block
from monitor.audio.feeds import STALL_S, Feed
from monitor.audio.files import printable
from monitor.common.backoff import Backoff
from monitor.common.errors import SongpostError
from monitor.pipeline.intervals import Capture, Origin, WindowPlan
from monitor.settings.sources import SiteSettings
from monitor.station.burst import NOT_LIVE, BurstFilter
from monitor.station.clock import Clock
from monitor.station.played import PLAYED_BEFORE, Played
from monitor.station.source import Source, TimedInterval

log = logging.getLogger(__name__)

SLACK_S = 20.0  # that analysis may fall behind before the oldest audio is dropped
BEHIND_S = 15.0  # from which health tells of it
MOST_CAPTURES = 4  # waiting for analysis, when a source keeps breaking off
RECONNECT = Backoff(first_s=0.5, longest_s=15.0)
ANCHOR_WINDOW_S = 30.0
ARRIVAL_S = 3.0  # by which audio may be older than its arrival
OPENING_S = 9.0  # that a feed may take to give its first audio


class _AnchoredCapture:
    """A capture, and when its first sample was heard.

    Each block gives an estimate: its arrival, less all the audio so far. Audio arrives late by a
    varying amount, so the earliest estimate is the best. Only those of the last two windows count,
    so that a sound card's drift is followed.
    """

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self._window = 0
        self._earliest_s = math.inf  # in this window
        self._earliest_before_s = math.inf  # in the last one

    def write(self, block: Block, now_s: float) -> None:
        heard_s = self.capture.written_s + block.duration_s
        window = int(heard_s / ANCHOR_WINDOW_S)
        if window != self._window:
            self._window = window
            self._earliest_before_s = self._earliest_s
            self._earliest_s = math.inf
        self._earliest_s = min(self._earliest_s, now_s - heard_s)
        self.capture.write(block.samples)

    @property
    def began_s(self) -> float:
        """On the steady clock."""
        return min(self._earliest_s, self._earliest_before_s)


class LiveSource(Source):
    def __init__(
        self,
        name: str,
        feed: Feed,
        window_plan: WindowPlan,
        clock: Clock,
        channels: Sequence[int] = (),
        site: SiteSettings | None = None,
        played: Played | None = None,
    ) -> None:
        """`channels` are counted from 1. With none, all are kept."""
        super().__init__(name, site)
        self._played = played
        self._has_given = False  # an interval, since the station last supervised it
        self._feed = feed
        self._window_plan = window_plan
        self._clock = clock
        self._channels = channels
        self._captures: deque[_AnchoredCapture] = deque(maxlen=MOST_CAPTURES)
        self._lock = threading.Lock()
        self._deadline_s = math.inf  # for the next audio
        self._accounted_until_s = -math.inf  # no audio from before it may be given
        self._burst: BurstFilter | None = None  # of the open connection

    @property
    def _last_capture(self) -> Capture | None:
        return self._captures[-1].capture if self._captures else None

    def _account_until(self, time_s: float) -> None:
        self._accounted_until_s = max(self._accounted_until_s, time_s)

    def _close_capture(self) -> None:
        with self._lock:
            if capture := self._last_capture:
                capture.closed = True
        self.has_work.set()

    def _capture_for(self, block: Block) -> _AnchoredCapture:
        """The open capture if the block continues it, or else a new one."""
        if last := self._last_capture:
            if last.is_continued_by(block):
                return self._captures[-1]
            last.closed = True
        file = printable(self._feed.file) if self._feed.file else None
        origin = Origin(secrets.token_hex(16), self.name, file, place=self.place)
        capture = Capture(origin, self._window_plan, block.rate_hz, block.channels, SLACK_S)
        self._captures.append(_AnchoredCapture(capture))
        return self._captures[-1]

    def write(self, block: Block, end_s: float | None = None) -> None:
        """Take in a block that was heard until `end_s`, or else has just arrived."""
        block = block.with_channels(self._channels)
        now_s = self._clock.steady_s()
        with self._lock:
            if self.stopping.is_set():
                return
            anchored = self._capture_for(block)
            anchored.write(block, now_s if end_s is None else end_s)
            self._account_until(anchored.began_s + anchored.capture.written_s)
            if anchored.capture.is_ready:
                self.has_work.set()
        self._deadline_s = now_s + STALL_S
        self._set_state("listening")

    def _write_if_new(self, block: Block) -> None:
        """For a feed that may open with audio that was heard before."""
        with self._lock:
            self._burst = self._burst or BurstFilter(self._accounted_until_s)
        now_s = self._clock.steady_s()
        self._deadline_s = now_s + STALL_S
        for heard in self._burst.feed(block, now_s):
            self.write(*heard)

    def _wait_for_analysis(self) -> None:
        while self.lag_s > SLACK_S and not self.stopping.wait(0.05):
            pass

    def _was_played(self, first: Block) -> bool:
        if not (self._played and self._feed.is_finite):
            return False
        return not self._played.is_new(self._feed, first)

    def _listen(self) -> None:
        self._deadline_s = self._clock.steady_s() + OPENING_S
        try:
            for number, block in enumerate(self._feed.blocks()):
                if not number and self._was_played(block):
                    log.warning("%s: %s", self.name, PLAYED_BEFORE, extra={"source": self.name})
                    return
                if self._feed.is_finite:  # a file loses nothing by waiting
                    self._wait_for_analysis()
                if self.stopping.is_set():
                    return
                if self._feed.may_send_old_audio and not self._feed.is_finite:
                    self._write_if_new(block)
                else:
                    self.write(block)
        except SongpostError:
            if self._burst and self._burst.was_never_live:
                raise SongpostError(NOT_LIVE) from None
            raise
        finally:
            self._burst = None
            self._deadline_s = math.inf
            self._close_capture()

    def _work(self) -> None:
        self._account_until(self._clock.steady_s())  # by an earlier run
        for _ in RECONNECT.attempts(self.stopping.is_set, self.stopping.wait):
            problem = None
            try:
                self._listen()
            except SongpostError as error:
                problem = str(error)
            except Exception as error:  # its text may hold a URL's password
                problem = f"failed with {type(error).__name__}"
            if self._feed.is_finite:
                self._set_state("finished", problem)
                return
            self._set_state("down", problem)
            self.restarts += 1

    def supervise(self) -> None:
        """Abort a feed that has stalled, so that it is opened again. Note a file's end."""
        is_all_stored = self.state == "finished" and not (self._captures or self._has_given)
        if self._played and is_all_stored:
            self._played.note_end()
        self._has_given = False
        if self._clock.steady_s() > self._deadline_s and not self._feed.is_finite:
            self._deadline_s = math.inf
            self._close_capture()
            if self.state != "down":
                self._set_state("down", "it has stopped sending audio")
            self._feed.abort()

    def take(self) -> TimedInterval | None:
        with self._lock:
            while self._captures:
                oldest = self._captures[0]
                if interval := oldest.capture.take():
                    begin_s = oldest.began_s + interval.offset_s
                    interval.start_s = begin_s + self._clock.offset_s
                    self._has_given = True
                    return TimedInterval(interval, begin_s)
                if not oldest.capture.closed:
                    break
                self._captures.popleft()
        return None

    @property
    def lag_s(self) -> float:
        with self._lock:
            return sum(each.capture.waiting_s for each in self._captures)

    @property
    def is_falling_behind(self) -> bool:
        return self.lag_s - self._window_plan.reach_s > BEHIND_S

    def complete_until_s(self) -> float | None:
        with self._lock:
            if self._captures or self._burst or self.state == "finished":
                return None
            until_s = self._clock.steady_s() - ARRIVAL_S
            self._account_until(until_s)
            return until_s

    def recent(self, duration_s: float) -> Block | None:
        with self._lock:
            capture = self._last_capture
            return Block(capture.latest(duration_s), capture.rate_hz) if capture else None

    def stop(self) -> None:
        super().stop()
        self._close_capture()
        self._feed.abort()
