"""Where a command's data goes: standard output, a file, or a table a recording in a folder."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TextIO

from monitor.audio.files import SUFFIXES as AUDIO_SUFFIXES
from monitor.audio.files import printable
from monitor.common.errors import UsageError
from monitor.formats.tables import SUFFIXES, Format, write_reports
from monitor.messages import Report


@contextmanager
def opened(path: Path | None) -> Iterator[TextIO]:
    """Standard output for None. A recording is never overwritten."""
    if path is None:
        yield sys.stdout
        return
    if path.suffix.lower() in AUDIO_SUFFIXES:
        raise UsageError(f"--output {path} has the name of a recording; choose another")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_each(reports: Iterable[Report], form: Format, folder: Path, names: list[str]) -> None:
    """The folder mirrors the recordings' own folders, since two cards may hold the same names."""
    paths = {printable(name): Path(os.path.normpath(Path(name).absolute())) for name in names}
    root = os.path.commonpath([path.parent for path in paths.values()])
    used = set()
    for file, its_reports in groupby(reports, lambda report: report.file):
        mirrored = folder / paths[file or ""].relative_to(root)
        without_suffix = mirrored.with_suffix("")
        # After `a.wav`, the table of `a.flac` keeps `.flac` in its name.
        stem = mirrored.name if without_suffix in used else mirrored.stem
        used.add(without_suffix)
        with opened(mirrored.with_name(stem + SUFFIXES[form])) as out:
            write_reports(its_reports, form, out)
