"""Signals, worker processes, and threads that cannot always be stopped."""

import os
import signal
import threading
from collections.abc import Callable

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StreamThread(threading.Thread):
    """A thread that may be stuck in a native library, as on a dead stream in FFmpeg.

    Python's teardown can crash under one, so the command skips it while any is alive.
    """

    @classmethod
    def is_any_alive(cls) -> bool:
        return any(isinstance(thread, cls) for thread in threading.enumerate())


def on_stop_signal(stop: Callable[[], None]) -> None:
    """Call `stop` on Ctrl-C or SIGTERM. It must take no lock, since it may interrupt the holder."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop())


def end_cleanly_on_stop() -> None:
    """Let SIGTERM unwind the program as Ctrl-C does, so that its unfinished files are removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def serve_parent() -> None:
    """In a worker: leave Ctrl-C to the parent, and end when it ends, even if it was killed."""
    from multiprocessing import parent_process

    def follow() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)  # no other call ends a process from a thread

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
