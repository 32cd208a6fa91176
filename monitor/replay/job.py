"""Replaying recordings: the pipeline, with files for its source."""

from collections.abc import Iterator

from monitor.audio.files import file_size
from monitor.audio.pacing import paced
from monitor.messages import Report
from monitor.models.sessions import CUDA
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Interval
from monitor.pipeline.recordings import Recordings, after, number_copies
from monitor.replay.progress import FileProgress

CORES_EACH = 2  # of a process
WORTH_A_PROCESS_BYTES, WORTH_A_GPU_PROCESS_BYTES = 8 << 20, 256 << 20


class Replay:
    def __init__(self, analyser: Analyser, names: list[str], *, realtime: bool = False) -> None:
        self.analyser, self.copies, self._realtime = analyser, number_copies(names), realtime
        self.failures: list[str] = []

    def intervals(self, names: list[str], done_s: float = 0.0) -> Iterator[Interval]:
        progress = FileProgress(names)
        recordings = Recordings(
            self.analyser.window_plan,
            self.analyser.settings.stated_zone,
            on_open=progress.opened,
            failures=self.failures,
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


def plan_replay(analyser: Analyser, names: list[str], *, realtime: bool, ray: str | None) -> Replay:
    """On a cluster, in several processes where there are cores and files enough, or in this one."""
    if ray:
        from monitor.replay.cluster import ClusterReplay

        return ClusterReplay(analyser, names, ray)
    processes = 1 if realtime else min(analyser.cores // CORES_EACH, len(names))
    if processes > 1:
        each = (
            WORTH_A_GPU_PROCESS_BYTES if analyser.model.provider == CUDA else WORTH_A_PROCESS_BYTES
        )
        processes = min(processes, sum(map(file_size, names)) // each)
    if processes > 1:
        from monitor.replay.local import LocalReplay

        return LocalReplay(analyser, names, processes)
    return Replay(analyser, names, realtime=realtime)
