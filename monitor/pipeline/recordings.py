"""Audio files as intervals. A file is decoded only as fast as its intervals are taken."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from itertools import dropwhile
from pathlib import Path

from monitor.audio.decode import AudioFile, Block
from monitor.audio.files import printable, recording_identity
from monitor.audio.metadata import read_metadata
from monitor.common.errors import SongpostError
from monitor.pipeline.intervals import Capture, Interval, Origin, WindowPlan

log = logging.getLogger(__name__)

PIECE_S = 4  # written at once, so that a long block cannot overrun the ring buffer


def _last_intervals(capture: Capture | None) -> Iterator[Interval]:
    """Close a capture, and give all that is left in it."""
    if capture:
        capture.closed = True
        yield from iter(capture.take, None)


def cut(blocks: Iterable[Block], origin: Origin, window_plan: WindowPlan) -> Iterator[Interval]:
    """Intervals of finite audio. A gap or a change of format begins a new capture."""
    capture = None
    try:
        for block in blocks:
            if not capture or not capture.is_continued_by(block):
                yield from _last_intervals(capture)
                end_s = capture.origin.offset_s + capture.written_s if capture else 0
                after_gap = replace(origin, offset_s=end_s + block.gap_s)
                capture = Capture(after_gap, window_plan, block.rate_hz, block.channels, PIECE_S)
            for piece in block.pieces(PIECE_S):
                capture.write(piece.samples)
                yield from iter(capture.take, None)
    except SongpostError:
        yield from _last_intervals(capture)
        raise
    yield from _last_intervals(capture)


def after(intervals: Iterable[Interval], name: str, done_s: float) -> Iterator[Interval]:
    """Resume: leave out the first `done_s` of the file `name`, if the intervals begin with it."""

    def is_done(interval: Interval) -> bool:
        middle_s = interval.offset_s + interval.duration_s / 2
        return interval.origin.file == printable(name) and middle_s < done_s

    return dropwhile(is_done, intervals)


@dataclass
class Recordings:
    """Reads files one after another. One that fails is named, and the rest go on."""

    window_plan: WindowPlan
    zone: tzinfo | None  # for times that state none
    source: str = "replay"
    on_open: Callable[[AudioFile], None] | None = None
    failures: list[str] = field(default_factory=list)
    channels: tuple[int, ...] = ()  # those to listen to, counted from 1; by default all
    _told_of_zone: bool = False

    def origin(self, name: str, file: AudioFile) -> Origin:
        metadata = read_metadata(file.path.stem, file.tags, file.riff.notes if file.riff else {})
        start = metadata.start_in(self.zone)
        if metadata.start and not start and not self._told_of_zone:
            self._told_of_zone = True
            log.warning(
                "%s gives a time but no zone, so such files have no start; set --timezone", name
            )
        return Origin(
            identity=recording_identity(file.path),
            source=self.source,
            file=printable(name),
            start_s=start.timestamp() if start else None,
            place=metadata.place,
            local_start=start or metadata.start,
            day=metadata.day,
        )

    def intervals(self, names: Iterable[str], copies: Mapping[str, int]) -> Iterator[Interval]:
        """`copies` comes from `number_copies`."""
        for name in names:
            try:
                with AudioFile(Path(name), self.channels) as file:
                    if self.on_open:
                        self.on_open(file)
                    origin = self.origin(name, file)
                    origin = replace(origin, identity=f"{origin.identity}-{copies.get(name, 0)}")
                    yield from cut(file.blocks(), origin, self.window_plan)
            except SongpostError as error:
                log.error("%s", error)
                self.failures.append(name)


def number_copies(names: list[str]) -> dict[str, int]:
    """Numbers the files that repeat an earlier one's name and content, to keep ids distinct."""
    shared = Counter(Path(name).name for name in names)
    seen: Counter[str] = Counter()
    copies = {}
    for name in names:
        if shared[Path(name).name] > 1 and Path(name).is_file():
            identity = recording_identity(Path(name))
            copies[name] = seen[identity]
            seen[identity] += 1
    return copies
