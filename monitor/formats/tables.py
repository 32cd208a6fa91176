"""Reports as JSON Lines, and as tables in BirdNET-Analyzer's columns."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, TextIO

from monitor.formats.cells import inert, plain
from monitor.messages import Report

Format = Literal["table", "jsonl", "csv", "raven", "audacity"]
CSV_COLUMNS = ("Start (s)", "End (s)", "Scientific name", "Common name", "Confidence", "File")
HISTORY_COLUMNS = ("Time", "Station", "Source")
RAVEN_COLUMNS = (
    "Selection",
    "View",
    "Channel",
    "Begin Time (s)",
    "End Time (s)",
    "Low Freq (Hz)",
    "High Freq (Hz)",
    "Common Name",
    "Scientific Name",
    "Species Code",
    "Confidence",
    "Begin Path",
    "File Offset (s)",
)
RAVEN_BAND_HZ = (0, 12_000)
SUFFIXES = {
    "table": ".songpost.txt",
    "jsonl": ".songpost.jsonl",
    "csv": ".songpost.csv",
    "raven": ".songpost.selections.txt",
    "audacity": ".songpost.labels.txt",
}
Cells = Sequence[object]


def _span(report: Report, before_s: float = 0.0) -> tuple[float, float]:
    return round(before_s + report.offset_s, 6), round(
        before_s + report.offset_s + report.duration_s, 6
    )


def _running_on(reports: Iterable[Report]) -> Iterator[tuple[Report, float, bool]]:
    """Each report, the length of the recordings before its own, and whether it begins one."""
    before_s, previous = 0.0, None
    for report in reports:
        is_first = (
            previous is None
            or (report.file, report.source) != (previous.file, previous.source)
            or report.offset_s <= previous.offset_s
        )
        if previous and is_first:
            before_s = _span(previous, before_s)[1]
        yield report, before_s, is_first
        previous = report


def _csv(reports: Iterable[Report], history: bool) -> Iterator[Cells]:
    yield CSV_COLUMNS + HISTORY_COLUMNS * history
    for report in reports:
        if report.detections:
            span, file = _span(report), inert(report.file or "")
            more = (
                (report.start or "", inert(report.station), inert(report.source)) if history else ()
            )
            for each in report.detections:
                yield (
                    *span,
                    inert(each.scientific_name),
                    inert(each.common_name),
                    f"{each.confidence:.4f}",
                    file,
                    *more,
                )


def _raven(reports: Iterable[Report], history: bool) -> Iterator[Cells]:
    """A recording without detections gets a `nocall` row, so that it is seen to have been heard."""
    yield RAVEN_COLUMNS + HISTORY_COLUMNS * history
    number = 0
    silent: tuple[Report, float] | None = None

    def row(
        report: Report, before_s: float, common: str, scientific: str, confidence: float
    ) -> Cells:
        nonlocal number
        number += 1
        more = (report.start or "", inert(report.station), inert(report.source)) if history else ()
        names = map(inert, (common, scientific, scientific))
        return (
            number,
            "Spectrogram 1",
            1,
            *_span(report, before_s),
            *RAVEN_BAND_HZ,
            *names,
            f"{confidence:.4f}",
            inert(report.file or ""),
            report.offset_s,
            *more,
        )

    for report, before_s, is_first in _running_on(reports):
        if is_first:
            if silent:
                yield row(*silent, "nocall", "nocall", 1)
            silent = report, before_s
        for each in report.detections:
            silent = None
            yield row(report, before_s, each.common_name, each.scientific_name, each.confidence)
    if silent:
        yield row(*silent, "nocall", "nocall", 1)


def _audacity(reports: Iterable[Report], _: bool) -> Iterator[Cells]:
    for report, before_s, _is_first in _running_on(reports):
        for each in report.detections:
            yield *_span(report, before_s), inert(f"{each.scientific_name}_{each.common_name}")


ROWS: dict[str, Callable[[Iterable[Report], bool], Iterator[Cells]]] = {
    "csv": _csv,
    "raven": _raven,
    "audacity": _audacity,
}


def readable_lines(report: Report, where: str) -> Iterator[str]:
    for each in report.detections:
        yield plain(
            f"{where}  {each.confidence:4.0%}  {each.common_name:<28} {each.scientific_name}"
        )


def _write_readable(reports: Iterable[Report], out: TextIO, history: bool) -> None:
    heading = None
    for report in reports:
        if report.detections and not history and report.file != heading:
            heading = report.file
            print(plain(heading or ""), file=out)
        minutes, seconds = divmod(int(report.offset_s), 60)
        where = (
            f"{report.start} {report.source}"
            if history
            else f"{minutes // 60:3d}:{minutes % 60:02d}:{seconds:02d}"
        )
        for line in readable_lines(report, where):
            print(line, file=out)


def write_reports(
    reports: Iterable[Report], form: Format, out: TextIO, *, history: bool = False
) -> None:
    """`history` adds each report's time, station and source."""
    if form == "jsonl":
        for report in reports:
            out.write(report.model_dump_json() + "\n")
    elif form == "table":
        _write_readable(reports, out, history)
    else:
        csv.writer(out, delimiter="," if form == "csv" else "\t", lineterminator="\n").writerows(
            ROWS[form](reports, history)
        )
