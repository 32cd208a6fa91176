"""Progress through recordings, with the time left: a bar on a terminal, else a line now and then."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from monitor.audio.decode import AudioFile
from monitor.audio.files import file_size
from monitor.pipeline.intervals import Interval

log = logging.getLogger(__name__)

LINE_EVERY_S = 10
T = TypeVar("T")


class FileProgress:
    """Measured in bytes, since those are known without opening every file."""

    def __init__(self, names: list[str]) -> None:
        self._before: dict[str, tuple[int, int]] = {}  # the bytes before each file, and its own
        self._total = 0
        for name in names:
            size = file_size(name)
            self._before[str(Path(name))] = (self._total, size)
            self._total += size
        self._place, self._declared_s = (0, 0), 0.0

    def opened(self, file: AudioFile) -> None:
        self._place, self._declared_s = self._before[str(file.path)], file.declared_s

    def share_after(self, name: str) -> float:
        return sum(self._before[str(Path(name))]) / max(self._total, 1)

    def share_at(self, interval: Interval) -> float:
        within = (
            min(1, (interval.offset_s + interval.duration_s) / self._declared_s)
            if self._declared_s
            else 0.5
        )
        return (self._place[0] + within * self._place[1]) / max(self._total, 1)

    def following(self, items: Iterable[T], share_of: Callable[[T], float]) -> Iterator[T]:
        began_s = told_s = time.monotonic()
        with ExitStack() as stack:
            bar = None
            for item in items:
                now_s, share = time.monotonic(), share_of(item)
                if bar:
                    bar.update(bar.task_ids[0], completed=share)
                elif now_s - began_s > 0.5 and sys.stderr.isatty():
                    from rich.console import Console
                    from rich.progress import Progress

                    bar = stack.enter_context(
                        Progress(
                            console=Console(stderr=True),
                            transient=True,
                            redirect_stdout=sys.stdout.isatty(),
                        )
                    )
                    bar.add_task("Listening", total=1)
                elif now_s - told_s > LINE_EVERY_S and share:
                    told_s, left = (
                        now_s,
                        timedelta(seconds=round((now_s - began_s) * (1 - share) / share)),
                    )
                    log.info("%.0f %% done, %s left", 100 * share, left)
                yield item
