"""Offering a published model, and settling on a language that it has brought."""

import logging
from contextlib import suppress
from datetime import datetime

from monitor.common.config import suggestion
from monitor.common.errors import SongpostError, UsageError
from monitor.common.language_codes import language_code
from monitor.common.place import week_of_48
from monitor.models.bundle import STARTER, Bundle, find_bundle, installed_folder
from monitor.models.languages import installed_languages, what_is_missing
from monitor.models.model import Model
from monitor.pipeline.species_filter import SpeciesFilter
from monitor.settings import Settings
from monitor.setup.dialogue import Dialogue
from monitor.setup.settings_file import Answers
from monitor.zoo import installing
from monitor.zoo.catalogue import CATALOGUE
from monitor.zoo.presets import Kind

log = logging.getLogger(__name__)

OFFERED: Kind = "birdnet-2.4"


def _kind(name: str) -> Kind | None:
    return next((kind for kind in CATALOGUE if kind == name), None)


def lasting_name(name: str) -> str:
    """What finds a model from any folder. Refuses one that is neither here nor in the catalogue."""
    if _kind(name):
        return name
    folder = find_bundle(name)
    if not folder.exists():
        known = ["starter", *CATALOGUE, *(path.name for path in installed_folder().glob("[!.]*"))]
        hint = suggestion(name, known) or "; see `songpost models list`"
        raise UsageError(f"there is no model {name!r}{hint}")
    Bundle.load(folder)
    is_installed = folder == STARTER or folder.parent == installed_folder()
    return folder.name if is_installed else str(folder.absolute())


def _is_installed(kind: Kind) -> bool:
    with suppress(SongpostError):
        Bundle.load(installing.folder_for(kind))
        return True
    return False


def _agrees_to_download(dialogue: Dialogue, kind: Kind) -> bool:
    entry = CATALOGUE[kind]
    log.info("%s knows %s. %s", kind, entry.summary, installing.terms_of(kind))
    if "-NC-" in installing.terms_of(kind):
        log.info("That licence rules out commercial use.")
    return dialogue.confirm(f"Accept the licence and download {entry.size_mb} MB?", default=True)


def choose_model(
    dialogue: Dialogue, named: str | None, earlier: Settings, language: str
) -> Answers:
    """Pulls the model if need be. Without a yes or a network, the earlier one stays."""
    name = named or (OFFERED if earlier.model == "starter" else earlier.model)
    answers = {"model": name} if name != earlier.model else {}
    kind = _kind(name)
    if kind is None:
        return answers
    is_installed = _is_installed(kind)
    lacks_names = what_is_missing(language) and not installed_languages()
    if is_installed and not lacks_names:
        return answers
    if is_installed:
        log.info("%s is installed, but its translations are not.", kind)
    if _agrees_to_download(dialogue, kind):
        try:
            if is_installed:
                installing.pull_translations(kind)
            else:
                installing.pull(kind)
            return answers
        except (SongpostError, OSError) as error:
            log.warning("%s could not be downloaded: %s", kind, error)
            again = "songpost setup" if kind == OFFERED else f"songpost setup --model {kind}"
            log.info("Check the network, and run `%s` again. Your answers are kept.", again)
    if is_installed:
        return answers
    return {"model": None} if name == earlier.model else {}


def settle_language(dialogue: Dialogue, language: str, *, is_chosen: bool) -> Answers:
    """A chosen language is kept while there are no names at all, since a later run may get them."""

    def installed(typed: str) -> str:
        if missing := what_is_missing(typed):
            raise UsageError(missing)
        return language_code(typed)

    missing = what_is_missing(language)
    if not missing:
        return {"language": language}
    if not is_chosen:
        return {}
    if installed_languages() and not dialogue.is_interactive:
        raise UsageError(missing)
    log.warning("%s", missing)
    if installed_languages():
        language = dialogue.ask("Language of the birds' names", "en", installed) or "en"
    return {"language": language}


def describe_model(settings: Settings) -> None:
    """Say what the station can name, here and now."""
    model = Model(Bundle.load(find_bundle(settings.model)))
    unlisted = settings.model_copy(update={"species_list": None, "thresholds": None})
    species_filter = SpeciesFilter(model, unlisted)
    known = f"The model is {settings.model}, with {len(model.manifest.labels)} species"
    likely = None
    if settings.place:
        week = week_of_48(datetime.now(settings.station_zone))
        likely = species_filter.in_week(settings.place, week)
    if likely is not None and model.manifest.range_model:
        log.info("%s, of which %d are likely there this week.", known, (likely <= 1).sum())
    elif model.manifest.range_model:
        log.info("%s. With no place, it may name birds of any continent.", known)
    else:
        log.info("%s.", known)
    for note in species_filter.notes:
        log.warning("%s", note)
