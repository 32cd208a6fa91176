"""Where a command's data goes: standard output, a file, or a table a recording in a folder."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import groupby
from pathlib import Path
from typing import TextIO

from monitor.audio.files import printable
from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import atomic_write
from monitor.formats.outputs import Inputs, check_files, check_folder
from monitor.formats.summaries import By, holds_summary
from monitor.formats.tables import SUFFIXES, Format, write_reports
from monitor.messages import Report


@contextmanager
def opened(path: Path | None, *, is_atomic: bool = False) -> Iterator[TextIO]:
    """Standard output for None. An atomic file replaces an earlier one only once it is whole."""
    if path is None:
        if sys.stdout is None:
            raise SongpostError("standard output is closed; name a file with --output")
        yield sys.stdout
        return
    check_files({"--output": path})
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        atomic_write(path) if is_atomic else nullcontext(path) as written,
        written.open("w", encoding="utf-8", newline="") as file,
    ):
        yield file


def names_folder(output: str | None) -> bool:
    """Whether an `--output` is a folder: one that exists, or a name that ends in a slash."""
    return bool(output) and (Path(str(output)).is_dir() or str(output).endswith(("/", "\\")))


def summary_file(folder: Path, by: By, form: Format) -> Path:
    suffix = "txt" if form == "table" else form
    return folder / f"{by}.{suffix}"


def _table_files(form: Format, folder: Path, names: list[str]) -> dict[str, Path]:
    """By recording. The folder mirrors the recordings' own, since two cards may hold one name."""
    paths = {printable(name): Path(os.path.normpath(Path(name).absolute())) for name in names}
    root = os.path.commonpath([path.parent for path in paths.values()])
    tables = {}
    used = set()
    for file, path in paths.items():
        mirrored = folder / path.relative_to(root)
        table = mirrored.with_name(mirrored.stem + SUFFIXES[form])
        stem = mirrored.name  # after `a.wav`, the table of `a.flac` keeps `.flac` in its name
        while str(table).casefold() in used:
            table = mirrored.with_name(stem + SUFFIXES[form])
            stem += "-again"
        used.add(str(table).casefold())
        tables[file] = table
    return tables


def check_replay_output(
    target: Path, is_folder: bool, form: Format, summary: By | None, names: list[str], read: Inputs
) -> None:
    """Refuse an `--output` that would replace one of the recordings, or anything that is `read`."""
    files = [target]
    if is_folder:
        check_folder("--output", target)
        if summary:
            files = [summary_file(target, summary, form)]
        else:
            files = list(_table_files(form, target, names).values())
    check_files({"--output": files}, [*names, *read])
    if is_folder and summary and files[0].is_file() and not holds_summary(files[0], summary):
        raise UsageError(f"{files[0]} is not a summary, and would be lost; name a file as --output")


def write_each(reports: Iterable[Report], form: Format, folder: Path, names: list[str]) -> None:
    """A table for each recording."""
    tables = _table_files(form, folder, names)
    for file, its_reports in groupby(reports, lambda report: report.file):
        with opened(tables[file or ""]) as out:
            write_reports(its_reports, form, out)
