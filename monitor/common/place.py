"""Place and time as models read them."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from monitor.audio.samples import Floats

NIGHT_BELOW_DEGREES, DAY_ABOVE_DEGREES = -9, 4
HIGHEST_M = 5000
CONTEXT_SIZE = 7


class Place(NamedTuple):
    latitude: float
    longitude: float
    elevation_m: float | None = None


def part_of_day(place: Place, when: datetime) -> int:
    """0 to 5: night before dawn, dawn, forenoon, afternoon, dusk, night after dusk."""
    from astral import Observer, sun

    observer = Observer(place.latitude, place.longitude)
    height = sun.elevation(observer, when)
    part = (height >= NIGHT_BELOW_DEGREES) + (height >= DAY_ABOVE_DEGREES)
    return part if sun.azimuth(observer, when) < 180 else 5 - part


def context(place: Place | None, when: datetime | None) -> Floats:
    """(7,): a flag with latitude and longitude, one with elevation, one with the part of the day."""
    values = np.zeros(CONTEXT_SIZE, np.float32)
    if place:
        values[:3] = 1, (place.latitude + 90) / 180, (place.longitude + 180) / 360
        if place.elevation_m is not None:
            values[3:5] = 1, min(max(place.elevation_m / HIGHEST_M, 0), 1)
        if when:
            values[5:] = 1, part_of_day(place, when) / 5
    return values


def week_of_48(when: datetime) -> int:
    """Four weeks a month, with days 29 to 31 in the fourth."""
    return (when.month - 1) * 4 + min((when.day - 1) // 7, 3) + 1
