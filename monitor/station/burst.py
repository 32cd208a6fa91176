"""A stream's opening burst: the old audio that a server sends at once, to fill a player's buffer.

That audio has no time until the stream slows to the pace of the clock, so it is held until then.
Whatever lies in time that is already accounted for is dropped, since it was heard or given up.
"""

import math
from collections import deque
from typing import NamedTuple

from monitor.audio.decode import Block
from monitor.common.errors import SongpostError

STEADY_S = 1.0  # for which a live stream gains no more than JITTER_S on the clock
JITTER_S = 0.15
LONGEST_BURST_S = 30.0  # on the clock
LARGEST_BURST_S = 600.0  # of audio
LEEWAY_S = 15.0  # by which a live stream may later run ahead, besides DRIFT
DRIFT = 0.1
NOT_LIVE = (
    "it sends audio faster than any microphone could, so it is a recording and is not reported; "
    "download it, and use `songpost replay`"
)


class HeardBlock(NamedTuple):
    block: Block
    end_s: float  # on the steady clock


class BurstFilter:
    """Serves one connection, and gives each block the time at which it was heard."""

    def __init__(self, accounted_until_s: float) -> None:
        self._accounted_until_s = accounted_until_s
        self._held: deque[tuple[Block, float]] = deque()  # each with its end within the stream
        self._received_s = 0.0
        self._began_s = math.inf  # the earliest estimate of when the first sample was heard
        self._began_at_gain_s = math.inf  # that estimate, at the last gain on the clock
        self._gained_s = math.inf  # when that gain was
        self._opened_s = math.inf
        self._is_live = False

    def _drop_accounted(self) -> None:
        while self._held and self._began_s + self._held[0][1] <= self._accounted_until_s:
            self._held.popleft()

    def _release(self) -> list[HeardBlock]:
        released = []
        for block, position_s in self._held:
            end_s = self._began_s + position_s
            new_frames = math.ceil((end_s - self._accounted_until_s) * block.rate_hz)
            released.append(HeardBlock(block._replace(samples=block.samples[-new_frames:]), end_s))
        self._held.clear()
        return released

    def feed(self, block: Block, now_s: float) -> list[HeardBlock]:
        """Take a block that has just arrived, and return those that may now be analysed."""
        self._received_s += block.gap_s + block.duration_s
        self._opened_s = min(self._opened_s, now_s)
        began_s = now_s - self._received_s
        if self._is_live:
            if self._began_s - began_s > LEEWAY_S + DRIFT * (now_s - self._opened_s):
                raise SongpostError(NOT_LIVE)
            return [HeardBlock(block, now_s)]
        if self._received_s > LARGEST_BURST_S:
            raise SongpostError(NOT_LIVE)
        self._began_s = min(self._began_s, began_s)
        self._held.append((block, self._received_s))
        self._drop_accounted()
        if began_s < self._began_at_gain_s - JITTER_S:
            self._began_at_gain_s = began_s
            self._gained_s = now_s
            if now_s - self._opened_s > LONGEST_BURST_S:
                raise SongpostError(NOT_LIVE)
        self._is_live = now_s - self._gained_s >= STEADY_S
        return self._release() if self._is_live else []

    @property
    def was_never_live(self) -> bool:
        """Whether all that came was a burst, as from a file."""
        return not self._is_live and self._opened_s - self._began_s > STEADY_S
