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
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay, Task
from monitor.replay.progress import FileProgress
from monitor.settings import Settings

log = logging.getLogger(__name__)

SHARD_BYTES = 64 << 20
SHARD_FILES = 256
AHEAD = 4  # shards for each process


class Result[T](NamedTuple):
    """What a worker sends back for one shard."""

    items: list[T]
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
class Shard[T]:
    """A few consecutive files, and all that a worker needs to analyse them."""

    settings: str  # as JSON
    revision: bytes
    folder: str
    task: Task[T]


def analyse_shard[T](shard: Shard[T], gpu_is_tested: bool = False) -> Result[T]:
    """On a worker."""
    os.chdir(shard.folder)
    analyser = _analyser(shard.settings, gpu_is_tested)
    collector = _Collector()
    if analyser.revision != shard.revision:
        raise SongpostError(
            "a worker found another bundle, species list or thresholds at the same path"
        )
    failures: list[str] = []
    logging.getLogger("monitor").addHandler(collector)
    try:
        items = list(shard.task.run(analyser, failures, None))
        return Result(items, failures, collector.lines)
    finally:
        logging.getLogger("monitor").removeHandler(collector)


def _grouped(names: list[str], most_files: int) -> Iterator[slice]:
    first = 0
    size = 0
    for end, name in enumerate(names, 1):
        size += file_size(name)
        if size >= SHARD_BYTES or end - first >= most_files or end == len(names):
            yield slice(first, end)
            first = end
            size = 0


def spread[T](
    job: Replay,
    task: Task[T],
    submit: Callable[[Shard[T]], Callable[[], Result[T]]],
    processes: int,
    **changes: object,
) -> Iterator[T]:
    """`submit` starts a shard and gives the way to wait for it. `changes` are to the settings."""
    settings = job.analyser.settings.model_copy(update=changes).model_dump_json(
        exclude={"mqtt", "dashboard", "sources"}
    )
    names = task.names
    groups = _grouped(names, min(max(len(names) // (AHEAD * processes), 1), SHARD_FILES))
    shards = (
        Shard(settings, job.analyser.revision, str(Path.cwd()), task.part(group))
        for group in groups
    )
    submitted = ((shard.task.names[-1], submit(shard)) for shard in shards)

    def finished() -> Iterator[tuple[str, Result[T]]]:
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
        yield from result.items
