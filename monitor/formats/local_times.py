"""Turning a log of local times into instants, across the changes of daylight saving."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

DISORDER_S = 60  # by which the rows of one source may be out of order
NEAR_S = 600


@dataclass
class _RepeatedHour:
    """What one source has logged so far in the hour that comes twice."""

    latest_s: float = 0.0
    seen: set[Hashable] = field(default_factory=set)
    is_second_pass: bool = False

    def add(self, time_s: float, subject: Hashable) -> None:
        if time_s < self.latest_s - DISORDER_S or (time_s, subject) in self.seen:
            self.is_second_pass = True
        self.latest_s = max(self.latest_s, time_s)
        self.seen.add((time_s, subject))


def _stated_choice(instant: str | None, choices: tuple[datetime, datetime]) -> datetime | None:
    """The one that an instant with an offset from UTC is close to."""
    with suppress(ValueError):
        stated = datetime.fromisoformat(instant or "")
        for choice in choices if stated.tzinfo else ():
            if abs(choice.timestamp() - stated.timestamp()) < NEAR_S:
                return choice
    return None


class LocalTimes:
    """Give it the rows in the order in which they were written.

    When the clocks go back, that order tells the two passes of an hour apart: the second begins
    where a source's time steps back, or where it repeats a row.
    """

    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone
        self._repeated: dict[Hashable, _RepeatedHour] = {}
        self._steady_midnight_s = lru_cache(maxsize=4096)(self._find_steady_midnight_s)
        self.skipped_by_clocks = 0  # times in the hour that the zone leaves out

    def _find_steady_midnight_s(self, day: str) -> float | None:
        """None if the clocks change on that day."""
        midnight = datetime.combine(date.fromisoformat(day), time(), self._zone)
        # A change may come at midnight itself.
        around = (midnight - timedelta(hours=3), midnight + timedelta(hours=27))
        is_steady = around[0].utcoffset() == around[1].utcoffset()
        return midnight.timestamp() if is_steady else None

    def unix_time(
        self, day: str, clock: str, source: str, subject: Hashable, instant: str | None = None
    ) -> float:
        """`subject` is what the row tells of. A date or time that is none raises ValueError."""
        day = day.strip()[:10]
        at = time.fromisoformat(clock.strip().zfill(8) if clock.count(":") == 2 else clock)
        if (midnight_s := self._steady_midnight_s(day)) is not None:
            return midnight_s + at.hour * 3600 + at.minute * 60 + at.second
        first = datetime.combine(date.fromisoformat(day), at.replace(microsecond=0), self._zone)
        second = first.replace(fold=1)
        if second.timestamp() < first.timestamp():
            self.skipped_by_clocks += 1
        if second.timestamp() <= first.timestamp():
            return first.timestamp()
        if stated := _stated_choice(instant, (first, second)):
            return stated.timestamp()
        hour = self._repeated.setdefault((day, source), _RepeatedHour())
        hour.add(first.timestamp(), subject)
        return (second if hour.is_second_pass else first).timestamp()
