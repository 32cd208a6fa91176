"""Birds' names in the user's language.

A species is its scientific name everywhere. The pipeline and the store hold the model's own common
names, and a name is translated only on its way out. So a change of language changes no history.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from monitor.common.text import first_few
from monitor.messages import Detection, Report, Sighting
from monitor.models import languages
from monitor.models.labels import Label, Names
from monitor.models.name_files import by_species, read_names, species_key
from monitor.settings import Settings

log = logging.getLogger(__name__)

MOST_CHECKED = 50  # more unknown species mean a file made for another model


@dataclass(frozen=True)
class Translation:
    """A species that it lacks keeps the name that it has."""

    by_species: Mapping[str, str] = field(default_factory=dict)  # under `species_key`
    language: str | None = None  # its code, where that is known

    def __bool__(self) -> bool:
        return bool(self.by_species)

    def common_name(self, scientific_name: str, otherwise: str) -> str:
        return self.by_species.get(species_key(scientific_name), otherwise)

    def of[T: (Label, Detection, Sighting)](self, named: T) -> T:
        name = self.common_name(named.scientific_name, named.common_name)
        if name == named.common_name:
            return named
        return named.model_copy(update={"common_name": name})

    def of_labels(self, labels: Sequence[Label]) -> Sequence[Label]:
        return [self.of(label) for label in labels] if self else labels

    def of_report(self, report: Report) -> Report:
        if not self or not report.detections:
            return report
        detections = [self.of(each) for each in report.detections]
        return report.model_copy(update={"detections": detections})

    def of_reports(self, reports: Iterator[Report]) -> Iterator[Report]:
        return (self.of_report(report) for report in reports) if self else reports

    def names(self, labels: Sequence[Label]) -> Names:
        """Finds these labels by their translated names too."""
        if not self:
            return Names(labels)
        translated = [self.common_name(label.scientific_name, "") for label in labels]
        return Names(labels, translated, self.by_species.values())


UNTRANSLATED = Translation()


def _warn_of_unused(own: Mapping[str, str], labels: Sequence[Label], source: object) -> None:
    """A file may name species that the model lacks, but a slip would pass unseen."""
    known = {species_key(label.scientific_name) for label in labels}
    unknown = [name for name in own if species_key(name) not in known]
    if len(unknown) == len(own):
        log.warning("%s has the scientific name of none of the model's species", source)
    if unknown and len(unknown) <= MOST_CHECKED:
        names = Names(labels)
        meant = {name: names.meant_by(name) for name in unknown}
        if slips := [f"{name!r} for {right!r}" for name, right in meant.items() if right]:
            log.warning("%s seems to have %s", source, first_few(slips))


def translation_of(settings: Settings, labels: Sequence[Label] = ()) -> Translation:
    """The user's own names over those of the language. The file is checked against any `labels`.

    A language that is not installed is only warned of, so that a station still listens.
    """
    names: dict[str, str] = {}
    if language := settings.language:
        if installed := languages.find_language(language):
            names = languages.installed_names(installed)
        elif not settings.species_names and (missing := languages.what_is_missing(language)):
            log.warning("%s. Until then the names are the model's own", missing)
    if path := settings.species_names:
        own = read_names(path)
        names |= by_species(own)
        if labels:
            _warn_of_unused(own, labels, path)
    return Translation(names, language)
