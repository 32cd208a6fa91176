"""The ring buffer: the most recent audio of one capture, addressed by absolute sample."""

import numpy as np

from monitor.audio.samples import Floats


class RingBuffer:
    """Writing never waits and overwrites the oldest audio. The owner does the locking."""

    def __init__(self, capacity: int, channels: int) -> None:
        self._data = np.empty((capacity, channels), np.float32)
        self.written = 0

    @property
    def oldest(self) -> int:
        return max(0, self.written - len(self._data))

    def write(self, samples: Floats) -> None:
        """(frames, channels)"""
        kept = samples[-len(self._data) :]
        self.written += len(samples)
        at = (self.written - len(kept)) % len(self._data)
        first = kept[: len(self._data) - at]  # the rest wraps round to the beginning
        self._data[at : at + len(first)] = first
        self._data[: len(kept) - len(first)] = kept[len(first) :]

    def read(self, begin: int, end: int) -> Floats:
        """A copy, (end - begin, channels)."""
        if not self.oldest <= begin <= end <= self.written:
            raise IndexError(f"samples {begin} to {end} are not in the buffer")
        at = begin % len(self._data)
        first = self._data[at : at + end - begin]
        return np.concatenate([first, self._data[: end - begin - len(first)]])
