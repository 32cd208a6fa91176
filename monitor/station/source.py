"""What a station needs of each of its sources, live or in a folder."""

import logging
import threading
from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from monitor.audio.decode import Block
from monitor.common.processes import StreamThread
from monitor.pipeline.intervals import Interval
from monitor.settings.sources import SiteSettings
from monitor.station.reading import Reading

log = logging.getLogger(__name__)

State = Literal["starting", "listening", "down", "finished"]


class TimedInterval(NamedTuple):
    interval: Interval
    begin_s: float  # on the steady clock for a live source, and otherwise Unix time
    reading: Reading | None = None  # of a folder's file


class Source(ABC):
    """Gathers audio on a thread of its own. The station's thread takes it, an interval at a time."""

    is_live = True  # its times come from the station's clock, not from recordings

    def __init__(self, name: str, site: SiteSettings | None = None) -> None:
        """With no `site`, it is at the station's."""
        self.name = name
        self.site = site
        self.place = site.place if site else None
        self.state: State = "starting"
        self.problem: str | None = None
        self.restarts = 0
        self.stopping = threading.Event()
        self.has_work = threading.Event()  # the station replaces it with one that all share
        self.thread = StreamThread(target=self._work, name=f"source {name}", daemon=True)

    def _set_state(self, state: State, problem: str | None = None) -> None:
        """Only a change is logged, so that hours of the same fault take one line."""
        if self.stopping.is_set() or (state == self.state and problem == self.problem):
            return
        level = logging.WARNING if problem else logging.INFO
        log.log(level, "%s: %s", self.name, problem or state, extra={"source": self.name})
        self.problem = problem
        self.state = state
        self.has_work.set()

    @abstractmethod
    def _work(self) -> None:
        """The body of the source's thread."""

    @abstractmethod
    def take(self) -> TimedInterval | None:
        """The next complete interval. It never waits."""

    @property
    @abstractmethod
    def lag_s(self) -> float:
        """Audio that has arrived and has not been taken."""

    @property
    def is_falling_behind(self) -> bool:
        """Whether audio is lost because analysis is too slow."""
        return False

    def complete_until_s(self) -> float | None:
        """A time before which no more audio will be given, if one is known."""
        return None

    def recent(self, duration_s: float) -> Block | None:
        """The latest audio, for display."""
        return None

    def supervise(self) -> None:  # noqa: B027 - most sources need nothing
        """Called often, from the station's thread."""

    def stop(self) -> None:
        self.stopping.set()
