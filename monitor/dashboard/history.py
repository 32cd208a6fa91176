"""The answers about a day, a season and a species. Days and hours are the station's own."""

from datetime import date, datetime

from monitor.dashboard.views import View, end_s, start_s
from monitor.messages import utc_text
from monitor.store import counts, effort, imported
from monitor.store.database import Row
from monitor.store.detections import Detections

HOUR_S = 3600
BEST_CLIPS = 6


def _last_day(view: View, species_id: int | None = None) -> date:
    """The last with data, or today. One in the future, from a wrong clock, is the last resort."""
    today = datetime.now(view.station.zone).date()
    for until in (today, date.max):
        if day := counts.last_day_with_data(view.db, view.station, species_id, until):
            return date.fromisoformat(day)
    return today


def _unknown_effort(view: View) -> imported.UnknownEffort:
    """Where it applies, `listened_s` is None."""
    return imported.UnknownEffort(view.db, view.station, view.query.source)


def _sources(view: View) -> list[str]:
    """None to choose from in a survey, where each site has one."""
    if view.analysis:
        return []
    return sorted(
        {*counts.sources(view.db, view.station), *imported.sources(view.db, view.station)}
    )


def choices(view: View) -> Row:
    """What the filters offer, whichever of them are in force."""
    return {
        "known": counts.species_ever(view.db, *view.stations),
        "sources": _sources(view),
    }


def _hours_of(view: View, day: date, efforts: list[Row]) -> list[Row]:
    """A day's hours, with no detections yet. It has 23 or 25 when the clocks change."""
    station = view.station
    hours: list[Row] = [
        {
            "start": utc_text(hour_s),
            "label": f"{datetime.fromtimestamp(hour_s, station.zone):%H}",
            "listened_s": 0.0,
            "detections": 0,
        }
        for hour_s in range(int(start_s(station, day)), int(end_s(station, day)), HOUR_S)
    ]
    for row in efforts:
        if view.query.source in (None, row["source"]):  # the station listened if any source did
            hour = hours[row["hour"]]
            hour["listened_s"] = max(hour["listened_s"], round(row["listened_s"], 1))
    unknown = _unknown_effort(view)
    for number, hour in enumerate(hours):
        hour_s = start_s(station, day) + number * HOUR_S
        hour["listened_s"] = unknown.between(hour_s, hour_s + HOUR_S, hour["listened_s"])
    return hours


def day(view: View) -> Row:
    """Species by hour."""
    station = view.station
    last_day = _last_day(view)
    shown = view.query.day or last_day
    span_s = start_s(station, shown), end_s(station, shown)
    efforts = effort.by_elapsed_hour(view.db, station, *span_s)
    hours = _hours_of(view, shown, efforts)
    heard: dict[int, Row] = {}
    for row in Detections(view.db, view.of_station(station)).by_elapsed_hour(*span_s):
        species_id = row["species"]
        if species_id not in heard:
            heard[species_id] = {
                "scientific_name": row["scientific_name"],
                "common_name": row["common_name"],
                "detections": 0,
                "best": 0,
                "by_hour": [0] * len(hours),
                "is_new": not counts.was_heard_before(view.db, station, species_id, shown),
            }
        bird = heard[species_id]
        bird["detections"] += row["count"]
        bird["best"] = max(bird["best"], row["best"])
        bird["by_hour"][row["hour"]] = row["count"]
        hours[row["hour"]]["detections"] += row["count"]
    return {
        "day": str(shown),
        "last_day": str(last_day),
        "hours": hours,
        "species": sorted(heard.values(), key=lambda bird: -bird["detections"]),
        "sources": sorted({row["source"] for row in efforts}),
        **view.sun(station, shown),
    }


def _days(view: View, year: int) -> list[Row]:
    """Every day of the year, with its effort and its counts."""
    listened_s = effort.by_day(view.db, view.station, year)
    counted = {
        row["day"]: row for row in counts.by_day(view.db, view.station, year, view.species_id)
    }
    unknown = _unknown_effort(view)
    days = []
    for ordinal in range(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + 1):
        each = date.fromordinal(ordinal)
        name = each.isoformat()
        effort_s = unknown.on(each, listened_s.get(name, 0))
        empty = {"day": name, "listened_s": effort_s, "detections": 0, "species": 0}
        days.append(empty | counted.get(name, {}))
    return days


def season(view: View) -> Row:
    last_day = _last_day(view)
    year = view.query.year or last_day.year
    counts.narrow(view.db, view.of_station(view.station))
    return {
        "year": year,
        "last_day": str(last_day),
        "days": _days(view, year),
        "species": counts.species_of_year(view.db, view.station, year, view.species_id),
    }


def species(view: View) -> Row:
    """All that the station has heard, and the history of one if it is named."""
    db, station, species_id = view.db, view.station, view.species_id
    year = view.query.year or _last_day(view, species_id).year
    counts.narrow(db, view.of_station(station))
    known = counts.species_ever(db, station)
    if species_id is None:
        return {"known": known}
    detections = counts.by_hour_of_day(db, station, species_id)
    listened_s = effort.by_hour_of_day(db, station)
    is_unknown = bool(_unknown_effort(view))
    hours = [
        {
            "hour": hour,
            "detections": detections.get(hour, 0),
            "listened_s": None if is_unknown else listened_s.get(hour, 0),
        }
        for hour in range(24)
    ]
    return {
        "known": known,
        "year": year,
        "days": _days(view, year),
        "first": counts.first_day(db, station, species_id),
        "last": counts.last_day(db, station, species_id),
        "hours": hours,
        "clips": Detections(db, view.of_station(station)).best_clips(BEST_CLIPS),
    }
