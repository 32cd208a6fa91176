"""Sending a queue to its service, on a thread of its own, so that no service can hold up another."""

import logging
import threading
import time
from abc import ABC, abstractmethod

from monitor.common.errors import SongpostError
from monitor.common.processes import StreamThread
from monitor.station.clock import Clock
from monitor.store.database import StoreUnavailable
from monitor.store.deliveries import DeliveryQueue

log = logging.getLogger(__name__)
logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # its warnings quote a URL, token and all

IDLE_S = 1.0
CLIP_WAIT_S = 15.0  # a clip is saved some moments after its report
# The wait before a retry is a share of how long the service has been failing, within these limits.
RETRY_SHARE = 0.1
FIRST_RETRY_S = 10.0
LONGEST_RETRY_S = 600.0
BAD_CONTENT = (400, 413, 414, 415, 422, 431)  # the service works, but will not take this


class Undelivered(SongpostError):
    """A service is away, or has refused. The text is our own, so that it holds no token."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status

    @classmethod
    def answering(cls, status: int) -> "Undelivered":
        advice = ", so check its address and token" if status in (401, 403, 404) else ""
        return cls(f"it answers {status}{advice}", status)


class Sender(ABC):
    """Tries again until the service has taken each delivery, and keeps the reason while it has not."""

    def __init__(self, queue: DeliveryQueue, clock: Clock, what: str) -> None:
        self.queue = queue
        self.clock = clock
        self.problem: str | None = None
        self.failures = 0  # in a row
        self.is_ending = False  # nothing more will be added, so nothing need wait for it
        self._what = what
        self._failing_since_s = 0.0
        self._wake = threading.Event()
        self._is_stopping = False
        self.thread = StreamThread(target=self._work, name=what, daemon=True)

    @abstractmethod
    def send_next(self) -> bool:
        """Deal with what is due, and finish it in the queue. False if nothing was."""

    def is_recent(self, time_s: float, within_s: float) -> bool:
        """A time in the future is not: the clock has been put back since."""
        return 0 <= self.clock.wall_s() - time_s < within_s

    def _fail(self, cause: str) -> float:
        now_s = self.clock.steady_s()
        if not self.failures:
            self._failing_since_s = now_s
        self.failures += 1
        problem = f"{self._what} are waiting, and will be tried again: {cause}"
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
        wait_s = RETRY_SHARE * (now_s - self._failing_since_s)
        return min(max(wait_s, FIRST_RETRY_S), LONGEST_RETRY_S)

    def step(self) -> float:
        """One attempt. Returns the seconds to wait before the next."""
        try:
            has_sent = self.send_next()
        except Undelivered as error:
            return self._fail(str(error))
        except StoreUnavailable:
            return self._fail("the store cannot be read")
        except Exception as error:  # its text may hold a token
            return self._fail(f"sending failed with {type(error).__name__}")
        if self.problem and (has_sent or not self.queue.oldest(1)):
            log.info("%s are no longer held up", self._what)
            self.problem = None
            self.failures = 0
        return 0.0 if has_sent else IDLE_S

    def _work(self) -> None:
        while not self._is_stopping:
            is_last_round = self.is_ending
            wait_s = self.step()
            if wait_s and is_last_round:
                return
            self._wake.wait(wait_s)

    def end(self, *, drain: bool) -> None:
        """With `drain`, what is due is still sent. Otherwise only an attempt under way is finished."""
        self._is_stopping = not drain
        self.is_ending = drain
        self._wake.set()

    def join(self, deadline_s: float) -> None:
        """The deadline is on the monotonic clock."""
        if self.thread.is_alive():
            self.thread.join(max(0, deadline_s - time.monotonic()))
        self._is_stopping = True
