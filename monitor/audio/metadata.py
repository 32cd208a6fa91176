"""When and where a file was recorded, from its recorder's notes or else from its name."""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from monitor.common.place import Place

YEARS = range(1971, 2200)  # a recorder whose clock was never set says 1970
WAMD_TIME, WAMD_PLACE = 5, 6
_STAMP = re.compile(
    r"(?<!\d)(\d{4})[-_.:]?(\d\d)[-_.:]?(\d\d)(?:[-_T$ ]|_[01]_|-birdnet-(?:RTSP_\d+-)?)?"
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?!\d)(\.\d+(?!\w*\.))?"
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
    hours, _, minutes = (f"{digits[:2]}:{digits[2:]}" if digits.isdigit() else digits).partition(
        ":"
    )
    shift = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    return timezone(-shift if offset.startswith("-") else shift) if shift else UTC


def _stamp(text: str) -> datetime | None:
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
    if len(degrees) < 2 or not any(degrees) or abs(degrees[0]) > 90 or abs(degrees[1]) > 180:
        return None
    return Place(degrees[0], degrees[1])


def _wamd(chunk: bytes) -> Iterator[tuple[int, str]]:
    position = 0
    while position + 6 <= len(chunk):
        key, size = struct.unpack_from("<HI", chunk, position)
        yield key, chunk[position + 6 : position + 6 + size].decode(errors="replace")
        position += 6 + size


def read_metadata(name: str, tags: Mapping[str, str], notes: Mapping[bytes, bytes]) -> Metadata:
    """`name` has no suffix; `tags` are the container's; `notes` are a WAV's extra chunks."""
    lines = notes.get(b"guan", b"").decode(errors="replace").splitlines()
    guano = {key.strip(): value for key, _, value in (line.partition(":") for line in lines)}
    wamd = dict(_wamd(notes.get(b"wamd", b"")))
    moth = _AUDIOMOTH.search(tags.get("comment", ""))
    stated = [guano.get("Timestamp", ""), wamd.get(WAMD_TIME, "")]
    if moth:
        offset = moth[5] or "+0"
        stated.append(
            f"{moth[4]}-{moth[3]}-{moth[2]} {moth[1]}{offset}{'' if ':' in offset else ':00'}"
        )
    stated.append(f"{tags.get('date', '')} {tags.get('creation_time', '')}")  # BWF
    starts = [start for start in map(_stamp, [*stated, name]) if start]
    # A later source may add the zone, provided that it agrees on the time.
    agreeing = (
        s for s in starts if s.tzinfo and s.replace(tzinfo=None) == starts[0].replace(tzinfo=None)
    )
    return Metadata(
        start=next(agreeing, starts[0] if starts else None),
        place=_place(guano.get("Loc Position", "")) or _place(wamd.get(WAMD_PLACE, "")),
    )
