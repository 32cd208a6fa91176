"""Which of a backbone's windows have their embeddings stored."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.models.embeddings import Embedding, for_storing
from monitor.pipeline.intervals import Grid, Interval

SHORTEST_SHARE = 1 / 3  # of a window. The scrap at a recording's end is mostly padding


def _kept(interval: Interval, grid: Grid) -> Iterator[tuple[int, float]]:
    """The place and offset of each window that is kept. Overlap never makes them more."""
    step = math.ceil(grid.window_s / grid.hop_s - 1e-6)
    for place, (begin, end) in enumerate(interval.windows[grid]):
        begin_s = begin / interval.rate_hz
        is_scrap = begin > 0 and (end - begin) / interval.rate_hz < SHORTEST_SHARE * grid.window_s
        if not is_scrap and math.ceil(begin_s / grid.hop_s - 1e-3) % step == 0:
            yield place, round(interval.origin.offset_s + begin_s, 6)


def windows_to_store(
    intervals: Sequence[Interval], counts: NDArray[np.int64], embeddings: Floats, grid: Grid
) -> list[list[Embedding]]:
    """For each interval, which has `counts` of the rows of (windows, width).

    Where each channel is heard on its own, the first stands for all.
    """
    rows = []
    offsets_s: list[float] = []
    sizes = []
    first = 0
    for interval, count in zip(intervals, counts.tolist(), strict=True):
        kept = dict(_kept(interval, grid))
        rows += [first + place * count // len(interval.windows[grid]) for place in kept]
        offsets_s += kept.values()
        sizes.append(len(kept))
        first += count
    stored = iter(for_storing(offsets_s, embeddings[rows]))
    return [list(islice(stored, size)) for size in sizes]
