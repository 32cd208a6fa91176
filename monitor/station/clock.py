"""A station's time: a steady clock for durations, and the wall clock only to label them."""

import logging
import time
from datetime import UTC, datetime

log = logging.getLogger(__name__)

EARLIEST_S = datetime(2026, 1, 1, tzinfo=UTC).timestamp()  # a clock before this was never set
STEP_S = 5.0
DOUBT_AFTER_STEP_S = 600.0


class Clock:
    def __init__(self) -> None:
        self.offset_s = self.wall_s() - self.steady_s()  # steady time plus this is Unix time
        self.not_before_s = EARLIEST_S  # the latest time that is known to have passed
        self._doubt_until_s = 0.0

    def steady_s(self) -> float:
        """Never steps, and on Linux goes on through a suspend."""
        if hasattr(time, "CLOCK_BOOTTIME"):
            return time.clock_gettime(time.CLOCK_BOOTTIME)
        return time.monotonic()

    def wall_s(self) -> float:
        return time.time()

    def check(self) -> None:
        """Follow the wall clock, and notice if it has stepped."""
        steady_s = self.steady_s()
        change_s = self.wall_s() - steady_s - self.offset_s
        if abs(change_s) > STEP_S:
            log.warning(
                "the clock stepped by %+.0f s; times are flagged as doubtful for a while", change_s
            )
            self._doubt_until_s = steady_s + DOUBT_AFTER_STEP_S
        if abs(change_s) > 0.05:  # less is the time between the two readings
            self.offset_s += change_s

    @property
    def is_doubtful(self) -> bool:
        is_too_early = self.wall_s() < self.not_before_s - STEP_S
        has_just_stepped = self.steady_s() < self._doubt_until_s
        return is_too_early or has_just_stepped

    @property
    def problem(self) -> str | None:
        if self.is_doubtful:
            return "the clock is unset or has jumped, so times are doubtful"
        return None
