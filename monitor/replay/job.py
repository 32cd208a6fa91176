"""Replaying recordings: the pipeline, with files for its source."""

from collections.abc import Iterator

from monitor.audio.pacing import paced
from monitor.messages import Report
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Interval
from monitor.pipeline.recordings import Recordings, after, number_copies
from monitor.replay.progress import FileProgress


class Replay:
    def __init__(self, analyser: Analyser, names: list[str], *, realtime: bool = False) -> None:
        self.analyser = analyser
        self.copies = number_copies(names)
        self._realtime = realtime
        self.failures: list[str] = []

    def intervals(self, names: list[str], done_s: float = 0.0) -> Iterator[Interval]:
        progress = FileProgress(names)
        recordings = Recordings(
            self.analyser.window_plan,
            self.analyser.settings.stated_zone,
            on_open=progress.opened,
            failures=self.failures,
            channels=self.analyser.settings.channels,
        )
        intervals = after(recordings.intervals(names, self.copies), names[0], done_s)
        return progress.following(intervals, progress.share_at)

    def reports(self, names: list[str], done_s: float = 0.0) -> Iterator[Report]:
        """Of some of the files, leaving out the first `done_s` of the first."""
        intervals = self.intervals(names, done_s)
        if self._realtime:
            intervals = paced(intervals, lambda interval: interval.duration_s)
        for item in self.analyser.scored(intervals, eager=self._realtime):
            yield self.analyser.report(item, replay=True)
