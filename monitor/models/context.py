"""Place and time of day, as the second input of a network that reads them."""

from datetime import datetime

import numpy as np

from monitor.audio.samples import Floats
from monitor.common.place import Place

NIGHT_BELOW_DEGREES = -9
DAY_ABOVE_DEGREES = 4
HIGHEST_M = 5000
CONTEXT_SIZE = 7
LAST_PART = 5


def part_of_day(place: Place, when: datetime) -> int:
    """0 to 5: night before dawn, dawn, forenoon, afternoon, dusk, night after dusk."""
    from astral import Observer, sun

    observer = Observer(place.latitude, place.longitude)
    elevation = sun.elevation(observer, when)
    if elevation < NIGHT_BELOW_DEGREES:
        part = 0
    elif elevation < DAY_ABOVE_DEGREES:
        part = 1
    else:
        part = 2
    is_morning = sun.azimuth(observer, when) < 180
    return part if is_morning else LAST_PART - part


def context(place: Place | None, when: datetime | None) -> Floats:
    """(7,): a flag with latitude and longitude, one with elevation, one with the part of the day."""
    values = np.zeros(CONTEXT_SIZE, np.float32)
    if place:
        values[:3] = 1, (place.latitude + 90) / 180, (place.longitude + 180) / 360
        if place.elevation_m is not None:
            values[3:5] = 1, min(max(place.elevation_m / HIGHEST_M, 0), 1)
        if when:
            values[5:] = 1, part_of_day(place, when) / LAST_PART
    return values
