"""Replaying recordings: the pipeline, with files for its source."""

import time
from collections.abc import Iterable, Iterator
from itertools import dropwhile

from monitor.audio.files import printable
from monitor.messages import Report
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Interval
from monitor.pipeline.recordings import Recordings, number_copies
from monitor.progress import FileProgress


def _paced(intervals: Iterable[Interval]) -> Iterator[Interval]:
    due_s = time.monotonic()
    for interval in intervals:
        due_s += interval.duration_s
        time.sleep(max(0, due_s - time.monotonic()))
        yield interval


def after(intervals: Iterable[Interval], name: str, done_s: float) -> Iterator[Interval]:
    """Without the first `done_s` of the file `name`, if that is where they begin."""
    return dropwhile(
        lambda each: (
            each.origin.file == printable(name) and each.offset_s + each.duration_s / 2 < done_s
        ),
        intervals,
    )


class Replay:
    def __init__(self, analyser: Analyser, names: list[str], *, realtime: bool = False) -> None:
        self.analyser, self.copies, self._realtime = analyser, number_copies(names), realtime
        self.failures: list[str] = []

    def intervals(self, names: list[str], done_s: float = 0.0) -> Iterator[Interval]:
        progress = FileProgress(names)
        recordings = Recordings(
            self.analyser.layout,
            self.analyser.settings.stated_zone,
            on_open=progress.opened,
            failures=self.failures,
        )
        return progress.following(after(recordings.intervals(names, self.copies), names[0], done_s))

    def reports(self, names: list[str], done_s: float = 0.0) -> Iterator[Report]:
        """Of some of the files, leaving out the first `done_s` of the first."""
        intervals = self.intervals(names, done_s)
        for item in self.analyser.scored(
            _paced(intervals) if self._realtime else intervals, eager=self._realtime
        ):
            yield self.analyser.report(item, replay=True)
