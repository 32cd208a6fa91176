"""Names for a station and for sources that were given none. Each lasts as long as the data folder."""

import hashlib
import logging
import os
import re
import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from monitor.audio.streams import without_passwords
from monitor.settings import Settings, SourceSettings
from monitor.station.source_specs import by_name, kind_of, path_of, unused_name
from monitor.store import importing, names, stations
from monitor.store.database import Store, StoreUnavailable

log = logging.getLogger(__name__)

DEFAULT_STATION = re.compile(r"songpost(-[0-9a-f]{6})?")
SOURCE_NAMES = "source names"

Marks = Mapping[str, list[str]]  # by name: digests, any of which identifies the source


def new_station_name(settings: Settings) -> str:
    return f"{settings.station}-{secrets.token_hex(3)}"


def _station_name(settings: Settings, store: Store) -> str:
    if "station" in settings.model_fields_set:
        return settings.station
    earlier = filter(DEFAULT_STATION.fullmatch, names.station_names(store))
    return next(earlier, new_station_name(settings))


def _adopt_imported(store: Store, name: str) -> None:
    """History that was imported before the station had a name is its own."""
    with suppress(StoreUnavailable), store.transaction() as db:
        match stations.every(db):
            case [only] if only.name != name and DEFAULT_STATION.fullmatch(only.name):
                if importing.has_only_imported(db, only):
                    log.info("the imported history is now that of %s", name)
                    importing.rename_station(db, only, name)


def _marks(source: SourceSettings, data_folder: Path) -> list[str]:
    """They outlast a new password, and a move of a folder together with the data folder."""
    if kind_of(source) in ("folder", "file"):
        path = path_of(source).absolute()
        places = [os.path.normpath(path)]
        if path.drive == data_folder.absolute().drive:
            places.append(os.path.relpath(path, data_folder))
    else:
        places = [without_passwords(source.spec.get_secret_value())]
    texts = (os.fsencode(f"{place} {source.channels}") for place in places)
    return [hashlib.sha256(text).hexdigest()[:16] for text in texts]


def _of_kind(kind: str, source_names: Collection[str]) -> list[str]:
    return [name for name in source_names if name.partition("-")[0] == kind]


def _name_of_new(kind: str, is_alone: bool, known: Marks, taken: Collection[str]) -> str:
    """The only source of its kind that there has ever been may change its address."""
    earlier = _of_kind(kind, known)
    if is_alone and len(earlier) == 1 and earlier[0] not in taken:
        return earlier[0]
    name = unused_name(kind, {*known, *taken})
    if earlier:
        log.info(
            "a new source is called %s; to go on with an earlier one, give it that `name`", name
        )
    return name


def _named_sources(settings: Settings, store: Store) -> tuple[SourceSettings, ...]:
    sources = list(by_name(settings.sources).values())
    known: Marks = names.recall(store, SOURCE_NAMES)
    chosen = {at: source.name for at, source in enumerate(sources) if source.name}
    marks = {at: _marks(each, store.folder) for at, each in enumerate(sources) if not each.name}
    for at, own in marks.items():
        for name, earlier in known.items():
            if set(own) & set(earlier) and name not in chosen.values():
                chosen[at] = name
                break
    kinds = [kind_of(source) for source in sources]
    for at in sorted(marks.keys() - chosen.keys()):
        is_alone = kinds.count(kinds[at]) == 1
        chosen[at] = _name_of_new(kinds[at], is_alone, known, chosen.values())
    now_known = {**known, **{chosen[at]: own for at, own in marks.items()}}
    if now_known != known:
        names.remember(store, SOURCE_NAMES, now_known)
    return tuple(each.model_copy(update={"name": chosen[at]}) for at, each in enumerate(sources))


def with_lasting_names(settings: Settings, store: Store) -> Settings:
    """The settings, with a name for the station and for every source."""
    station = _station_name(settings, store)
    _adopt_imported(store, station)
    named = {"station": station, "sources": _named_sources(settings, store)}
    return settings.model_copy(update=named)
