"""A place on Earth, and the week of the year as range models count it."""

from datetime import date
from typing import NamedTuple


class Place(NamedTuple):
    latitude: float
    longitude: float
    elevation_m: float | None = None


def week_of_48(when: date) -> int:
    """Four weeks a month, with days 29 to 31 in the fourth."""
    week_of_month = min((when.day - 1) // 7 + 1, 4)
    return (when.month - 1) * 4 + week_of_month
