"""Times of day as people type them, such as `22:00`, `7.30`, `6h` or `10 pm`."""

import re
from datetime import time
from typing import Annotated

from pydantic import BeforeValidator

from monitor.common.text import tidy

_TIME = re.compile(r"(\d\d?)(?:[:.h]?([0-5]\d)(?::00)?| ?h)? ?(?:([ap])\.?m\.?)?")
_BETWEEN = re.compile(r" ?(?:[-,\u2013\u2014]|to|until) ?")


def _time_of_day(given: object) -> str:
    """As `HH:MM`."""
    unclear = ValueError(f"{given!r} is not a time of day; write it like 20:00")
    match = _TIME.fullmatch(tidy(str(given)).lower())
    if not match:
        raise unclear
    hour = int(match[1])
    minute = int(match[2] or 0)
    if half := match[3]:
        if not 1 <= hour <= 12:
            raise unclear
        hour = hour % 12 + (12 if half == "p" else 0)
    if (hour, minute) > (24, 0):
        raise unclear
    return f"{hour % 24:02d}:{minute:02d}"


def _times_of_day(given: object) -> str:
    """As `HH:MM-HH:MM`."""
    ends = given if isinstance(given, list) else [given]
    ends = [end for each in ends for end in _BETWEEN.split(tidy(str(each)).lower())]
    if len(ends) != 2:
        raise ValueError("write when they begin and end, like 22:00-07:00")
    begin, end = map(_time_of_day, ends)
    if begin == end:
        raise ValueError("they begin and end at the same time; write them like 22:00-07:00")
    return f"{begin}-{end}"


TimeOfDay = Annotated[str, BeforeValidator(_time_of_day)]
TimesOfDay = Annotated[str, BeforeValidator(_times_of_day)]


def is_between(times: TimesOfDay, now: time) -> bool:
    """The end is left out, and may be on the next day."""
    begin, end = map(time.fromisoformat, times.split("-"))
    if begin < end:
        return begin <= now < end
    return now >= begin or now < end
