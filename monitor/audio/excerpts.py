"""A few seconds out of a recording, at the times that a pass through all of it gives."""

from collections.abc import Iterable

import numpy as np

from monitor.audio.decode import Block
from monitor.audio.samples import Floats


def excerpt(blocks: Iterable[Block], begin_s: float, end_s: float) -> Block | None:
    """The audio up to `end_s`, from `begin_s` or from a later gap or change of format.

    None if there is none.
    """
    parts: list[Floats] = []
    last = None
    position_s = 0.0
    for block in blocks:
        position_s += block.gap_s
        first = max(round((begin_s - position_s) * block.rate_hz), 0)
        end = round((end_s - position_s) * block.rate_hz)
        if end <= 0:
            break
        if last and (
            block.gap_s or (block.rate_hz, block.channels) != (last.rate_hz, last.channels)
        ):
            parts = []
        if len(samples := block.samples[first:end]):
            parts.append(samples)
        last = block
        position_s += block.duration_s
    return Block(np.concatenate(parts), last.rate_hz) if last and parts else None
