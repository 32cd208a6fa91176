"""A bundle as a teacher. It scores each file once, and the scores are kept in the cache."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from monitor.audio.decode import AudioFile
from monitor.audio.samples import Floats
from monitor.common.config import Config
from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import atomic_write
from monitor.common.place import Place
from monitor.models.bundle import Bundle, Manifest, find_bundle
from monitor.models.model import Model
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.cascade import Scored
from monitor.pipeline.intervals import Interval, Origin
from monitor.pipeline.recordings import cut
from monitor.pipeline.species_filter import WHOLE_YEAR, SpeciesFilter
from monitor.settings import Settings
from train.data.audio_cache import cache_folder

KEPT_SCORES = 24  # an interval's highest; all the others count as 0


class Teacher(Config):
    """What a run keeps about the bundle that it learns from."""

    folder: Path
    digest: str
    name: str
    licence: str
    credits: tuple[str, ...]
    taxonomy: str
    interval_s: float
    min_confidence: float
    place: Place | None = None
    unheard: tuple[str, ...] = ()  # labels that nothing in the training audio teaches

    def bundle(self) -> Bundle:
        bundle = Bundle.load(self.folder)
        if _digest(bundle.manifest) != self.digest:
            raise UsageError(
                f"the teacher in {self.folder} has changed since this run began; put it back"
            )
        return bundle


def _digest(manifest: Manifest) -> str:
    """Of what decides its scores."""
    deciding = {"labels", "interval_s", "members", "exits", "checksums"}
    content = manifest.model_dump_json(include=deciding, exclude_defaults=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def find_teacher(name: str, place: Place | None) -> Teacher:
    bundle = Bundle.load(find_bundle(name))
    manifest = bundle.manifest
    if place and manifest.region and not manifest.region.holds(place):
        raise UsageError(
            f"{manifest.name} knows only the birds of {manifest.region.name}; "
            "choose another --teacher"
        )
    stated = ("name", "licence", "credits", "taxonomy", "interval_s", "min_confidence")
    return Teacher(
        folder=bundle.folder.resolve(),
        digest=_digest(manifest),
        place=place,
        **{key: getattr(manifest, key) for key in stated},
    )


def likely_columns(bundle: Bundle, place: Place) -> NDArray[np.intp]:
    """The labels that the bundle's range model allows there, at any time of the year."""
    thresholds = SpeciesFilter(Model(bundle), Settings()).in_week(place, WHOLE_YEAR)
    assert thresholds is not None, "the place lies within its region"
    return np.flatnonzero(np.isfinite(thresholds))


class FileScores(NamedTuple):
    """Both are (intervals, KEPT_SCORES). The intervals follow each other from the file's start."""

    columns: NDArray[np.int32]
    scores: NDArray[np.float16]


def _highest(confidence: Floats) -> tuple[NDArray[np.int32], NDArray[np.float16]]:
    """One interval's row of `FileScores`."""
    scores = np.nan_to_num(confidence)
    columns = np.argsort(-scores)[:KEPT_SCORES]
    return columns.astype(np.int32), scores[columns].astype(np.float16)


class TeacherCache:
    """The scores hold for any place, so every run with the same teacher shares them."""

    def __init__(self, teacher: Teacher, device: str | None = None) -> None:
        self._teacher = teacher
        self._settings = Settings.model_validate({"device": device or "auto"})

    @cached_property
    def bundle(self) -> Bundle:
        return self._teacher.bundle()

    def _path(self, audio: Path) -> Path:
        status = audio.stat()
        key = (audio, status.st_size, status.st_mtime_ns)
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        return cache_folder() / f"teacher-{self._teacher.digest}" / name[:2] / f"{name}.npz"

    def _file_scores(self, items: Iterable[Scored]) -> FileScores:
        silence = np.zeros(len(self.bundle.manifest.labels), np.float32)
        rows = [_highest(silence if item.confidence is None else item.confidence) for item in items]
        columns, scores = zip(*rows, strict=True)
        return FileScores(np.stack(columns), np.stack(scores))

    def _save(self, audio: Path, arrays: FileScores) -> None:
        path = self._path(audio)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as partial, partial.open("wb") as file:
            np.savez(file, columns=arrays.columns, scores=arrays.scores)

    def _score(self, paths: Sequence[Path]) -> dict[Path, SongpostError]:
        """Gives the faults of the files that could not be read to their end."""
        unfiltered = {"region": None, "range_model": None, "gates": ()}
        bundle = Bundle(self.bundle.folder, self.bundle.manifest.model_copy(update=unfiltered))
        analyser = Analyser(self._settings, bundle=bundle)
        title = f"{self._teacher.name} scores {len(paths)} files"
        faults = {}

        def intervals() -> Iterator[Interval]:
            for path in track(paths, title, console=Console(stderr=True)):
                try:
                    with AudioFile(path) as file:
                        origin = Origin(str(path), "teacher")
                        yield from cut(file.blocks(), origin, analyser.window_plan)
                except SongpostError as error:
                    faults[path] = error

        scored = analyser.scored(intervals(), exhaustive=True)
        for name, items in groupby(scored, lambda item: item.interval.origin.identity):
            arrays = self._file_scores(items)
            if Path(name) not in faults:
                self._save(Path(name), arrays)
        return faults

    def fill(self, paths: Iterable[Path]) -> dict[Path, SongpostError]:
        """Score the files that are not in the cache yet. Gives the damaged ones."""
        lacking = [audio for audio in dict.fromkeys(paths) if not self._path(audio).exists()]
        return self._score(lacking) if lacking else {}

    def scores(self, paths: Iterable[Path]) -> dict[Path, FileScores]:
        distinct = list(dict.fromkeys(paths))
        for fault in self.fill(distinct).values():
            raise fault
        found = {}
        for audio in distinct:
            with np.load(self._path(audio)) as arrays:
                found[audio] = FileScores(arrays["columns"], arrays["scores"])
        return found
