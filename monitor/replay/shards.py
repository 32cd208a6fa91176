"""Replaying an archive a few whole files at a time, in other processes, with the same output."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from monitor.audio.files import file_size
from monitor.common.errors import SongpostError
from monitor.messages import Report
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.recordings import Recordings, after
from monitor.replay.job import Replay
from monitor.replay.progress import FileProgress
from monitor.settings import Settings

log = logging.getLogger(__name__)

SHARD_BYTES = 64 << 20
SHARD_FILES = 256
AHEAD = 4  # shards for each process


class Result(NamedTuple):
    """What a worker sends back for one shard."""

    reports: list[Report]
    failures: list[str]
    logged: list[tuple[int, str]]


@cache
def _analyser(settings: str, gpu_is_tested: bool) -> Analyser:
    return Analyser(Settings.model_validate_json(settings), gpu_is_tested=gpu_is_tested)


class _Collector(logging.Handler):
    """Keeps a worker's warnings, for its parent to log."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.levelno, record.getMessage()))


@dataclass(frozen=True)
class Shard:
    """A few consecutive files, and all that a worker needs to analyse them."""

    settings: str  # as JSON
    revision: bytes
    folder: str
    names: list[str]
    copies: dict[str, int]
    done_s: float  # of the first file


def analyse_shard(shard: Shard, gpu_is_tested: bool = False) -> Result:
    """On a worker."""
    os.chdir(shard.folder)
    analyser = _analyser(shard.settings, gpu_is_tested)
    collector = _Collector()
    if analyser.revision != shard.revision:
        raise SongpostError(
            "a worker found another bundle, species list or thresholds at the same path"
        )
    settings = analyser.settings
    recordings = Recordings(analyser.window_plan, settings.stated_zone, channels=settings.channels)
    logging.getLogger("monitor").addHandler(collector)
    try:
        intervals = after(
            recordings.intervals(shard.names, shard.copies), shard.names[0], shard.done_s
        )
        reports = [analyser.report(item, replay=True) for item in analyser.scored(intervals)]
        return Result(reports, recordings.failures, collector.lines)
    finally:
        logging.getLogger("monitor").removeHandler(collector)


def _grouped(names: list[str], most_files: int) -> Iterator[list[str]]:
    group: list[str] = []
    size = 0
    for name in names:
        group.append(name)
        size += file_size(name)
        if size >= SHARD_BYTES or len(group) >= most_files:
            yield group
            group = []
            size = 0
    if group:
        yield group


def spread(
    job: Replay,
    names: list[str],
    done_s: float,
    submit: Callable[[Shard], Callable[[], Result]],
    processes: int,
    **changes: object,
) -> Iterator[Report]:
    """`submit` starts a shard and gives the way to wait for it. `changes` are to the settings."""
    settings = job.analyser.settings.model_copy(update=changes).model_dump_json(
        exclude={"mqtt", "dashboard", "sources"}
    )
    groups = _grouped(names, min(max(len(names) // (AHEAD * processes), 1), SHARD_FILES))
    shards = (
        Shard(
            settings,
            job.analyser.revision,
            str(Path.cwd()),
            group,
            {name: job.copies.get(name, 0) for name in group},
            0 if at else done_s,
        )
        for at, group in enumerate(groups)
    )
    submitted = ((shard.names[-1], submit(shard)) for shard in shards)

    def finished() -> Iterator[tuple[str, Result]]:
        running = deque(islice(submitted, AHEAD * processes))
        while running:
            last, wait = running.popleft()
            running.extend(islice(submitted, 1))
            yield last, wait()

    progress = FileProgress(names)
    logged = set()
    for _, result in progress.following(finished(), lambda done: progress.share_after(done[0])):
        for level, message in result.logged:
            if message not in logged:  # each worker gives the same warnings
                log.log(level, "%s", message)
                logged.add(message)
        job.failures += result.failures
        yield from result.reports
