"""Finding the recording that a table of annotations means, wherever the table was made."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

from monitor.audio.files import SUFFIXES, find_recordings
from monitor.common.text import tidy

TABLE_ENDING = re.compile(r"[-_ ]?(labels?|annotations?|selections?)$", re.IGNORECASE)


def folded(name: str) -> str:
    """A name as it is compared: tidied, and without case."""
    return tidy(name).casefold()


def _likeness(path: Path, given: PurePath) -> list[bool]:
    """Whether the file's name matches, then each folder from the innermost out. Best sorts last."""
    pairs = zip(reversed(path.parts), reversed(given.parts), strict=False)
    return [folded(ours) == folded(theirs) for ours, theirs in pairs]


class AudioIndex:
    """The recordings under `root`. A search raises LookupError unless it finds exactly one."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def files(self) -> list[Path]:
        return [Path(name) for name in find_recordings([str(self.root)])]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        stems = defaultdict(list)
        for path in self.files:
            stems[folded(path.stem)].append(path)
        return stems

    def find(self, name: str) -> Path:
        """The recording at that path, or else the one with its stem whose path is most like it."""
        given = PureWindowsPath(name)  # takes either kind of slash
        direct = Path(os.path.normpath(self.root / given.as_posix()))
        if direct.is_file():
            return direct
        stem = given.stem if given.suffix.lower() in SUFFIXES else given.name
        matches = self._by_stem.get(folded(stem))
        if not matches:
            raise LookupError(
                f"no recording {name!r} in {self.root}; say where the audio is with --audio"
            )
        best, *others = sorted(matches, key=lambda path: _likeness(path, given), reverse=True)
        if others and _likeness(best, given) == _likeness(others[0], given):
            raise LookupError(f"{name!r} could be {best} or {others[0]}; narrow --audio")
        return best

    def beside(self, table: Path) -> Path:
        """The recording of a table that names none: `x.Table.1.selections.txt` is for `x.wav`."""
        if self.root.is_file():
            return self.root
        stem = table.name
        while "." in stem:
            stem, _, _ = stem.rpartition(".")
            for name in (stem, TABLE_ENDING.sub("", stem)):
                if folded(name) in self._by_stem:
                    return self.find(str(table.parent / name))
        raise LookupError(
            f"no recording in {self.root} has this table's name; give it with --audio"
        )
