"""Replaying an archive on a Ray cluster. Every node must see the files and the bundle at the same paths."""

import logging
import os
import time
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from monitor.audio.files import printable
from monitor.errors import SongpostError
from monitor.messages import Report
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.recordings import Recordings
from monitor.pipeline.replay import Replay, after
from monitor.settings import Settings

log = logging.getLogger(__name__)

SHARD_BYTES, SHARD_FILES = 64 << 20, 16
RETRIES = 5  # of a shard whose worker was killed
TELL_EVERY_S = 10


@cache
def _analyser(settings: str) -> Analyser:
    return Analyser(Settings.model_validate_json(settings))


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.levelno, record.getMessage()))


def analyse_shard(
    settings: str,
    revision: bytes,
    folder: str,
    names: list[str],
    copies: dict[str, int],
    done_s: float,
) -> tuple[list[Report], list[str], list[tuple[int, str]]]:
    """On a worker: the reports, the files that failed, and what was logged."""
    os.chdir(folder)
    analyser, collector = _analyser(settings), _Collector()
    if analyser.revision != revision:
        raise SongpostError(
            "a node has another bundle, species list or thresholds at the same path"
        )
    recordings = Recordings(analyser.layout, analyser.settings.stated_zone)
    logging.getLogger("monitor").addHandler(collector)
    try:
        intervals = after(recordings.intervals(names, copies), names[0], done_s)
        return (
            [analyser.report(item, replay=True) for item in analyser.scored(intervals)],
            recordings.failures,
            collector.lines,
        )
    finally:
        logging.getLogger("monitor").removeHandler(collector)


def _shards(names: list[str]) -> Iterator[list[str]]:
    shard: list[str] = []
    size = 0
    for name in names:
        shard.append(name)
        size += Path(name).stat().st_size if Path(name).is_file() else 0
        if size >= SHARD_BYTES or len(shard) >= SHARD_FILES:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


class ClusterReplay(Replay):
    def __init__(self, analyser: Analyser, names: list[str], address: str) -> None:
        super().__init__(analyser, names)
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray

        try:
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise SongpostError(
                f"cannot join the Ray cluster at {address}: {str(error).splitlines()[0]}"
            ) from None

    def reports(self, names: list[str], done_s: float = 0.0) -> Iterator[Report]:
        import ray

        own = self.analyser.settings
        settings = own.model_copy(update={"workers": 1}).model_dump_json(
            exclude={"mqtt", "dashboard", "sources"}
        )
        resources = ray.cluster_resources()
        gpus = 0.25 if resources.get("GPU") and own.device != "cpu" else 0
        task: Any = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=RETRIES)(analyse_shard)
        submitted = (
            (
                shard,
                task.remote(
                    settings,
                    self.analyser.revision,
                    str(Path.cwd()),
                    shard,
                    {name: self.copies.get(name, 0) for name in shard},
                    0 if at else done_s,
                ),
            )
            for at, shard in enumerate(_shards(names))
        )
        running, done, told_s, told = (
            deque(islice(submitted, 4 * int(resources.get("CPU", 1)))),
            0,
            time.monotonic(),
            set(),
        )
        while running:
            shard, result = running.popleft()
            running.extend(islice(submitted, 1))
            try:
                reports, failures, lines = ray.get(result)
            except ray.exceptions.RayError as error:
                raise SongpostError(
                    f"the cluster failed at {printable(shard[0])}: {str(error).strip().splitlines()[-1]}"
                ) from None
            for line in lines:
                if line not in told:
                    log.log(line[0], "%s", line[1])
                    told.add(line)
            self.failures += failures
            yield from reports
            done += len(shard)
            if time.monotonic() - told_s > TELL_EVERY_S:
                told_s = time.monotonic()
                log.info("%d of %d files done", done, len(names))
