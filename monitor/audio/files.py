"""Finding recordings, and telling one from another."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

log = logging.getLogger(__name__)


def _suffixes(text: str) -> set[str]:
    return {f".{word}" for word in text.split()}


SUFFIXES = _suffixes(
    "wav wave rf64 bwf w64 flac wv ape tta aif aiff aifc caf au "
    "mp3 mp2 ogg oga opus spx m4a aac mka weba wma amr"
)
# What lies beside recordings and holds no sound: notes, tables, settings, pictures and maps.
SOUNDLESS_SUFFIXES = _suffixes(
    "txt csv tsv log md json jsonl xml yaml yml toml ini cfg config pgm sm4s html pdf doc docx "
    "xls xlsx ods db db-wal db-shm sqlite lock py r jpg jpeg png gif svg kml kmz gpx md5 sha256"
)
SOUNDLESS_NAMES = ("lock",)  # of a data folder
VIDEO_SUFFIXES = _suffixes("mp4 m4v mov mkv webm avi 3gp mts")
KALEIDOSCOPE_SUFFIXES = _suffixes("w4v wac")
SAMPLED_BYTES = 1 << 14


def _advice(suffix: str) -> str:
    if suffix in KALEIDOSCOPE_SUFFIXES:
        return "convert such files to WAV with Wildlife Acoustics' Kaleidoscope"
    if suffix in VIDEO_SUFFIXES:
        return "to analyse a video's sound, give the file itself to `songpost replay`"
    return "if such files are recordings, convert them to WAV or FLAC"


class UnreadFormats:
    """Names the files that may hold sound and are passed over: each format once, however often
    its folder is searched.
    """

    def __init__(self) -> None:
        self.suffixes: set[str] = set()  # those named so far

    def name(self, paths_by_suffix: dict[str, list[str]]) -> None:
        for suffix in sorted(paths_by_suffix.keys() - self.suffixes):
            self.suffixes.add(suffix)
            first, *others = paths_by_suffix[suffix]
            more = f" and {len(others)} more of its format" if others else ""
            log.warning("passed over %s%s; %s", printable(first), more, _advice(suffix))


def recordings_in(folder: str, unread: UnreadFormats | None = None) -> Iterator[str]:
    """In order of name. Hidden files are passed over, among them macOS's `._` companions."""
    passed_over = defaultdict(list)
    visited = set()
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "$")) and Path(parent, name).resolve() not in visited
        )
        for name in sorted(names):
            suffix = name[name.rfind(".") :].lower() if "." in name else ""
            if name.startswith(".") or suffix in SOUNDLESS_SUFFIXES or name in SOUNDLESS_NAMES:
                continue
            path = os.path.join(parent, name)  # noqa: PTH118 - keeps the path as it was given
            if suffix in SUFFIXES:
                yield path
            elif "System Volume Information" not in parent:
                passed_over[suffix].append(path)
    if unread:
        unread.name(passed_over)
    # A folder that cannot be listed is given too, so that the reader's error will name it.
    for error in unreadable:
        if "System Volume Information" not in error.filename:
            yield error.filename


def find_recordings(paths: Iterable[str]) -> list[str]:
    """Each file once, under the path by which it was first given."""
    found: dict[str, str] = {}
    for path in paths:
        for name in recordings_in(path, UnreadFormats()) if Path(path).is_dir() else [path]:
            found.setdefault(os.path.abspath(name), name)  # noqa: PTH100 - links stay distinct
    return list(found.values())


def recording_identity(path: Path) -> str:
    """The same wherever the file is moved: its name, its size, and a sample of its bytes."""
    digest = hashlib.sha256(os.fsencode(path.name))
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        for position in (0, size // 2, max(0, size - SAMPLED_BYTES)):
            file.seek(position)
            digest.update(file.read(SAMPLED_BYTES))
    return f"{digest.hexdigest()[:32]}-{size}"


def printable(path: str) -> str:
    """A path that JSON and tables can hold, even if its bytes are in no encoding."""
    return os.fsencode(path).decode(errors="backslashreplace")


def file_size(name: str) -> int:
    """0 for anything but a file; reading it will say what is wrong."""
    path = Path(name)
    return path.stat().st_size if path.is_file() else 0
