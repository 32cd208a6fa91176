"""Giving recorded audio at the pace at which a microphone would have given it."""

import time
from collections.abc import Callable, Iterable, Iterator


def paced[T](items: Iterable[T], duration_s: Callable[[T], float]) -> Iterator[T]:
    """Each item once its audio, and that of all before it, would have been heard."""
    due_s = time.monotonic()
    for item in items:
        due_s += duration_s(item)
        time.sleep(max(0, due_s - time.monotonic()))
        yield item
