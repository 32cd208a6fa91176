"""Examples in files: a folder of clips for each label, or tables that annotate recordings."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.audio.decode import AudioFile
from monitor.audio.files import UnreadFormats, recordings_in
from monitor.common.errors import SongpostError, UsageError
from monitor.evaluation.annotations import read_annotations
from monitor.evaluation.events import Event, Events
from monitor.search.classifier import Knowledge
from monitor.search.clips import Clip, evenly
from monitor.search.new_labels import BACKGROUND, NewLabels
from monitor.search.spans import Span, read_spans, widened

log = logging.getLogger(__name__)

LONGEST_EXAMPLE_S = 120.0  # of a longer one, only this much is heard
PIECE_S = 10.0  # of background
MOST_PIECES = 400
MOST_EXAMPLES = 400  # of one label
WHOLE = (0.0, LONGEST_EXAMPLE_S)
# What names a clip's recording: a recorder's stamp, or a BirdNET segment's middle, or all but an offset.
_RECORDING_NAMES = (
    re.compile(r"^\d\.\d+_\d+_(.+)_[\d.]+s_[\d.]+s$"),
    re.compile(r"(\d{8}[_T-]\d{6})"),
    re.compile(r"^(.+?)(?:[_ -][\d.]+s)+$"),
)


class Wanted(NamedTuple):
    path: Path
    span: Span
    knowledge: Knowledge


def _recording_of(path: Path, folder: Path) -> str:
    """Clips count as one recording's if their names say so, or if they share a subfolder."""
    for pattern in _RECORDING_NAMES:
        if match := pattern.search(path.stem):
            return match[1]
    return str(path if path.parent == folder else path.parent)


def _pieces(path: Path, knowledge: Knowledge, piece_s: float = PIECE_S) -> list[Wanted]:
    """A recording as background. If it cannot be opened, reading it will say so."""
    duration_s = 0.0
    with suppress(SongpostError), AudioFile(path) as file:
        duration_s = file.declared_s
    begins_s = np.arange(0, max(duration_s - piece_s / 2, 1), piece_s).tolist()
    return [Wanted(path, (at_s, at_s + piece_s), knowledge) for at_s in begins_s]


def _whole(path: Path, knowledge: Knowledge) -> list[Wanted]:
    return [Wanted(path, WHOLE, knowledge)] if knowledge.labels else _pieces(path, knowledge)


def in_folder(folder: Path, labels: frozenset[str]) -> list[Wanted]:
    paths = list(map(Path, recordings_in(str(folder), UnreadFormats())))
    if not paths:
        raise UsageError(f"{folder} holds no recordings; add some, or remove it")
    known = ((path, Knowledge(_recording_of(path, folder), labels)) for path in paths)
    return [each for path, knowledge in known for each in _whole(path, knowledge)]


def _in_folders(root: Path, folders: list[Path], labels: NewLabels) -> list[Wanted]:
    if any(Path(name).parent == root for name in recordings_in(str(root))):
        log.warning("the recordings that lie loose in %s have no label, and are left out", root)
    return [each for folder in folders for each in in_folder(folder, labels.of([folder.name]))]


def _overlap(span: Span, others: Iterable[Span]) -> bool:
    return any(span[0] < other[1] and other[0] < span[1] for other in others)


def _timed(path: Path, events: Events, labels: NewLabels, window_s: float) -> Iterator[Wanted]:
    """Few people mark every call, so what lies between events is only presumed to lack them."""
    named: dict[Span, set[str]] = defaultdict(set)
    for event in events:
        if event.span_s:
            named[event.span_s] |= labels.of(event.name.split(";"))
    taught = [span for span, own in named.items() if own]
    for span, own in named.items():
        begin_s, end_s = widened(span, window_s)
        heard = (begin_s, min(end_s, begin_s + LONGEST_EXAMPLE_S))
        beside = {name for other in taught if _overlap(heard, [other]) for name in named[other]}
        if own or not beside:
            yield Wanted(path, heard, Knowledge(str(path), frozenset(own), is_sure=beside == own))
    for piece in _pieces(path, Knowledge(str(path), is_sure=False), window_s):
        if not _overlap(piece.span, taught):
            yield piece


def _names(events: Iterable[Event], *, in_background: bool) -> list[str]:
    own = (event for event in events if event.background == in_background)
    return [name for event in own for name in event.name.split(";")]


def _in_tables(path: Path, audio: Path | None, labels: NewLabels, window_s: float) -> list[Wanted]:
    annotations = read_annotations(path, audio)
    wanted: list[Wanted] = []
    for file, events in annotations.recordings.items():
        if annotations.timed:
            wanted += _timed(file, events, labels, window_s)
            continue
        own = labels.of(_names(events, in_background=False))
        denied = labels.of(each.name for each in events.doubts.birds if each.is_rejected)
        is_sure = not events.doubts.birds and not _names(events, in_background=True)
        wanted += _whole(file, Knowledge(str(file), own, denied, is_sure))
    return wanted


def wanted_in(path: Path, audio: Path | None, labels: NewLabels, window_s: float) -> list[Wanted]:
    """From a table, a folder of tables and recordings, or a folder with a subfolder a label."""
    if not path.exists():
        raise UsageError(f"there is no {path}; give a folder of examples, or a table")
    if path.is_dir() and not audio and not any(path.rglob("*.selections.txt")):
        folders = [each for each in sorted(path.iterdir()) if each.is_dir()]
        if folders := [each for each in folders if not each.name.startswith((".", "__MACOSX"))]:
            return _in_folders(path, folders, labels)
        if not any(each.suffix.lower() in (".csv", ".tsv", ".txt") for each in path.iterdir()):
            raise UsageError(
                f"{path} needs a subfolder of clips for each label, and one called {BACKGROUND}"
            )
    return _in_tables(path, audio, labels, window_s)


def read_clips(wanted: list[Wanted]) -> Iterator[Clip]:
    """Each file is read once. One that cannot be read is named, and the rest go on."""
    by_labels = defaultdict(list)
    for each in wanted:
        by_labels[each.knowledge.labels].append(each)
    by_path = defaultdict(list)
    for labels, own in by_labels.items():
        for each in evenly(own, MOST_EXAMPLES if labels else MOST_PIECES):
            by_path[each.path].append(each)
    for path, own in by_path.items():
        own.sort(key=lambda each: each.span)
        try:
            for each, audio in zip(own, read_spans(path, (each.span for each in own)), strict=True):
                name = str(path) if each.span == WHOLE else f"{path} at {each.span[0]:g} s"
                if audio:
                    yield Clip(name, audio, each.knowledge)
                elif each.knowledge.labels:
                    log.warning("%s lies past the recording's end, and is left out", name)
        except SongpostError as error:
            log.warning("%s", error)
