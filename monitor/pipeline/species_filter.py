"""Which species may be reported at a place and time, and from what confidence."""

import logging
from collections.abc import Iterable
from datetime import date, datetime, tzinfo
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.common.errors import UsageError
from monitor.common.place import Place, week_of_48
from monitor.common.text import MOST_NAMED, first_few
from monitor.models.bundle import Manifest
from monitor.models.labels import Names, read_species_list, read_thresholds
from monitor.models.model import Model
from monitor.models.translation import UNTRANSLATED, Translation
from monitor.pipeline.intervals import Interval
from monitor.settings import Settings

log = logging.getLogger(__name__)

WHOLE_YEAR = -1
WEEKS = range(1, 49)
MOST_CHECKED = 50  # more unknown names mean a list made for another model


def listed_columns(names: Names, lines: Iterable[str], path: Path | str) -> dict[str, set[int]]:
    """The species on each line.

    A misspelling is an error. A species that the model lacks is only named: lists are shared.
    """
    columns: dict[str, set[int]] = {}
    unknown = []
    for line in lines:
        found = {name: names.column(name) for name in names.split(line)}
        columns[line] = {column for column in found.values() if column is not None}
        unknown += [name for name, column in found.items() if column is None]
    for name in unknown if len(unknown) <= MOST_CHECKED else ():
        if meant := names.meant_by(name):
            raise UsageError(f"{path}: the model does not know {name!r}; did you mean {meant!r}?")
    if unknown:
        hinted = [f"{name!r}{names.hint(name)}" for name in unknown[:MOST_NAMED]]
        shown = first_few(hinted + unknown[MOST_NAMED:])
        log.warning("%s: the model does not know %s", path, shown)
    return columns


def _own_thresholds(names: Names, path: Path) -> dict[int, float]:
    """By column. A species may be given under two of its names, but not with two thresholds."""
    given = read_thresholds(path)
    name_of: dict[int, str] = {}
    for name, columns in listed_columns(names, given, path).items():
        if columns and names.find(name) is None:
            raise UsageError(f"{path}: {name!r} names several species; give each its own line")
        for column in columns:
            earlier = name_of.setdefault(column, name)
            if given[earlier] != given[name]:
                raise UsageError(
                    f"{path}: {earlier!r} and {name!r} are one species, with two thresholds; "
                    "keep one of them"
                )
    return {column: given[name] for column, name in name_of.items()}


def _notes(manifest: Manifest, place: Place | None) -> list[str]:
    """What the model makes of the place, or of the lack of one, where a user would expect more."""
    if manifest.region and not place:
        return [
            f"{manifest.name} knows only {len(manifest.labels)} birds of {manifest.region.name}, "
            "and no place is set, so any other bird is missed or given a wrong name; "
            "`songpost setup` sets the place and offers BirdNET"
        ]
    if place and not manifest.region and not manifest.range_model:
        return [
            f"{manifest.name} has no range model, so the place leaves out no species; "
            "pull it again, or import it with --range-model"
        ]
    return []


