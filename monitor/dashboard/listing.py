"""The list of detections, newest first. Its pages, totals and download all read one selection."""

import heapq
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from functools import cache
from itertools import batched, islice

from monitor.dashboard.views import Query, View
from monitor.messages import unix_time
from monitor.store.database import Row
from monitor.store.detection_list import DetectionList, position
from monitor.store.stations import StationRow

AT_ONCE = 2000  # rows of a download that are read at once
FEWEST_AT_ONCE = 100  # of each station
HALF_DAY_MIN = 720

TimeTest = Callable[[float], bool]


def _clock_test(query: Query, station: StationRow) -> TimeTest:
    """From `time_from` up to `time_to`, through midnight if that comes first."""
    begin = query.time_from or "00:00"
    end = query.time_to or "24:00"

    @cache
    def is_within(minute: int) -> bool:
        clock = f"{datetime.fromtimestamp(minute * 60, station.zone):%H:%M}"
        return begin <= clock < end if begin <= end else not end <= clock < begin

    return lambda time_s: is_within(int(time_s // 60))


def _sunrise_test(view: View, station: StationRow) -> TimeTest:
    """Within the minutes from a sunrise. That may be the sunrise of the day before or after."""
    query = view.query
    begin_s = 60 * (-HALF_DAY_MIN if query.sunrise_from is None else query.sunrise_from)
    end_s = 60 * (HALF_DAY_MIN if query.sunrise_to is None else query.sunrise_to)

    @cache
    def sunrises_s(day: date) -> list[float]:
        days = (day + timedelta(days=step) for step in (-1, 0, 1))
        sunrises = (view.sun(station, each).get("sunrise") for each in days)
        return [unix_time(sunrise) for sunrise in sunrises if sunrise]

    def is_within(time_s: float) -> bool:
        day = datetime.fromtimestamp(time_s, station.zone).date()
        return any(begin_s <= time_s - sunrise_s < end_s for sunrise_s in sunrises_s(day))

    return is_within


def _time_test(view: View, station: StationRow) -> TimeTest | None:
    query = view.query
    tests = []
    if query.time_from or query.time_to:
        tests.append(_clock_test(query, station))
    if query.sunrise_from is not None or query.sunrise_to is not None:
        tests.append(_sunrise_test(view, station))
    return (lambda time_s: all(test(time_s) for test in tests)) if tests else None


def _lists(view: View) -> list[DetectionList]:
    """One for each station, since each has its own days, clock and sunrise."""
    return [
        DetectionList(view.db, view.between_dates(station), _time_test(view, station))
        for station in view.stations
    ]


def _rows(listed: DetectionList, before: str | None, at_once: int) -> Iterator[Row]:
    while page := listed.older(before, at_once):
        yield from page
        before = page[-1]["cursor"]


def _merged(lists: list[DetectionList], before: str | None, at_once: int) -> Iterator[Row]:
    rows = [_rows(listed, before, at_once) for listed in lists]
    return heapq.merge(*rows, key=lambda row: position(row["cursor"]), reverse=True)


def _totals(lists: list[DetectionList], before: str | None, limit: int) -> Row:
    """`newer_before` is the `before` of the newer page, or None if that is the first."""
    counted = [listed.totals(before) for listed in lists]
    totals = {key: sum(each[key] for each in counted) for key in ("total", "left_out", "newer")}
    cursors = [cursor for each in lists for cursor in each.newer_cursors(before, limit + 1)]
    cursors.sort(key=position)
    return totals | {"newer_before": cursors[limit] if len(cursors) > limit else None}


def page(view: View) -> Row:
    query = view.query
    lists = _lists(view)
    rows = list(islice(_merged(lists, query.before, query.limit), query.limit))
    return {"detections": rows} | (
        _totals(lists, query.before, query.limit) if query.totals else {}
    )


def every_page(view: View) -> Iterator[list[Row]]:
    lists = _lists(view)
    at_once = max(AT_ONCE // len(lists), FEWEST_AT_ONCE)
    return map(list, batched(_merged(lists, view.query.before, at_once), AT_ONCE))
