"""Reconnecting: trying again and again, with longer waits while the failures go on."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Backoff:
    """The waits between attempts to connect."""

    first_s: float
    longest_s: float
    growth: float = 2.0
    reset_after_s: float = 30.0  # an attempt that lasted this long had worked

    def attempts(
        self, is_stopping: Callable[[], bool], wait: Callable[[float], object]
    ) -> Iterator[None]:
        """Yield once for each attempt, and call `wait` with the seconds to pause after it."""
        wait_s = self.first_s
        while not is_stopping():
            began_s = time.monotonic()
            yield
            if time.monotonic() - began_s > self.reset_after_s:
                wait_s = self.first_s
            wait(wait_s)
            wait_s = min(wait_s * self.growth, self.longest_s)
