"""What the flags of `records` choose: the model, the stations, the sites, their places and the times."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path, PurePath

from monitor.common.config import suggestion
from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.common.text import first_few
from monitor.settings import Settings
from monitor.store import analyses, stations
from monitor.store.analyses import Analysis
from monitor.store.database import Db
from monitor.store.query import DetectionQuery, Period
from monitor.store.site_map import Site, SiteMap
from monitor.store.stations import StationRow

log = logging.getLogger(__name__)

YEARS = range(1000, 9000)


def _time_s(text: str, zone: tzinfo, *, is_end: bool) -> float:
    """A date alone means the day's beginning, or with `is_end` its end."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            f"write {text!r} as a date such as 2027-05-01, or 2027-05-01T04:30"
        ) from None
    if moment.year not in YEARS:  # before or after every record, and too far to reckon with
        return math.inf if moment.year > YEARS[0] else -math.inf
    is_date_alone = len(text) <= len("2027-05-01")
    if is_end and is_date_alone:
        moment += timedelta(days=1)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def period_of(since: str | None, until: str | None, zone: tzinfo) -> Period:
    since_s = _time_s(since, zone, is_end=False) if since else -math.inf
    until_s = _time_s(until, zone, is_end=True) if until else math.inf
    if since and until and since_s >= until_s:
        raise UsageError(f"--since {since} is not before --until {until}")
    return Period(since_s, until_s)


def _analysis_by(db: Db, model: str | None) -> Analysis | None:
    """That of a model's name or path, or with none the latest. A station's store has none."""
    every = analyses.every(db)
    if model is None:
        if others := [each.model for each in every[1:]]:
            log.info("the survey also has results of %s; choose with --model", first_few(others))
        return next(iter(every), None)
    by_name = {each.model: each for each in every}
    if found := by_name.get(model) or by_name.get(PurePath(model).name):
        return found
    held = f"; it has {first_few([each.model for each in every])}" if every else ""
    raise UsageError(f"the store has no survey by the model {model!r}{held}")


def chosen_stations(
    db: Db, name: str | None, model: str | None, *, replay: bool
) -> tuple[list[StationRow], Analysis | None]:
    """The station of that name, or else all of one survey model's, or else all."""
    every = stations.every(db, replay=replay)
    if name is not None:
        chosen = [station for station in every if station.name == name]
        if not chosen:
            hint = suggestion(name, [station.name for station in every], 0)
            raise UsageError(f"the store has no station {name!r}{hint}")
        analysis = None if replay else analyses.of_station(db, name)
        if model and analysis != _analysis_by(db, model):
            raise UsageError(
                f"{name} is not a part of the survey by {model}; choose it with --site"
            )
        return chosen, analysis
    analysis = None if replay else _analysis_by(db, model)
    if analysis is None:
        return every, None
    surveyed = {name for each in analyses.every(db) for name in each.stations}
    if live := [station.name for station in every if station.name not in surveyed]:
        log.warning(
            "left out, as no part of the survey: %s; choose with --station", first_few(live)
        )
    return [station for station in every if station.name in analysis.stations], analysis


def chosen_sites(site_map: SiteMap, names: Sequence[str]) -> list[Site]:
    """Those of these names, or with none, all."""
    every = site_map.by_name
    for name in names:
        if name not in every:
            raise UsageError(f"the store has no site {name!r}{suggestion(name, list(every), 0)}")
    return [site for name, site in every.items() if name in names or not names]


def narrowed(
    query: DetectionQuery,
    site_map: SiteMap,
    sites: list[Site],
    since: str | None,
    until: str | None,
) -> DetectionQuery:
    """To these sites, and to times that are read in each one's own zone."""
    periods = {site.name: period_of(since, until, site.zone) for site in sites}
    of_any = set(periods.values()) or {period_of(since, until, UTC)}
    query = replace(
        query,
        since_s=min(period.since_s for period in of_any),
        until_s=max(period.until_s for period in of_any),
    )
    if len(of_any) == 1 and len(sites) == len(site_map.by_name):
        return query
    there = [station for station in query.stations if site_map.sites_of(station.name) & set(sites)]
    return replace(query, stations=there, sites=periods)


def given_places(
    sites: list[Site], site_table: Path | None, settings: Settings, *, is_typed: bool
) -> dict[str, Place]:
    """By site. A place that `is_typed` as flags is one site's; that of the settings, the station's."""
    places = {}
    if site_table:
        from monitor.replay.site_table import read_site_table, spelling

        listed = {spelling(each.name): each.place for each in read_site_table(site_table)}
        places = {site.name: place for site in sites if (place := listed.get(spelling(site.name)))}
    if not settings.place:
        return places
    if is_typed and len(sites) > 1:
        raise UsageError(
            f"--latitude and --longitude are one place, but there are {len(sites)} sites; "
            "choose one with --site, or give a site table as --sites"
        )
    for site in sites:
        if is_typed:
            places[site.name] = settings.place
        elif site.name == settings.station and not site.place:
            places.setdefault(site.name, settings.place)
    return places
