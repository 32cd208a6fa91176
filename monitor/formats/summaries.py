"""Totals by species, and by hour with the listening effort."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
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


@dataclass
class _Species:
    common_name: str
    count: int = 0
    best: float = 0.0
    times_s: list[float] = field(default_factory=list)  # the first and the last


class Totals:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._species: dict[str, _Species] = {}
        self._listened_s: dict[float | None, float] = defaultdict(float)  # by the hour's beginning
        self._counts: dict[float | None, Counter[str]] = defaultdict(Counter)

    def _hour(self, time_s: float | None) -> float | None:
        if time_s is None:
            return None
        return (
            datetime.fromtimestamp(time_s, self._zone)
            .replace(minute=0, second=0, microsecond=0)
            .timestamp()
        )

    def add_effort(self, time_s: float | None, listened_s: float) -> None:
        self._listened_s[self._hour(time_s)] += listened_s

    def add_detections(
        self, name: str, common_name: str, count: int, best: float, times_s: list[float]
    ) -> None:
        """`times_s` lie within one hour; there are none where the time is unknown."""
        species = self._species.setdefault(name, _Species(common_name))
        species.count, species.best = species.count + count, max(species.best, best)
        if known := species.times_s + times_s:
            species.times_s = [min(known), max(known)]
        self._counts[self._hour(times_s[0] if times_s else None)][name] += count

    def counting(self, reports: Iterable[Report]) -> Iterator[Report]:
        """Passes on the reports of every interval, and adds each up."""
        for report in reports:
            times_s = [unix_time(report.start)] if report.start else []
            self.add_effort(times_s[0] if times_s else None, report.duration_s)
            for each in report.detections:
                self.add_detections(
                    each.scientific_name, each.common_name, 1, each.confidence, times_s
                )
            yield report

    def rows(self, by: By) -> Iterator[tuple[Any, ...]]:
        if by == "species":
            for name, each in sorted(
                self._species.items(), key=lambda item: (-item[1].count, item[0])
            ):
                yield (
                    name,
                    each.common_name,
                    each.count,
                    each.best,
                    *(map(utc_text, each.times_s) if each.times_s else (None, None)),
                )
            return
        for hour in sorted(
            {*self._listened_s, *self._counts}, key=lambda hour: (hour is None, hour)
        ):
            text = (
                None
                if hour is None
                else datetime.fromtimestamp(hour, self._zone).isoformat(timespec="minutes")
            )
            counts: list[tuple[Any, ...]] = [
                (name, self._species[name].common_name, count)
                for name, count in self._counts[hour].most_common()
            ]
            for count in counts or [
                (None, None, 0)
            ]:  # an hour without birds is not an hour without listening
                yield text, round(self._listened_s[hour], 3), *count

    def write(self, by: By, form: Format, out: TextIO) -> None:
        rows = list(self.rows(by))
        if form == "jsonl":
            out.writelines(
                json.dumps(dict(zip(COLUMNS[by], row, strict=True)), ensure_ascii=False) + "\n"
                for row in rows
            )
        elif form == "csv":
            write_csv(out, [COLUMNS[by], *rows])
        elif not rows:
            print("No species were detected.", file=out)
        else:
            print(aligned([COLUMNS[by], *rows]), file=out)


def check_summary_format(by: By | None, form: str) -> None:
    if by and form not in ("table", "csv", "jsonl"):
        raise UsageError("--summary is written as table, csv or jsonl; choose one with --format")
