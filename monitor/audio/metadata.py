"""When and where a file was recorded, from its recorder's notes or else from its name."""

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from monitor.audio.stamps import find_day, find_start
from monitor.common.place import PLACE_IN_NAME, Place

# The keys of two fields in Wildlife Acoustics' `wamd` chunk.
WAMD_TIME = 5
WAMD_PLACE = 6
_AUDIOMOTH = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) (\(UTC[-+:\d]*\))"
)
OPENSOUNDSCAPE_MARK = "opso_metadata"  # begins a comment that goes on as JSON
_OPENSOUNDSCAPE_START = re.compile(r'"recording_start_time":\s*"([^"]*)"')
_DEGREES = re.compile(r"((?:[-+]|(?<![\w.]))\d{1,3}(?:\.\d+)?)[ ,]*([NSEW]\b)?")


@dataclass(frozen=True)
class Metadata:
    start: datetime | None = None  # naive where no zone is stated
    place: Place | None = None
    day: date | None = None  # of a file that gives a date but no time

    def start_in(self, zone: tzinfo | None) -> datetime | None:
        """The start as an instant. `zone` serves only where the file states none."""
        if self.start is None or self.start.tzinfo:
            return self.start
        return self.start.replace(tzinfo=zone) if zone else None


def _place(text: str) -> Place | None:
    """From `48.1 -3.2`, `+48.1-003.2/`, or `WGS84, 48.1, N, 3.2, W`."""
    found = _DEGREES.findall(text)
    degrees = [
        -abs(float(value)) if side in ("S", "W") else float(value) for value, side in found[:2]
    ]
    if len(degrees) < 2 or not any(degrees):  # a recorder with no fix says 0, 0
        return None
    latitude, longitude = degrees
    if abs(latitude) > 90 or abs(longitude) > 180:
        return None
    return Place(latitude, longitude)


def _wamd_fields(chunk: bytes) -> Iterator[tuple[int, str]]:
    """Each has a key of two bytes and a size of four, and then its text."""
    position = 0
    while position + 6 <= len(chunk):
        key, size = struct.unpack_from("<HI", chunk, position)
        position += 6
        yield key, chunk[position : position + size].decode(errors="replace")
        position += size


def _guano_fields(chunk: bytes) -> Iterator[tuple[str, str]]:
    for line in chunk.decode(errors="replace").splitlines():
        key, _, value = line.partition(":")
        yield key.strip(), value


def _place_in_name(name: str) -> str:
    match = PLACE_IN_NAME.search(name)
    return match[0] if match else ""


def _opensoundscape_time(comment: str) -> str:
    match = _OPENSOUNDSCAPE_START.search(comment)
    return match[1] if match else ""


def _audiomoth_time(comment: str) -> str:
    """The time in an AudioMoth's comment, in a form that `find_start` reads, or nothing."""
    match = _AUDIOMOTH.search(comment)
    # A clip from OpenSoundscape quotes the whole recording's comment, whose time is not its own.
    if not match or comment.startswith(OPENSOUNDSCAPE_MARK):
        return ""
    time, day, month, year, zone = match.groups()
    return f"{year}-{month}-{day} {time}{zone}"


def _best_start(starts: list[datetime]) -> datetime | None:
    """The first. A later one may add the zone, provided that it agrees on the time."""
    if not starts:
        return None
    local_time = starts[0].replace(tzinfo=None)
    for start in starts:
        if start.tzinfo and start.replace(tzinfo=None) == local_time:
            return start
    return starts[0]


def read_metadata(name: str, tags: Mapping[str, str], notes: Mapping[bytes, bytes]) -> Metadata:
    """`name` has no suffix; `tags` are the container's; `notes` are a WAV's extra chunks."""
    guano = dict(_guano_fields(notes.get(b"guan", b"")))
    wamd = dict(_wamd_fields(notes.get(b"wamd", b"")))
    comment = tags.get("comment", "")
    times = (  # the most trusted first
        _opensoundscape_time(comment),
        guano.get("Timestamp", ""),
        wamd.get(WAMD_TIME, ""),
        tags.get("recordingstart", ""),  # Frontier Labs
        _audiomoth_time(comment),
        f"{tags.get('date', '')} {tags.get('creation_time', '')}",  # Broadcast WAV
        name,
    )
    places = (
        guano.get("Loc Position", ""),
        wamd.get(WAMD_PLACE, ""),
        tags.get("sensorlocation", ""),  # Frontier Labs
        _place_in_name(name),
    )
    start = _best_start([start for start in map(find_start, times) if start])
    return Metadata(
        start=start,
        place=next(filter(None, map(_place, places)), None),
        day=None if start else find_day(name),
    )
