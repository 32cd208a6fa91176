"""A survey's work on its files, in this process or another: one pass analyses and fingerprints."""

import logging
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from monitor.audio.decode import AudioFile, Block
from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.common.place import SitePlace
from monitor.common.zones import find_zone
from monitor.messages import Report
from monitor.models.bundle import Manifest
from monitor.models.embeddings import Embedding
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.fingerprint import Fingerprint, Fingerprinter
from monitor.pipeline.intervals import Interval, Origin
from monitor.pipeline.recordings import Recordings, cut
from monitor.replay.progress import FileProgress
from monitor.replay.site_table import Site

log = logging.getLogger(__name__)

HIGHEST_FLOOR = 0.1
FLOOR_SHARE = 0.2  # of the model's own threshold


def floor_of(manifest: Manifest) -> float:
    """The confidence from which a survey keeps scores."""
    return round(min(HIGHEST_FLOOR, FLOOR_SHARE * manifest.min_confidence), 4)


def lowered(thresholds: Floats, floor: float) -> Floats:
    """(labels,), in which a species that is left out stays so."""
    return np.where(np.isinf(thresholds), thresholds, np.minimum(thresholds, np.float32(floor)))


class SiteFile(NamedTuple):
    name: str  # beginning with the survey's folder, as it was given
    site: Site
    stamp: str  # from before it was read
    written_s: float

    @property
    def identity(self) -> str:
        """Tells its intervals from the next file's, until its recording has a key."""
        return ascii(self.name)

    @property
    def path(self) -> str:
        return os.path.abspath(self.name)  # noqa: PTH100 - links stay distinct


@dataclass
class Surveyed:
    """All that was made of one file."""

    file: SiteFile
    origin: Origin
    fingerprint: Fingerprint = field(default_factory=lambda: Fingerprinter().result())
    reports: list[Report] = field(default_factory=list)  # one for each interval
    embeddings: list[Embedding] = field(default_factory=list)
    is_whole: bool = False  # it was read without an error


class Origins:
    """Where files come from, each by the zone and place of its site."""

    def __init__(self, analyser: Analyser) -> None:
        self._window_plan = analyser.window_plan
        self._by_zone: dict[str | None, Recordings] = {}

    def of(self, file: SiteFile, audio: AudioFile) -> Origin:
        site = file.site
        if site.zone not in self._by_zone:
            zone = find_zone(site.zone) if site.zone else None
            self._by_zone[site.zone] = Recordings(self._window_plan, zone)
        origin = self._by_zone[site.zone].origin(file.name, audio)
        place = site.place or origin.place
        return replace(origin, identity=file.identity, place=SitePlace(*place) if place else None)


def _blocks(audio: AudioFile, channels: tuple[int, ...], seen: Fingerprinter) -> Iterator[Block]:
    for block in audio.blocks():
        seen.add(block)
        try:
            chosen = block.with_channels(channels)
        except SongpostError as error:
            raise SongpostError(f"{audio.path}: {error}") from None
        yield chosen


@dataclass(frozen=True)
class SurveyTask:
    files: list[SiteFile]

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]

    def part(self, files: slice) -> Self:
        return replace(self, files=self.files[files])

    def _intervals(
        self,
        analyser: Analyser,
        opened: deque[Surveyed],
        failures: list[str],
        progress: FileProgress | None,
    ) -> Iterator[Interval]:
        origins = Origins(analyser)
        for file in self.files:
            seen = Fingerprinter()
            result = None
            try:
                with AudioFile(Path(file.name)) as audio:
                    if progress:
                        progress.opened(audio)
                    result = Surveyed(file, origins.of(file, audio))
                    opened.append(result)
                    blocks = _blocks(audio, analyser.settings.channels, seen)
                    yield from cut(blocks, result.origin, analyser.window_plan)
                    result.is_whole = True
            except SongpostError as error:
                log.error("%s", error)
                failures.append(file.name)
            if result:
                result.fingerprint = seen.result()

    def run(
        self, analyser: Analyser, failures: list[str], progress: FileProgress | None
    ) -> Iterator[Surveyed]:
        """The networks run as in a replay, by the usual thresholds. Only more scores are kept."""
        floor = floor_of(analyser.manifest)
        opened: deque[Surveyed] = deque()
        intervals = self._intervals(analyser, opened, failures, progress)
        if progress:
            intervals = progress.following(intervals, progress.share_at)
        for item in analyser.scored(intervals):
            while opened[0].file.identity != item.interval.origin.identity:
                yield opened.popleft()
            if item.confidence is not None and item.thresholds is not None:
                item.thresholds = lowered(item.thresholds, floor)
            opened[0].reports.append(analyser.report(item, replay=False))
            opened[0].embeddings += item.embeddings
        yield from opened
