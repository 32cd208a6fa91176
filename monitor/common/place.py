"""A place on Earth, and the week of the year as range models count it."""

import re
from datetime import date
from typing import NamedTuple, Self

# Frontier Labs' recorders write `[-27.3866 152.8761]` or `_-27.38660+152.87610`.
PLACE_IN_NAME = re.compile(
    r"(?<=\[)[-+]?\d\d?\.\d{4,}[NS]?[ ,]+[-+]?\d{1,3}\.\d{4,}[EW]?(?=\])"
    r"|(?<=[_ \[])[-+]\d\d?\.\d{3,}[-+]\d{1,3}\.\d{3,}"
)


class Place(NamedTuple):
    latitude: float
    longitude: float
    elevation_m: float | None = None

    @classmethod
    def given(
        cls, latitude: float | None, longitude: float | None, elevation_m: float | None = None
    ) -> Self | None:
        """None without coordinates. Half of them are an error."""
        if latitude is None and longitude is None:
            return None
        if latitude is None or longitude is None:
            raise ValueError("give both latitude and longitude, or neither")
        return cls(latitude, longitude, elevation_m)


class SitePlace(Place):
    """A site's own, which goes before the station's and before any that a recording states."""

    __slots__ = ()


def week_of_48(when: date) -> int:
    """Four weeks a month, with days 29 to 31 in the fourth."""
    week_of_month = min((when.day - 1) // 7 + 1, 4)
    return (when.month - 1) * 4 + week_of_month
