"""Filing a survey's files in its store: what one model made of each recording, once.

A recording's results are stored whole, in one transaction, in place of any earlier ones.
"""

import hashlib
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from monitor.audio.decode import AudioFile
from monitor.common.errors import SongpostError
from monitor.messages import Report, utc_text
from monitor.pipeline.effort import Minute, SpanLog, Timeline
from monitor.pipeline.fingerprint import Fingerprint, fingerprint_of, first_audio_of
from monitor.replay import identity
from monitor.replay.examining import Finder
from monitor.replay.survey_task import Origins, SiteFile, Surveyed
from monitor.store import catalogue, effort, embeddings, progress, sites, spans, surveys
from monitor.store.catalogue import Recording
from monitor.store.database import Db
from monitor.store.embeddings import WindowSource
from monitor.store.progress import Bookmark
from monitor.store.stations import StationRow

type Outcome = Literal["new", "again", "moved", "copy", "known"]


def _is_copy(stamp: str, earlier: str, *, is_same_path: bool) -> bool:
    """By their stamps. A file that is moved or copied keeps its size and date, and no more."""
    compared = 3 if is_same_path else 2
    return stamp.split("/")[:compared] == earlier.split("/")[:compared]


def _store_minute(db: Db, minute: Minute) -> None:
    effort.add_summary(db, minute.summary())
    spans.save(db, minute)


