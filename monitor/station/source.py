"""What a station needs of each of its sources."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, NamedTuple

from monitor.audio.decode import Block
from monitor.common.processes import StreamThread
from monitor.pipeline.intervals import Interval
from monitor.store.database import Db

log = logging.getLogger(__name__)

State = Literal["starting", "listening", "down", "finished"]


class Taken(NamedTuple):
    interval: Interval
    begin_s: float  # on the scale of the source's ledger


class Source(ABC):
    is_live = True  # its times come from the station's clock, not from recordings

    def __init__(self, name: str) -> None:
        self.name = name
        self.state: State = "starting"
        self.problem: str | None = None
        self.restarts = 0
        self.stopping = threading.Event()
        self.has_work = threading.Event()  # the station replaces it with one that all share
        self.thread = StreamThread(target=self._work, name=f"source {name}", daemon=True)

    def _enter(self, state: State, problem: str | None = None) -> None:
        """Only a change is logged, so that hours of the same fault take one line."""
        if (state, problem) != (self.state, self.problem) and not self.stopping.is_set():
            level = logging.WARNING if problem else logging.INFO
            log.log(level, "%s: %s", self.name, problem or state, extra={"source": self.name})
            self.state, self.problem = state, problem
            self.has_work.set()

    @abstractmethod
    def _work(self) -> None: ...

    @abstractmethod
    def take(self) -> Taken | None:
        """The next complete interval. It never waits."""

    @property
    @abstractmethod
    def lag_s(self) -> float:
        """Audio that has arrived and has not been taken."""

    def settled_s(self) -> float | None:
        """A time before which no more audio will be given, if one is known."""
        return None

    def bookmarks(self) -> list[Callable[[Db], object]]:
        """Writes that record what has been taken, to be stored together with its reports."""
        return []

    def recent(self, duration_s: float) -> Block | None:
        """The latest audio, for display."""
        return None

    def supervise(self) -> None:  # noqa: B027 - most sources need nothing
        """Called often, from the station's thread."""

    def stop(self) -> None:
        self.stopping.set()
