"""Writing lines to a terminal or a pipe without ever waiting for its reader."""

import atexit
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

MOST_WAITING_LINES = 10_000
FLUSH_S = 1.0


class Outlet:
    """A thread does the writing. While it is blocked, lines wait, and then are dropped and counted."""

    def __init__(self, stream: TextIO | None, on_dropped: Callable[[int], None]) -> None:
        """`on_dropped` is given the count, once the stream has caught up."""
        # Not through the stream's own buffer, whose lock would hold up the process's end.
        self._descriptor = stream.fileno() if stream else None
        self._on_dropped = on_dropped
        self._waiting: queue.SimpleQueue[str | threading.Event] = queue.SimpleQueue()
        self._dropped = 0
        threading.Thread(target=self._work, name="outlet", daemon=True).start()
        atexit.register(self.flush)

    def write(self, line: str) -> None:
        if self._waiting.qsize() < MOST_WAITING_LINES:
            self._waiting.put(line)
        else:
            self._dropped += 1

    def flush(self) -> None:
        """Wait briefly for the lines so far."""
        reached = threading.Event()
        self._waiting.put(reached)
        reached.wait(FLUSH_S)

    def _write_whole(self, line: str) -> None:
        data = f"{line}\n".encode(errors="backslashreplace")
        with suppress(OSError):  # a closed terminal, or a full disk
            while data and self._descriptor is not None:
                data = data[os.write(self._descriptor, data) :]

    def _work(self) -> None:
        while True:
            item = self._waiting.get()
            if isinstance(item, threading.Event):
                item.set()
            else:
                self._write_whole(item)
            if self._dropped and self._waiting.empty():
                dropped = self._dropped
                self._dropped -= dropped
                self._on_dropped(dropped)