@dataclass(frozen=True)
class SiteFiling:
    """For one site and one model."""

    finder: Finder
    station: StationRow
    model: str
    revision: str  # of all the settings that decide which scores are kept
    root: str  # the survey's folder, absolute
    space: str | None = None  # of the embeddings, if they are stored

    def stamp(self, file_stamp: str) -> str:
        """A file is looked at again when it changes, or the settings or the zone do."""
        return f"{file_stamp}/{self.revision}/{self.station.zone.key}"

    def _entry(self, db: Db, known: Recording | None, found: Recording) -> Recording:
        """Unlike a station, a survey follows a corrected zone or site, and prefers its own folder."""
        entry = replace(identity.merged(db, known, found), site=found.site, source=found.source)
        if found.stated_start:
            entry = replace(entry, start_s=found.start_s, is_start_assumed=found.is_start_assumed)
        is_fullest = not entry.fingerprint.goes_beyond(found.fingerprint)
        if is_fullest and not Path(entry.path).is_relative_to(self.root):
            entry = replace(entry, path=found.path)
        return entry

    def _mark(self, entry: Recording, analysed: Fingerprint) -> str:
        """The settings, the time and the audio that results were made from."""
        audio = zlib.crc32(repr(analysed).encode())
        return f"{self.revision}/{entry.start_s}/{entry.is_start_assumed:d}/{audio:08x}"

    def _bookmark(self, db: Db, entry: Recording) -> Bookmark | None:
        own = (each for each in progress.bookmarks(db, entry.key) if each.model == self.model)
        return next(own, None)

    def _is_analysed(self, bookmark: Bookmark | None, entry: Recording, found: Recording) -> bool:
        """Whether the results that are stored cover all that a file holds."""
        if bookmark is None:
            return False
        fullest = self._mark(entry, entry.fingerprint)
        if bookmark.revision in (fullest, self._mark(entry, found.fingerprint)):
            return True
        is_current = bookmark.revision.rpartition("/")[0] == fullest.rpartition("/")[0]
        is_partial = entry.fingerprint.goes_beyond(found.fingerprint)
        return is_current and is_partial and bookmark.done_s >= found.fingerprint.sound_s

    def _catalogue(self, db: Db, known: Recording | None, entry: Recording) -> Outcome:
        catalogue.save(db, entry)
        if known and known.site != entry.site:
            for station in sites.stations_at(db, known.site):
                catalogue.forget_file(db, station.name, known.path)
        if known and known.path != entry.path:
            catalogue.forget_file(db, self.station.name, known.path)
            return "moved"
        return "known"

    def _set_done(self, db: Db, file: SiteFile, entry: Recording) -> None:
        catalogue.set_stamp(db, self.station.name, file.path, self.stamp(file.stamp), entry.key)

    def _identified(
        self, db: Db, file: SiteFile, origins: Origins, stamps: dict[str, str]
    ) -> Recording | None:
        """What a file holds, if it begins like a known recording. Few need decoding to the end."""
        with AudioFile(Path(file.name)) as audio:
            describe = partial(
                self.finder.recording, file.path, file.written_s, origins.of(file, audio)
            )
            beginning = first_audio_of(audio.decoded())
        similar = catalogue.similar(db, describe(beginning))
        for known in similar:
            is_namesake = Path(known.path).name == Path(file.name).name
            begins_alike = known.fingerprint.first_audio == beginning.first_audio
            earlier = stamps.get(known.path, "")
            is_copy = _is_copy(file.stamp, earlier, is_same_path=known.path == file.path)
            if is_namesake and begins_alike and is_copy:
                return describe(known.fingerprint)
        if not similar:
            return None
        with AudioFile(Path(file.name)) as audio:
            return describe(fingerprint_of(audio.decoded()))

    def recognise(
        self, db: Db, file: SiteFile, origins: Origins, stamps: dict[str, str]
    ) -> Outcome | None:
        """Note a file whose audio has been analysed already. None if it needs analysis."""
        found = None
        with suppress(SongpostError):  # which the analysis tells of
            found = self._identified(db, file, origins, stamps)
        known = identity.find_known(db, found) if found else None
        if not (found and known):
            return None
        entry = self._entry(db, known, found)
        if not self._is_analysed(self._bookmark(db, entry), entry, found):
            return None
        outcome = self._catalogue(db, known, entry)
        self._set_done(db, file, entry)
        return outcome

    def _filed(self, report: Report, entry: Recording) -> Report:
        """Its id lasts as long as its recording, so that a review outlives a new analysis."""
        position = f"{entry.key}/{self.model}/{report.offset_s}"
        start = utc_text(entry.start_s + report.offset_s)
        changes = {
            "id": hashlib.sha256(position.encode()).hexdigest()[:32],
            "station": self.station.name,
            "source": self.finder.source,
            "start": None if entry.is_start_assumed else start,
            "assumed_start": start if entry.is_start_assumed else None,
        }
        return report.model_copy(update=changes)

    def _store_reports(
        self, db: Db, entry: Recording, reports: list[Report], reviewed: list[Report]
    ) -> None:
        """A detection that was `reviewed` stays, with the confidence that it was reviewed at."""
        by_offset = {report.offset_s: report for report in reports if report.detections}
        for earlier in reviewed:
            time_s = entry.start_s + earlier.offset_s
            surveys.move_report(db, earlier.id, self.station, self.finder.source, time_s)
            report = by_offset.get(earlier.offset_s, earlier)
            every = {each.scientific_name: each for each in report.detections + earlier.detections}
            detections = sorted(every.values(), key=lambda each: -each.confidence)
            by_offset[earlier.offset_s] = report.model_copy(update={"detections": detections})
        timed = [
            (entry.start_s + at_s, self._filed(each, entry)) for at_s, each in by_offset.items()
        ]
        surveys.add_reports(db, self.station, entry.key, self.model, timed)

    def _store_effort(self, db: Db, entry: Recording, reports: list[Report]) -> None:
        timeline = Timeline(
            station=self.station.name,
            source=self.finder.source,
            name=entry.key,
            zero_s=entry.start_s,
            recording=entry.key,
            model=self.model,
        )
        log = SpanLog(timeline, partial(_store_minute, db))
        log.move(entry.start_s)
        log.is_time_doubtful = entry.is_start_assumed
        for report in reports:
            log.add_interval(entry.start_s + report.offset_s, report, ())
        log.flush()

    def store(self, db: Db, result: Surveyed) -> Outcome:
        """A file that broke off is not marked as done, in case it was the card that failed."""
        file = result.file
        found = self.finder.recording(file.path, file.written_s, result.origin, result.fingerprint)
        known = identity.find_known(db, found) or identity.find_misplaced(db, found)
        entry = self._entry(db, known, found)
        self._catalogue(db, known, entry)
        if result.origin.place and not sites.place(db, entry.site):  # few of its files state one
            sites.set_place(db, entry.site, result.origin.place)
        if result.is_whole:
            self._set_done(db, file, entry)
        bookmark = self._bookmark(db, entry) if known else None
        if self._is_analysed(bookmark, entry, found):
            return "copy"
        reviewed = surveys.remove_results(db, entry.key, self.model) if bookmark else []
        self._store_reports(db, entry, result.reports, reviewed)
        self._store_effort(db, entry, result.reports)
        if self.space:
            source = (self.station.name, self.finder.source, entry.key, entry.start_s)
            embeddings.replace(db, WindowSource(self.space, *source), result.embeddings)
        done_s = found.fingerprint.sound_s
        mark = self._mark(entry, found.fingerprint)
        progress.save(db, Bookmark(entry.key, self.model, mark, done_s, done_s, finished=True))
        return "again" if bookmark else "new"
