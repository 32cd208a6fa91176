"""Which species may be reported at a place and time, and from what confidence."""

import logging
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.common.errors import UsageError
from monitor.common.place import Place, week_of_48
from monitor.models.labels import Names, read_species_list, read_thresholds
from monitor.models.model import Model
from monitor.pipeline.intervals import Interval
from monitor.settings import Settings

log = logging.getLogger(__name__)

WHOLE_YEAR = -1
SLIP_LIKENESS = 0.9  # about one letter; Corvus cornix and Corvus corax are 0.88 alike
MOST_CHECKED = 50  # more unknown names mean a list made for another model


def _columns(names: Names, given: list[str], path: Path) -> dict[int, str]:
    """A misspelling is an error. A species that the model lacks is only named: lists are shared."""
    found = {name: names.find(name) for name in given}
    unknown = [name for name, column in found.items() if column is None]
    for name in unknown if len(unknown) <= MOST_CHECKED else ():
        if hint := names.hint(name, SLIP_LIKENESS):
            raise UsageError(f"{path}: the model does not know {name!r}{hint}")
    if unknown:
        shown = ", ".join(f"{name!r}{names.hint(name)}" for name in unknown[:8])
        more = f" and {len(unknown) - 8} more" if unknown[8:] else ""
        log.warning("%s: the model does not know %s%s", path, shown, more)
    return {column: name for name, column in found.items() if column is not None}


class SpeciesFilter:
    def __init__(
        self, model: Model, settings: Settings, thresholds_if_present: Path | None = None
    ) -> None:
        self._model, self._settings = model, settings
        manifest = model.manifest
        self._names = Names(manifest.labels)
        self.min_confidence = (
            manifest.min_confidence if settings.min_confidence is None else settings.min_confidence
        )
        self._listed = np.full(len(manifest.labels), settings.species_list is None)
        if path := settings.species_list:
            self._listed[list(_columns(self._names, read_species_list(path), path))] = True
            if not self._listed.any():
                raise UsageError(
                    f"{path} names none of the model's species; see `songpost models list`"
                )
        self._likely = lru_cache(maxsize=64)(self._likely_at)
        self.path = settings.thresholds or thresholds_if_present
        self._needs_file = settings.thresholds is not None
        self._stamp: object = None
        self.problem: str | None = None  # with the thresholds file as it now stands
        self.advice: str | None = None  # once audio has come from outside the bundle's region
        self.thresholds = self._read_thresholds()

    def _file_stamp(self) -> object:
        path = self.path
        status = path.stat() if path and path.exists() else None
        return status and (status.st_mtime_ns, status.st_size)

    def _read_thresholds(self) -> Floats:
        thresholds = np.full(len(self._listed), self.min_confidence, np.float32)
        self._stamp, path = self._file_stamp(), self.path
        if path and (self._stamp or self._needs_file):
            own = read_thresholds(path)
            for column, name in _columns(self._names, list(own), path).items():
                thresholds[column] = own[name]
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
                    "presence but no species; get a model with `songpost models pull birdnet-2.4`"
                )
                log.warning("%s", self.advice)
            return None
        if not manifest.range_model:
            return self._listed
        query = np.array([[place.latitude, place.longitude, week]], np.float32)
        chances = self._model.by_label(
            manifest.range_model, self._model.session(manifest.range_model).run([query])
        )
        return np.asarray(~(chances[0] < self._settings.min_occurrence))

    def at(self, place: Place | None, time_s: float | None) -> Floats | None:
        """(labels,) of thresholds, infinite for a species left out. None outside the region."""
        place = self._settings.place or place
        if place is None:
            return self.thresholds
        week = WHOLE_YEAR if time_s is None else week_of_48(datetime.fromtimestamp(time_s, UTC))
        likely = self._likely(place, week)
        return None if likely is None else np.where(likely, self.thresholds, np.float32(np.inf))

    def of(self, interval: Interval) -> Floats | None:
        return self.at(interval.origin.place, interval.start_s)
