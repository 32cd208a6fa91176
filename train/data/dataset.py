"""Reading a data set: a CSV, BirdCLEF's layout, a folder a species, or annotated soundscapes."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from monitor.audio.decode import AudioFile
from monitor.audio.files import find_recordings
from monitor.common.errors import SongpostError, UsageError
from monitor.common.tables import Row, read_table
from monitor.evaluation.annotations import read_annotations
from monitor.evaluation.events import Event
from monitor.evaluation.label_tables import FILE, is_timed, label_tables, read_label_table
from monitor.models.written_names import is_scientific
from train.data.recording import Recording, bird_recording, noise_recording
from train.data.reviewed import rows_to_learn
from train.data.rows import read_row
from train.data.species import species_in

log = logging.getLogger(__name__)

SHORTEST_CLIP_S = 1.0
BIRDCLEF_TABLE = "train_metadata.csv"


def _clip_span(start_s: float, end_s: float) -> tuple[float, float]:
    """An event's span. One that is too short is widened on both sides."""
    lacking_s = max(0, SHORTEST_CLIP_S - (end_s - start_s))
    start_s = max(0, start_s - lacking_s / 2)
    return start_s, max(end_s, start_s + SHORTEST_CLIP_S)


def _from_event(file: Path, event: Event, codes: dict[str, str]) -> Iterator[Recording]:
    """A recording for each species in the event's label, with the other names as its background.

    Beside a scientific name, any other may be the same bird's, so it makes no species of its own.
    """
    if not event.name or not event.span_s:
        return
    names = species_in(event.name, event.code, codes)
    for name in list(filter(is_scientific, names)) or names:
        yield replace(
            bird_recording(file, name),
            span_s=_clip_span(*event.span_s),
            recordist=file.name,
            background=tuple(other for other in names if other != name),
        )


def _from_soundscapes(path: Path, codes: dict[str, str]) -> Iterator[Recording]:
    """A file counts as a recordist, so that no fold splits it."""
    for file, events in read_annotations(path).recordings.items():
        for event in dict.fromkeys(events):
            yield from _from_event(file, event, codes)


def _from_folder(folder: Path, birds: bool) -> Iterator[Recording]:
    """Each file is labelled with the name of the subfolder that it is in."""
    for path in map(Path, find_recordings([str(folder)])):
        label = path.relative_to(folder).parts[0]
        if not birds:
            yield noise_recording(path, label)
        elif path.parent == folder:
            raise UsageError(f"{path} is in no species' folder; move it into one, or annotate it")
        else:
            yield bird_recording(path, label)


def _entries(path: Path, birds: bool, codes: dict[str, str]) -> Sequence[Row | Recording]:
    """What a set lists. A table's rows are left unread, so that each can fail on its own."""
    if path.is_dir():
        if birds and label_tables(path):
            return list(_from_soundscapes(path, codes))
        return list(_from_folder(path, birds))
    if not birds:
        return list(read_table(path, FILE))
    table = read_label_table(path)
    if is_timed(table.columns):
        return list(_from_soundscapes(path, codes))
    return rows_to_learn(table) if "verdict" in table.columns else list(table)


def _check(recording: Recording) -> None:
    """Raise an error unless the file can be decoded, and is long enough for its span."""
    with AudioFile(recording.path) as file:
        next(file.blocks(0))
        if recording.span_s and 0 < file.declared_s <= recording.span_s[0]:
            raise SongpostError(
                f"{recording.path} ends before its event at {recording.span_s[0]:g} s"
            )


def _log_bad_entry(entry: Row | Recording, error: SongpostError) -> None:
    names_its_line = isinstance(error, UsageError)
    if isinstance(entry, Row) and not names_its_line:
        error = entry.error(str(error))
    log.error("%s", error)


def read_recordings(
    path: Path, *, birds: bool, codes: dict[str, str] | None = None
) -> list[Recording]:
    """Read a set and open each file in it. Every bad row is named before any training."""
    if path.is_dir() and (path / BIRDCLEF_TABLE).exists():
        path /= BIRDCLEF_TABLE
    codes = codes or {}
    entries = _entries(path, birds, codes)
    if not entries:
        raise SongpostError(f"{path} lists no recordings")
    recordings = []
    for entry in entries:
        try:
            recording = read_row(entry, codes, birds=birds) if isinstance(entry, Row) else entry
            _check(recording)
        except SongpostError as error:
            _log_bad_entry(entry, error)
        else:
            recordings.append(recording)
    if bad := len(entries) - len(recordings):
        raise SongpostError(f"{path}: {bad} bad rows of {len(entries)}; mend or remove them")
    return list(dict.fromkeys(recordings))


def read_site(folder: Path) -> list[Recording]:
    """Unlabelled audio of the place where a gate will work."""
    recordings = read_recordings(folder, birds=False)
    return [Recording(recording.path, "site") for recording in recordings]


def read_unlabelled(folder: Path) -> list[Recording]:
    """Audio for a teacher to label. A card often holds a few broken files, which are left out."""
    recordings = []
    for name in find_recordings([str(folder)]):
        recording = Recording(Path(name).resolve(), "unlabelled")
        try:
            _check(recording)
        except SongpostError as error:
            log.warning("left out: %s", error)
        else:
            recordings.append(recording)
    if not recordings:
        raise UsageError(f"no recordings in {folder}")
    return recordings
