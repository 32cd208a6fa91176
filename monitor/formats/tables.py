"""Reports as JSON Lines, and as tables in BirdNET-Analyzer's columns."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

from pydantic import Field

from monitor.formats.cells import inert, inert_path, plain
from monitor.messages import Detection, Report

Format = Literal["table", "jsonl", "csv", "raven", "audacity"]
CSV_COLUMNS = ("Start (s)", "End (s)", "Scientific name", "Common name", "Confidence", "File")
HISTORY_COLUMNS = (
    "Time",
    "Station",
    "Source",
    "Verdict",
    "Model name",
    "Site",
    "Model",
    "Threshold",
    "Songpost version",
)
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


def _is_none(value: object) -> bool:
    return value is None


class StoredDetection(Detection):
    verdict: str | None = Field(default=None, exclude_if=_is_none)
    # The scientific name that the model gave, if it was another.
    model_name: str | None = Field(default=None, exclude_if=_is_none)
    threshold: float | str = ""


class StoredReport(Report):
    """A report as a store gives it back, with its site and what reviewers said."""

    detections: list[StoredDetection]  # type: ignore[assignment]
    site: str = ""
    songpost_version: str = ""


class _Placed(NamedTuple):
    """A report on a time line on which the recordings follow one another, as in Raven."""

    report: Report
    before_s: float  # the length of the recordings before its own
    begins_recording: bool


def _span(report: Report, before_s: float = 0.0) -> tuple[float, float]:
    begin_s = before_s + report.offset_s
    return round(begin_s, 6), round(begin_s + report.duration_s, 6)


def _continues(report: Report, previous: Report) -> bool:
    is_same_audio = report.file == previous.file and report.source == previous.source
    return is_same_audio and report.offset_s > previous.offset_s


def _end_to_end(reports: Iterable[Report]) -> Iterator[_Placed]:
    before_s = 0.0
    previous = None
    for report in reports:
        begins_recording = previous is None or not _continues(report, previous)
        if previous and begins_recording:
            _, before_s = _span(previous, before_s)
        yield _Placed(report, before_s, begins_recording)
        previous = report


def _history_cells(report: Report, detection: Detection) -> Cells:
    """Under `HISTORY_COLUMNS`."""
    assert isinstance(report, StoredReport)
    assert isinstance(detection, StoredDetection)
    model_name = detection.model_name or detection.scientific_name
    texts = (
        report.start,
        report.station,
        report.source,
        detection.verdict,
        model_name,
        report.site,
        report.model,
    )
    return *(inert(text or "") for text in texts), detection.threshold, report.songpost_version


def _csv_rows(reports: Iterable[Report]) -> Iterator[Cells]:
    yield CSV_COLUMNS
    for report in reports:
        if not report.detections:
            continue
        span = _span(report)
        file = inert(report.file or "")
        for detection in report.detections:
            names = inert(detection.scientific_name), inert(detection.common_name)
            yield *span, *names, f"{detection.confidence:.4f}", file


def _begin_path(report: Report) -> str:
    """A replay's file is named from the working folder, and Raven is opened elsewhere."""
    if report.file and not isinstance(report, StoredReport):
        return inert_path(str(Path(report.file).absolute()))
    return inert_path(report.file or "")


def _selections(reports: Iterable[Report]) -> Iterator[tuple[_Placed, Detection]]:
    """A recording without detections gets a `nocall`, so that it is seen to have been analysed."""
    nocall = Detection(scientific_name="nocall", common_name="nocall", confidence=1)
    silent = None  # the beginning of the current recording, while it has no detection
    for placed in _end_to_end(reports):
        if placed.begins_recording:
            if silent:
                yield silent, nocall
            silent = placed
        for detection in placed.report.detections:
            silent = None
            yield placed, detection
    if silent:
        yield silent, nocall


def _raven_rows(reports: Iterable[Report], history: bool) -> Iterator[Cells]:
    yield RAVEN_COLUMNS + HISTORY_COLUMNS if history else RAVEN_COLUMNS
    for number, ((report, before_s, _), detection) in enumerate(_selections(reports), 1):
        yield (
            number,
            "Spectrogram 1",
            1,
            *_span(report, before_s),
            *RAVEN_BAND_HZ,
            inert(detection.common_name),
            inert(detection.scientific_name),
            inert(detection.scientific_name),  # as the species' code
            f"{detection.confidence:.4f}",
            _begin_path(report),
            report.offset_s,
            *(_history_cells(report, detection) if history else ()),
        )


def _audacity_rows(reports: Iterable[Report]) -> Iterator[Cells]:
    for report, before_s, _ in _end_to_end(reports):
        for each in report.detections:
            yield *_span(report, before_s), inert(f"{each.scientific_name}_{each.common_name}")


def readable_lines(report: Report, where: str) -> Iterator[str]:
    """A line for each detection, which begins with `where`."""
    for each in report.detections:
        verdict = getattr(each, "verdict", None) or ""
        names = f"{each.common_name:<28} {each.scientific_name:<28} {verdict}"
        yield plain(f"{where}  {each.confidence:4.0%}  {names}").rstrip()


def _clock_text(offset_s: float) -> str:
    minutes, seconds = divmod(int(offset_s), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:3d}:{minutes:02d}:{seconds:02d}"


def _write_readable(reports: Iterable[Report], out: TextIO, history: bool) -> None:
    heading = None
    for report in reports:
        if report.detections and not history and report.file != heading:
            heading = report.file
            print(plain(heading or ""), file=out)
        where = _clock_text(report.offset_s)
        if isinstance(report, StoredReport):
            where = f"{report.start or 'time unknown':<24} {report.site}  {report.source}"
        for line in readable_lines(report, where):
            print(line, file=out)


def _write_rows(rows: Iterable[Cells], out: TextIO, delimiter: str) -> None:
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(rows)


def write_reports(
    reports: Iterable[Report], form: Format, out: TextIO, *, history: bool = False
) -> None:
    """With `history` they are `StoredReport`s, whose CSV `stored_csv` writes."""
    match form:
        case "jsonl":
            for report in reports:
                out.write(report.model_dump_json() + "\n")
        case "table":
            _write_readable(reports, out, history)
        case "csv":
            _write_rows(_csv_rows(reports), out, ",")
        case "raven":
            _write_rows(_raven_rows(reports, history), out, "\t")
        case "audacity":
            _write_rows(_audacity_rows(reports), out, "\t")
