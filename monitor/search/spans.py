"""Reading spans of a recording, in one pass and in little memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from monitor.audio.decode import AudioFile, Block
from monitor.audio.excerpts import excerpt

type Span = tuple[float, float]  # seconds


def widened(span: Span, least_s: float) -> Span:
    """About its middle, so that a network hears a short call in its own surroundings."""
    begin_s, end_s = span
    if end_s - begin_s >= least_s:
        return span
    begin_s = max((begin_s + end_s - least_s) / 2, 0)
    return begin_s, begin_s + least_s


def read_spans(path: Path, spans: Iterable[Span]) -> Iterator[Block | None]:
    """The audio of each span, or None past the end. They must be in the order of their beginnings."""
    held: deque[tuple[float, Block]] = deque()  # each with its beginning
    read_s = 0.0
    with AudioFile(path) as file:
        blocks = file.blocks()
        for begin_s, end_s in spans:
            while True:
                while held and held[0][0] + held[0][1].duration_s <= begin_s:
                    held.popleft()
                block = next(blocks, None) if read_s < end_s else None
                if block is None:
                    break
                held.append((read_s + block.gap_s, block))
                read_s += block.gap_s + block.duration_s
            timed = [block for _, block in held]
            if timed:
                timed[0] = timed[0]._replace(gap_s=held[0][0])
            yield excerpt(timed, begin_s, end_s)
