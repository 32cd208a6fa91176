"""Choosing where a replay runs: on a cluster, in several processes, or in this one."""

from monitor.audio.files import file_size
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay

CORES_EACH = 2  # of a process
# The audio that repays the start of one more process.
WORTH_A_PROCESS_BYTES = 8 << 20
WORTH_A_GPU_PROCESS_BYTES = 256 << 20


def _processes(analyser: Analyser, names: list[str]) -> int:
    """As many as there are cores, files and audio for."""
    most = min(analyser.cores // CORES_EACH, len(names))
    if most <= 1:
        return 1
    each_bytes = WORTH_A_GPU_PROCESS_BYTES if analyser.on_gpu else WORTH_A_PROCESS_BYTES
    return min(most, sum(map(file_size, names)) // each_bytes)


def plan_replay(analyser: Analyser, names: list[str], *, realtime: bool, ray: str | None) -> Replay:
    if ray:
        from monitor.replay.cluster import ClusterReplay

        return ClusterReplay(analyser, names, ray)
    processes = 1 if realtime else _processes(analyser, names)
    if processes > 1:
        from monitor.replay.local import LocalReplay

        return LocalReplay(analyser, names, processes)
    return Replay(analyser, names, realtime=realtime)
