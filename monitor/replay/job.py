"""Replaying recordings: the pipeline, with files for its source."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

from monitor.audio.pacing import paced
from monitor.messages import Report
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Interval
from monitor.pipeline.recordings import Recordings, after, number_copies
from monitor.replay.progress import FileProgress


class Task[T](Protocol):
    """What to make of some files. It is pickled, a part at a time, for other processes."""

    @property
    def names(self) -> list[str]: ...

    def part(self, files: slice) -> Self: ...

    def run(
        self, analyser: Analyser, failures: list[str], progress: FileProgress | None
    ) -> Iterator[T]:
        """Results in the order of the files. Those that cannot be read whole join `failures`."""


@dataclass(frozen=True)
class _Reports:
    """The task of a replay: a report for each interval."""

    names: list[str]
    copies: dict[str, int]
    done_s: float  # of the first file
    realtime: bool = False

    def part(self, files: slice) -> Self:
        names = self.names[files]
        copies = {name: self.copies.get(name, 0) for name in names}
        return replace(self, names=names, copies=copies, done_s=0 if files.start else self.done_s)

    def intervals(
        self, analyser: Analyser, failures: list[str], progress: FileProgress | None
    ) -> Iterator[Interval]:
        recordings = Recordings(
            analyser.window_plan,
            analyser.settings.stated_zone,
            on_open=progress.opened if progress else None,
            failures=failures,
            channels=analyser.settings.channels,
        )
        intervals = after(recordings.intervals(self.names, self.copies), self.names[0], self.done_s)
        return progress.following(intervals, progress.share_at) if progress else intervals

    def run(
        self, analyser: Analyser, failures: list[str], progress: FileProgress | None
    ) -> Iterator[Report]:
        intervals = self.intervals(analyser, failures, progress)
        if self.realtime:
            intervals = paced(intervals, lambda interval: interval.duration_s)
        for item in analyser.scored(intervals, eager=self.realtime):
            yield analyser.report(item, replay=True)


class Replay:
    """Runs tasks in this process. Its subclasses spread them over others."""

    def __init__(self, analyser: Analyser, names: list[str], *, realtime: bool = False) -> None:
        self.analyser = analyser
        self.failures: list[str] = []
        self._names = names
        self._realtime = realtime

    @cached_property
    def _copies(self) -> dict[str, int]:
        return number_copies(self._names)

    def run[T](self, task: Task[T]) -> Iterator[T]:
        return task.run(self.analyser, self.failures, FileProgress(task.names))

    def intervals(self, names: list[str], done_s: float = 0.0) -> Iterator[Interval]:
        task = _Reports(names, self._copies, done_s)
        return task.intervals(self.analyser, self.failures, FileProgress(names))

    def reports(self, names: list[str], done_s: float = 0.0) -> Iterator[Report]:
        """Of some of the files, leaving out the first `done_s` of the first."""
        return self.run(_Reports(names, self._copies, done_s, self._realtime))
