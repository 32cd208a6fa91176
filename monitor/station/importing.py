"""Moving a station's history from BirdNET-Pi or BirdNET-Go into a data folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import real_path, scratch_folder
from monitor.common.text import first_few
from monitor.formats.foreign_history import ForeignHistory
from monitor.models.bundle import MANIFEST, STARTER, Bundle, find_bundle, installed_folder
from monitor.models.labels import Label
from monitor.settings import Settings, slug
from monitor.station.imported_clips import ClipFiles, bring_clips, usual_folders
from monitor.station.naming import new_station_name
from monitor.store import analyses, ingest, sites, stations
from monitor.store.birdnet_databases import check_is_database, open_copy
from monitor.store.clips import clip_path
from monitor.store.database import Db, Store
from monitor.store.importing import Import, has_only_imported, interruptible
from monitor.store.stations import StationRow
from monitor.zoo.label_files import OTHER_SOUNDS

log = logging.getLogger(__name__)

CLIP_TROUBLES = {
    "withheld": "were withheld, because a voice is heard in them",
    "unreadable": "cannot be read as audio",
    "dropped": "had no room; to bring them, raise clips.quota_mb or free some disk, and import again",
}


def _known_labels(settings: Settings) -> Iterator[Label]:
    """Those of the station's model first, so that a bird has one name before and after the move."""
    installed = sorted(path.parent for path in installed_folder().glob(f"[!.]*/{MANIFEST}"))
    for folder in dict.fromkeys([find_bundle(settings.model), *installed, STARTER]):
        with suppress(SongpostError):
            yield from Bundle.load(folder).manifest.labels


def _station(db: Db, settings: Settings, zone: ZoneInfo) -> StationRow:
    """The one that is named, or else the folder's only one. One that has never run takes the zone."""
    if analyses.every(db):
        raise UsageError(f"{settings.data_folder()} holds a survey; choose another --data-dir")
    names = [station.name for station in stations.every(db)]
    if "station" in settings.model_fields_set:
        name = settings.station
    elif names[1:]:
        raise UsageError(f"say with --station whose history it is: {first_few(names)}")
    else:
        name = names[0] if names else new_station_name(settings)
    known = stations.find(db, name)
    if not known or has_only_imported(db, known):
        ingest.set_zone(db, name, zone)
    return stations.find_or_add(db, name)


@dataclass(frozen=True)
class Move:
    database: Path
    zone: ZoneInfo  # of the other program's clock
    settings: Settings
    clips_folder: Path | None = None
    is_replacing: bool = False

    def _clip_folders(self, program: str) -> list[Path]:
        given = self.clips_folder
        folders = [real_path(given)] if given else usual_folders(self.database, program)
        data_folder = real_path(self.settings.data_folder())
        for folder in folders:
            if folder == data_folder / "clips":
                raise UsageError(
                    f"{folder} would hold the clips of both {program} and Songpost; "
                    "keep the database and its clips outside --data-dir"
                )
        return folders

    def _store_detections(self, store: Store, history: ForeignHistory) -> Import:
        """All of them, or none."""
        with store.transaction() as db:
            station = _station(db, self.settings, self.zone)
            job = Import(db, station, slug(history.program))
            removed_clips = job.remove_earlier() if self.is_replacing else []
            if other := job.other_zone(self.zone):
                raise UsageError(
                    f"{history.program}'s history was imported with --timezone {other}, and another "
                    "zone would add it a second time; if that zone was wrong, add --replace"
                )
            stored = job.add(history.arrivals(job.species_id), self.zone)
            if history.unreadable and not history.taken:
                raise UsageError(
                    f"no row of {self.database} has a date such as 2025-05-01, a time such as "
                    "04:32:05, a name and a confidence from 0 to 1, so nothing was imported"
                )
            if history.place and not sites.place(db, station.name):
                sites.set_place(db, station.name, history.place)
        for report_id in removed_clips:
            clip_path(store.folder, report_id).unlink(missing_ok=True)
        history.tell_of_doubts()
        print(
            f"Imported {stored.detections} detections of {stored.species} species, and "
            f"{stored.reviews} reviews, from {history.program} into the station {station.name}."
        )
        if repeated := history.taken - stored.detections:
            print(f"{repeated} rows were here already, or repeat another row.")
        return job

    def _store_clips(self, store: Store, job: Import, folders: Sequence[Path]) -> None:
        files = ClipFiles(folders)
        with store.transaction():
            named = job.named_clips()
            at_hand = 0
            if files:
                job.keep_clips_at_hand(files.has)
                at_hand = job.named_clips()
            wanted = job.wanted_clips() if at_hand else []
        if named and not at_hand:
            log.warning("none of its clips was found; import again with --clips and their folder")
        elif named > at_hand:
            print(f"{named - at_hand} clips that the database names are no longer in their folder.")
        if wanted:
            results = bring_clips(store, self.settings.clips, wanted, files)
            print(f"Imported {results['saved']} clips.")
            for result, trouble in CLIP_TROUBLES.items():
                if results[result]:
                    log.warning("%d clips %s", results[result], trouble)

    def run(self) -> None:
        check_is_database(self.database)
        if self.clips_folder and not self.clips_folder.is_dir():
            raise UsageError(f"--clips {self.clips_folder} is not a folder")
        data_folder = self.settings.data_folder()
        with scratch_folder(data_folder) as scratch, open_copy(self.database, scratch) as database:
            folders = self._clip_folders(database.program)
            history = ForeignHistory(
                database, self.zone, _known_labels(self.settings), OTHER_SOUNDS
            )
            with Store(data_folder) as store, interruptible():
                job = self._store_detections(store, history)
                if self.settings.clips.enabled:
                    self._store_clips(store, job, folders)
