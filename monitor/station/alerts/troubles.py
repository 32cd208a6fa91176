"""Troubles that last: each is told once, and so is its end, even across a restart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from monitor.common.logs import one_line, redacted
from monitor.common.zones import find_zone
from monitor.messages import Health, SourceHealth
from monitor.station.alerts.alert import Alert, local_time
from monitor.station.clock import Clock
from monitor.station.tracking import SIGNAL_FAULTS, TOO_SLOW

LEAST_FREE_MB = 200
SETTLING_SHARE = 0.1  # of the time that a trouble must last: a shorter break does not end it


class Trouble(NamedTuple):
    state: str  # such as `behind`, which completes "the station is"
    cause: str
    source: str = ""
    lasted_s: float = 0  # when it is first seen


class Condition(NamedTuple):
    """A station's troubles at one moment."""

    zone: tzinfo
    troubles: Sequence[Trouble]


def _deafness(source: SourceHealth) -> str | None:
    if source.state == "listening":
        fault = SIGNAL_FAULTS.get(source.signal or "ok")
        return fault and f"it {fault}"
    if source.state == "finished":
        return source.problem
    return source.problem or "it has sent no audio yet"


def troubles_in(health: Health) -> list[Trouble]:
    """From the message alone, so that a fleet's dashboard finds the same as the station."""
    found = []
    for source in health.sources:
        if cause := _deafness(source):
            found.append(Trouble("deaf", cause, source.name))
        if f"{source.name}: {TOO_SLOW}" in health.problems:
            found.append(Trouble("behind", TOO_SLOW, source.name))
    of_disk = [problem for problem in health.problems if problem.startswith("the disk is")]
    if of_disk or health.disk_free_mb < LEAST_FREE_MB:
        cause = "; ".join([f"{health.disk_free_mb} MB are free", *of_disk])
        found.append(Trouble("short of disk", cause))
    return found


def own_condition(health: Health) -> dict[str, Condition]:
    return {health.station: Condition(find_zone(health.timezone), troubles_in(health))}


@dataclass
class _Spell:
    """Times are on the steady clock."""

    began_s: float
    last_seen_s: float


def _place(station: str, source: str) -> str:
    return f"{station} ({source})" if source else station


class TroubleLog:
    def __init__(self, after_s: float, clock: Clock, told: Sequence[Sequence[str]]) -> None:
        """`told` has the station, state and source of each trouble that has been told."""
        self.told = {(station, state, source) for station, state, source in told}
        self._after_s = after_s
        self._clock = clock
        now_s = clock.steady_s()
        self._spells = {key: _Spell(now_s, now_s) for key in self.told}

    def _when(self, steady_s: float, zone: tzinfo) -> str:
        return local_time(self._clock.wall_s() - self._clock.steady_s() + steady_s, zone)

    def _begun(self, station: str, condition: Condition, now_s: float) -> Iterator[Alert]:
        for state, cause, source, lasted_s in condition.troubles:
            key = (station, state, source)
            spell = self._spells.setdefault(key, _Spell(now_s - lasted_s, now_s))
            spell.last_seen_s = now_s
            if key not in self.told and now_s - spell.began_s >= self._after_s:
                self.told.add(key)
                place = _place(station, source)
                since = self._when(spell.began_s, condition.zone)
                yield Alert(
                    kind="trouble",
                    site=station,
                    title=one_line(f"{place} is {state}"),
                    text=one_line(redacted(f"{place} has been {state} since {since}: {cause}")),
                    level="warning",
                )

    def _ended(self, conditions: Mapping[str, Condition], now_s: float) -> Iterator[Alert]:
        for key, spell in list(self._spells.items()):
            station, state, source = key
            has_settled = now_s - spell.last_seen_s > SETTLING_SHARE * self._after_s
            if station not in conditions or not has_settled:
                continue
            del self._spells[key]
            if key in self.told:
                self.told.remove(key)
                place = _place(station, source)
                since = self._when(spell.last_seen_s, conditions[station].zone)
                news = f"no longer {state}" if conditions[station].troubles else "well again"
                yield Alert(
                    kind="trouble",
                    site=station,
                    title=one_line(f"{place} is {news}"),
                    text=one_line(f"{place} is {news}; it was {state} until {since}"),
                    level="success",
                )

    def alerts(self, conditions: Mapping[str, Condition]) -> list[Alert]:
        """Takes them by station. Nothing changes for a station that is left out."""
        now_s = self._clock.steady_s()
        begun = [
            alert
            for station, condition in conditions.items()
            for alert in self._begun(station, condition, now_s)
        ]
        return [*begun, *self._ended(conditions, now_s)]
