"""When and where a file was recorded, from its recorder's notes or else from its name."""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from monitor.common.place import Place

YEARS = range(1971, 2200)  # a recorder whose clock was never set says 1970
# The keys of two fields in Wildlife Acoustics' `wamd` chunk.
WAMD_TIME = 5
WAMD_PLACE = 6
_STAMP = re.compile(
    r"(?<!\d)(\d{4})[-_.:]?(\d\d)[-_.:]?(\d\d)"  # the date
    r"(?:[-_T$ ]|_[01]_|-birdnet-(?:RTSP_\d+-)?)?"  # what recorders put before the time
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?!\d)"  # the time
    r"(\.\d+(?!\w*\.))?"  # a fraction of a second
    r"(?P<zone>Z(?![a-zA-Z])|[-+]\d\d?:\d\d|[-+](?:0\d|1[0-4])(?:00|30|45)(?!\d))?"
)
_AUDIOMOTH = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \(UTC([-+]\d\d?(?::\d\d)?)?\)"
)


@dataclass(frozen=True)
class Metadata:
    start: datetime | None = None  # naive where no zone is stated
    place: Place | None = None

    def start_in(self, zone: tzinfo | None) -> datetime | None:
        """The start as an instant. `zone` serves only where the file states none."""
        if self.start is None or self.start.tzinfo:
            return self.start
        return self.start.replace(tzinfo=zone) if zone else None


def _zone(offset: str) -> tzinfo:
    """From `Z`, `+1`, `-5:30` or `+0100`."""
    digits = offset.strip("Z+-")
    if digits.isdigit():
        digits = f"{digits[:2]}:{digits[2:]}"
    hours, _, minutes = digits.partition(":")
    shift = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    if not shift:
        return UTC
    return timezone(-shift if offset.startswith("-") else shift)


def _stamp(text: str) -> datetime | None:
    """The first plausible date and time in a text."""
    for match in _STAMP.finditer(text):
        with suppress(ValueError):
            year, month, day, hour, minute, second = map(int, match.groups()[:6])
            zone = _zone(match["zone"]) if match["zone"] else None
            if year in YEARS:
                whole = datetime(year, month, day, hour, minute, second, tzinfo=zone)
                return whole + timedelta(seconds=float(match[7] or 0))
    return None


def _place(text: str) -> Place | None:
    """From `48.1 -3.2`, or `WGS84, 48.1, N, 3.2, W`."""
    found = re.findall(r"(?<![\w.])([-+]?\d{1,3}(?:\.\d+)?)[ ,]*([NSEW]\b)?", text)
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


def _audiomoth_time(comment: str) -> str:
    """The time in an AudioMoth's comment, in a form that `_stamp` reads, or nothing."""
    match = _AUDIOMOTH.search(comment)
    if not match:
        return ""
    time, day, month, year, offset = match.groups(default="+0")
    if ":" not in offset:
        offset += ":00"
    return f"{year}-{month}-{day} {time}{offset}"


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
    most_trusted_first = (
        guano.get("Timestamp", ""),
        wamd.get(WAMD_TIME, ""),
        _audiomoth_time(tags.get("comment", "")),
        f"{tags.get('date', '')} {tags.get('creation_time', '')}",  # Broadcast WAV
        name,
    )
    return Metadata(
        start=_best_start([start for start in map(_stamp, most_trusted_first) if start]),
        place=_place(guano.get("Loc Position", "")) or _place(wamd.get(WAMD_PLACE, "")),
    )
