"""Sunrise and sunset, as a station may publish them."""

from datetime import date, tzinfo
from functools import lru_cache

from astral import Observer, sun

from monitor.common.place import Place
from monitor.messages import utc_text

ROUNDING_S = 900  # exact times would give the place away


@lru_cache(maxsize=8)
def sun_times(place: Place | None, day: date, zone: tzinfo) -> dict[str, str]:
    """`sunrise` and `sunset` in UTC, to the quarter hour, where there is a place."""
    if place is None:
        return {}
    observer = Observer(place.latitude, place.longitude)
    times = {}
    for name, event in (("sunrise", sun.sunrise), ("sunset", sun.sunset)):
        try:
            moment = event(observer, day, tzinfo=zone)
        except ValueError:  # a polar day or night
            continue
        times[name] = utc_text(round(moment.timestamp() / ROUNDING_S) * ROUNDING_S)
    return times