class SpeciesFilter:
    def __init__(
        self,
        model: Model,
        settings: Settings,
        thresholds_if_present: Path | None = None,
        translation: Translation = UNTRANSLATED,
    ) -> None:
        self._model, self._settings = model, settings
        manifest = model.manifest
        self._names = translation.names(manifest.labels)
        self.min_confidence = (
            manifest.min_confidence if settings.min_confidence is None else settings.min_confidence
        )
        self._listed = np.full(len(manifest.labels), settings.species_list is None)
        if path := settings.species_list:
            for columns in listed_columns(self._names, read_species_list(path), path).values():
                self._listed[list(columns)] = True
            if not self._listed.any():
                raise UsageError(
                    f"{path} names none of the model's species; see `songpost models list`"
                )
            taught = zip(manifest.taught, self._listed[manifest.first_taught :], strict=True)
            if unlisted := [name for name, is_listed in taught if not is_listed]:
                log.warning("%s leaves out the taught %s; add it there", path, first_few(unlisted))
        self._likely = lru_cache(maxsize=64)(self._likely_at)
        self.path = settings.thresholds or thresholds_if_present
        self._needs_file = settings.thresholds is not None
        self._stamp: object = None
        self.problem: str | None = None  # with the thresholds file as it now stands
        self.advice: str | None = None  # once audio has come from outside the bundle's region
        self.notes = _notes(manifest, settings.place)
        self.thresholds = self._read_thresholds()

    def _file_stamp(self) -> object:
        path = self.path
        status = path.stat() if path and path.exists() else None
        return status and (status.st_mtime_ns, status.st_size)

    def _read_thresholds(self) -> Floats:
        thresholds = np.full(len(self._listed), self.min_confidence, np.float32)
        self._stamp, path = self._file_stamp(), self.path
        if path and (self._stamp or self._needs_file):
            for column, threshold in _own_thresholds(self._names, path).items():
                thresholds[column] = threshold
        return np.where(self._listed, thresholds, np.float32(np.inf))

    def refresh(self) -> None:
        """Reread the thresholds file if it has changed. A bad edit leaves the old ones in force."""
        if self._file_stamp() != self._stamp:
            try:
                self.thresholds, self.problem = self._read_thresholds(), None
                log.info("read new thresholds from %s", self.path)
            except UsageError as error:
                self.problem = (
                    "the thresholds file has an error, so the earlier ones hold; see the log"
                )
                log.error("%s", error)

    def _likely_at(self, place: Place, week: int) -> NDArray[np.bool_] | None:
        manifest = self._model.manifest
        if manifest.region and not manifest.region.holds(place):
            if not self.advice:
                self.advice = (
                    f"{manifest.name} knows only the birds of {manifest.region.name}, so here it reports "
                    "presence but no species; `songpost setup` offers BirdNET, which knows the birds "
                    "of the world"
                )
                log.warning("%s", self.advice)
            is_taught = np.arange(len(manifest.labels)) >= manifest.first_taught
            return is_taught if manifest.taught else None
        if not manifest.range_model:
            return self._listed
        return np.asarray(~(self.occurrence(place, week) < self._settings.min_occurrence))

    def occurrence(self, place: Place, week: int) -> Floats:
        """(labels,) of how likely each species is, NaN where no range model says."""
        graph = self._model.manifest.range_model
        if graph is None:
            return np.full(len(self._listed), np.nan, np.float32)
        weeks = WEEKS if week == WHOLE_YEAR and graph.pools_weeks else [week]
        queries = np.array([[place.latitude, place.longitude, each] for each in weeks], np.float32)
        chances = self._model.session(graph).run([queries]).max(axis=0, keepdims=True)
        return np.asarray(self._model.by_label(graph, chances)[0])

    def prepare_year(self) -> None:
        """Find every week's species at the station's place, so that no range model stays in memory."""
        place = self._settings.place
        if place is None:
            return
        for week in (*WEEKS, WHOLE_YEAR):
            self._likely(place, week)
        if graph := self._model.manifest.range_model:
            self._model.unload(graph)

    def in_week(self, place: Place, week: int) -> Floats | None:
        """(labels,) of thresholds, infinite for a species left out. None outside the region."""
        likely = self._likely(place, week)
        return None if likely is None else np.where(likely, self.thresholds, np.float32(np.inf))

    @cached_property
    def _station_zone(self) -> tzinfo:
        return self._settings.station_zone

    def at(
        self, place: Place | None, time_s: float | None, day: date | None = None
    ) -> Floats | None:
        """As `in_week`, for audio whose recorder gave `place`.

        The week is that of the local `day`, or else that of `time_s` in the station's zone.
        """
        place = self._settings.place_for(place)
        if place is None:
            return self.thresholds
        if day is None and time_s is not None:
            day = datetime.fromtimestamp(time_s, self._station_zone).date()
        return self.in_week(place, WHOLE_YEAR if day is None else week_of_48(day))

    def of(self, interval: Interval) -> Floats | None:
        return self.at(interval.origin.place, interval.start_s, interval.local_day)
