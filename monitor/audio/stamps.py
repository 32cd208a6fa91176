"""Dates and times as recorders write them, in names and in notes. The year always comes first."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo

from monitor.common.zones import read_offset

YEARS = range(1971, 2200)  # a recorder whose clock was never set says 1970
YEARS_OF_A_BARE_DATE = range(1990, 2100)  # with no time after it, it may be a serial number
_DATE = r"(?<!\d)(?P<year>\d{4})(?P<dash>[-_.:/ ]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
_BETWEEN = r"(?P<between>[-_$@,.~ (]{0,3}(?:[Tt]|at)?[-_ ]?|_[01]_|-birdnet-(?:RTSP_\d+-)?)"
_CLOCK = (
    r"(?P<hour>\d\d)(?P<colon>[-_.:hH\uf03a\ua789]?)"  # file systems put others in a colon's place
    r"(?P<minute>\d\d)"
)
_SECOND = (
    r"(?:(?P=colon)|(?<=[hH]\d\d)[mM])(?P<second>\d\d)"
    r"(?:\.(?P<fraction>\d+)(?!\w*\.)|(?P<undotted>\d{3}|\d{6}))?(?!\d)s?"
)
# Each is a look-ahead, so that digits which are no date do not hide a date that overlaps them.
_WITH_SECONDS = re.compile(rf"(?={_DATE}{_BETWEEN}{_CLOCK}{_SECOND}(?P<rest>.{{0,24}}))")
_WITHOUT_SECONDS = re.compile(rf"(?={_DATE}{_BETWEEN}{_CLOCK}(?![-.:]?\d)(?P<rest>.{{0,24}}))")
_BARE_DATE = re.compile(rf"(?=(?<![a-zA-Z]){_DATE}(?!\d))")
_ZONE = re.compile(
    r"(?P<lead>[_ (\[]{0,2}|-(?=UTC|GMT))"
    r"(?P<zone>Z(?![a-zA-Z\d])|(?P<name>UTC|GMT)? ?(?P<sign>[-+\u2212])(?P<hours>\d\d?)"
    r"(?P<minutes>[:h]\d\d|[_-]?(?:00|30|45)|\.(?:5|30|45|75))?(?![\d:]|\.\d)"
    r"|(?:UTC|GMT)(?![a-zA-Z\d]| ?[-+\u2212]\d))",
    re.IGNORECASE,
)
_PART_NUMBER = re.compile(r"-(?:\d{1,3}|00\d\d|\d\d?[-_]\d\d)")
_SPACE_FOR_ZERO = re.compile(r"(?<=\d{6}) (?=\d[T_]\d{6})")  # in the day, from some BAR-LTs


def _is_iso(stamp: re.Match[str]) -> bool:
    return stamp["between"] == "T" or stamp["colon"] == ":"


def _zone(stamp: re.Match[str]) -> tzinfo | None:
    """The offset that follows a time. In `060000-01` there is none, but in `T060000-01` there is."""
    match = _ZONE.match(stamp["rest"])
    if not match:
        return None
    if _PART_NUMBER.fullmatch(match[0]) and not (_is_iso(stamp) and len(match["hours"]) == 2):
        return None
    if "." in match["zone"] and not match["name"]:  # a latitude
        return None
    offset = read_offset(re.sub(r"(?<=\d)-", ":", match["zone"]))
    return None if offset is None else timezone(offset)


def _stamps(text: str) -> Iterator[re.Match[str]]:
    yield from _WITH_SECONDS.finditer(text)
    for stamp in _WITHOUT_SECONDS.finditer(text):
        # Four digits after a date are as often a file's number as a time.
        if stamp["between"].endswith("T") or stamp["colon"] not in ("", "_"):
            yield stamp


def find_start(text: str) -> datetime | None:
    """The first plausible date and time in a text. It is naive where no zone follows it."""
    for stamp in _stamps(_SPACE_FOR_ZERO.sub("0", text)):
        parts = stamp.groupdict("0")
        fraction = stamp.groupdict().get("fraction") or parts.get("undotted", "0")
        seconds = timedelta(seconds=float(f"0.{fraction}"))
        fields = ("year", "month", "day", "hour", "minute", "second")
        year, month, day, hour, minute, second = (int(parts.get(name, 0)) for name in fields)
        if year in YEARS:
            with suppress(ValueError):
                whole = datetime(year, month, day, hour, minute, second, tzinfo=_zone(stamp))
                return whole + seconds
    return None


def find_day(text: str) -> date | None:
    """The first plausible date in a text that gives no time."""
    for match in _BARE_DATE.finditer(text):
        if int(match["year"]) in YEARS_OF_A_BARE_DATE:
            with suppress(ValueError):
                return date(int(match["year"]), int(match["month"]), int(match["day"]))
    return None
