"""Totals by species, and by hour with the listening effort."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TextIO

from monitor.common.errors import UsageError
from monitor.formats.cells import aligned, write_csv
from monitor.formats.tables import Format
from monitor.messages import Report, unix_time, utc_text

By = Literal["species", "hour"]
COLUMNS = {
    "species": ("scientific_name", "common_name", "detections", "best_confidence", "first", "last"),
    "hour": ("hour", "listened_s", "scientific_name", "common_name", "detections"),
}
NO_SPECIES = "No species were detected."


@dataclass
class _Species:
    common_name: str
    count: int = 0
    confirmed: int = 0
    best: float = 0.0
    times_s: list[float] = field(default_factory=list)  # the first and the last


class Totals:
    """An hour is known by the Unix time of its beginning, or is None where times are unknown."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._confirmed: Counter[tuple[float | None, str]] = Counter()  # by hour and species
        self._species: dict[str, _Species] = {}
        self._listened_s: dict[float | None, float] = defaultdict(float)
        self._counts: dict[float | None, Counter[str]] = defaultdict(Counter)

    def hour_of(self, time_s: float | None) -> float | None:
        if time_s is None:
            return None
        moment = datetime.fromtimestamp(time_s, self._zone)
        return moment.replace(minute=0, second=0, microsecond=0).timestamp()

    def add_effort(self, time_s: float | None, listened_s: float) -> None:
        self._listened_s[self.hour_of(time_s)] += listened_s

    def add_detections(
        self, name: str, common_name: str, count: int, best: float, times_s: list[float]
    ) -> None:
        """`times_s` lie within one hour; there are none where the time is unknown."""
        species = self._species.setdefault(name, _Species(common_name))
        species.count += count
        species.best = max(species.best, best)
        if known := species.times_s + times_s:
            species.times_s = [min(known), max(known)]
        self._counts[self.hour_of(times_s[0] if times_s else None)][name] += count

    def add_confirmed(self, name: str, count: int, time_s: float) -> None:
        """How many of the detections just added a reviewer has vouched for."""
        if count:
            self._species[name].confirmed += count
            self._confirmed[self.hour_of(time_s), name] += count

    def add_report(self, report: Report) -> None:
        """For a replay, in which every interval has a report, and so counts as effort."""
        time_s = unix_time(report.start) if report.start else None
        self.add_effort(time_s, report.listened_s)
        times_s = [] if time_s is None else [time_s]
        for each in report.detections:
            self.add_detections(each.scientific_name, each.common_name, 1, each.confidence, times_s)

    def counting(self, reports: Iterable[Report]) -> Iterator[Report]:
        """Pass the reports on, and add each up."""
        for report in reports:
            self.add_report(report)
            yield report

    def _species_rows(self) -> Iterator[tuple[Any, ...]]:
        """The most often heard first."""
        for name in sorted(self._species, key=lambda name: (-self._species[name].count, name)):
            species = self._species[name]
            first, last = map(utc_text, species.times_s) if species.times_s else (None, None)
            names = name, species.common_name
            yield *names, species.count, species.best, first, last, species.confirmed

    def _hour_rows(self) -> Iterator[tuple[Any, ...]]:
        hours = {*self._listened_s, *self._counts}
        for hour in sorted(hours, key=lambda hour: math.inf if hour is None else hour):
            text = None
            if hour is not None:
                text = datetime.fromtimestamp(hour, self._zone).isoformat(timespec="minutes")
            listened_s = round(self._listened_s[hour], 3) if hour in self._listened_s else None
            for name, count in self._counts[hour].most_common():
                names = name, self._species[name].common_name
                yield text, listened_s, *names, count, self._confirmed[hour, name]
            if not self._counts[hour]:  # an hour without birds must still show its listening
                yield text, listened_s, None, None, 0, 0

    def rows(self, by: By) -> Iterator[tuple[Any, ...]]:
        """Under `COLUMNS`, and then how many were confirmed."""
        return self._species_rows() if by == "species" else self._hour_rows()

    def write(self, by: By, form: Format, out: TextIO) -> None:
        write_summary(COLUMNS[by], (row[:-1] for row in self.rows(by)), form, out)


def write_summary(
    columns: Sequence[str], rows: Iterable[Sequence[object]], form: str, out: TextIO
) -> None:
    if form == "jsonl":
        for row in rows:
            fields = dict(zip(columns, row, strict=True))
            print(json.dumps(fields, ensure_ascii=False), file=out)
    elif form == "csv":
        write_csv(out, chain([columns], rows))
    else:
        listed = list(rows)
        print(aligned([columns, *listed]) if listed else NO_SPECIES, file=out)


def check_summary_format(by: str | None, form: str) -> None:
    if by and form not in ("table", "csv", "jsonl"):
        raise UsageError("--summary is written as table, csv or jsonl; choose one with --format")


def holds_summary(path: Path, by: By) -> bool:
    """Whether a file is empty, or begins as that summary does in any format."""
    with path.open(encoding="utf-8", errors="replace") as file:
        first_line = file.readline(4096).strip()
    return first_line in ("", NO_SPECIES) or all(column in first_line for column in COLUMNS[by])
