"""Time zones as people write them: a name such as Europe/Paris, or an offset such as UTC+5:30."""

import io
import re
import struct
from datetime import timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from monitor.common.config import suggestion

WESTMOST = timedelta(hours=-12)
EASTMOST = timedelta(hours=14)
HOUR = timedelta(hours=1)
# After a point or a comma, people write either a share of an hour or minutes.
MINUTES_AFTER_POINT = {"0": 0, "00": 0, "25": 15, "5": 30, "50": 30, "30": 30, "75": 45, "45": 45}
_SIGNS = str.maketrans("\u2212\u2013\u00b1", "--+")
_OFFSET = re.compile(
    r"(?:UTC?|GMT)?(?P<sign>[-+])(?P<hours>\d\d?)"
    r"(?:[:_H]?(?P<minutes>[0-5]\d)|[.,](?P<fraction>\d\d?)|H)?"
)


def read_offset(text: str) -> timedelta | None:
    """East of Greenwich, from `Z`, `UTC`, `+1`, `GMT-3:30`, `+0545` or `UTC+9.5`.

    None for any other text, and for an offset that no place has.
    """
    text = "".join(text.translate(_SIGNS).upper().split()).strip("()")
    if text in ("Z", "UTC", "GMT"):
        return timedelta()
    match = _OFFSET.fullmatch(text)
    if not match:
        return None
    minutes = int(match["minutes"] or 0)
    if match["fraction"]:
        if match["fraction"] not in MINUTES_AFTER_POINT:
            return None
        minutes = MINUTES_AFTER_POINT[match["fraction"]]
    offset = timedelta(hours=int(match["hours"]), minutes=minutes)
    if match["sign"] == "-":
        offset = -offset
    return offset if WESTMOST <= offset <= EASTMOST else None


class _OffsetZone(ZoneInfo):
    """A fixed offset for which the zone database has no name. Its key is like `+05:30`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return find_zone, (self.key,)


@cache
def _zone_at(offset: timedelta) -> ZoneInfo:
    if not offset:
        return ZoneInfo("UTC")
    if not offset % HOUR:
        return ZoneInfo(f"Etc/GMT{-offset // HOUR:+d}")  # these names count westwards
    hours, minutes = divmod(abs(offset).seconds // 60, 60)
    sign = "-" if offset < timedelta() else "+"
    key = f"{sign}{hours:02}:{minutes:02}"
    # The least zone file of RFC 8536: no transitions, one kind of local time, and its name.
    header = struct.pack(">4s16x6l", b"TZif", 0, 0, 0, 0, 1, len(key) + 1)
    local_time = struct.pack(">lBB", round(offset.total_seconds()), 0, 0)
    return _OffsetZone.from_file(io.BytesIO(header + local_time + key.encode() + b"\0"), key)


def find_zone(text: str) -> ZoneInfo:
    """Use it in place of `ZoneInfo(text)`. The zone's `key` finds it again, here or in a browser."""
    offset = read_offset(text)
    if offset is not None:
        return _zone_at(offset)
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        names = available_timezones()
    for name in names:
        if name.casefold() == "_".join(text.casefold().split()):
            return ZoneInfo(name)
    is_offset = any(letter.isdigit() for letter in text)
    hint = "" if is_offset else suggestion(text, names, 0.5)
    advice = (
        "; give a name such as Europe/Paris, or an offset from UTC-12 to UTC+14 such as UTC+5:30"
    )
    raise ValueError(f"unknown zone {text!r}{hint or advice}")
