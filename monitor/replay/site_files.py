"""Sorting the files in a survey's folder into sites."""

import logging
import os
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path, PurePath

from monitor.audio.decode import AudioFile
from monitor.audio.files import UnreadFormats, printable, recordings_in
from monitor.audio.metadata import read_metadata
from monitor.common.errors import SongpostError
from monitor.common.files import real_path
from monitor.common.place import Place
from monitor.common.text import first_few, tidy
from monitor.replay.examining import clips_folder
from monitor.replay.site_table import Folder, Site, spelling
from monitor.store.database import FILE

log = logging.getLogger(__name__)

FILES_ASKED = 32  # of a site, for the place that they state
SAME_SITE_DEGREES = 0.05  # some 5 km


def files_by_folder(root: str) -> dict[Folder, list[str]]:
    """Each name begins with `root`, as it was given. Songpost's own clips are left out."""
    found: dict[Folder, list[str]] = {}
    for parent, names in groupby(recordings_in(root, UnreadFormats()), os.path.dirname):
        if not clips_folder(real_path(Path(parent))):
            found.setdefault(PurePath(parent).relative_to(root).parts, []).extend(names)
    return found


def _subfolders(root: Path) -> Iterator[str]:
    for path in sorted(root.iterdir()):
        is_hidden = path.name.startswith((".", "$", "System Volume Information"))
        is_songposts = os.path.lexists(path / FILE) or clips_folder(real_path(path))
        if path.is_dir() and not is_hidden and not is_songposts:
            yield path.name


def _site_name(folder_name: str) -> str:
    return tidy(printable(folder_name)) or "site"


def own_name(root: Path) -> str:
    return _site_name(Path(os.path.abspath(root)).name)  # noqa: PTH100 - a link keeps its name


def sites_of_subfolders(root: Path, files: dict[Folder, list[str]]) -> list[Site]:
    """A folder whose recordings all lie directly in it is one card, and so one site."""
    if list(files) == [()]:
        return [Site(name=own_name(root), folders=((),))]
    names = {spelling(_site_name(name)): _site_name(name) for name in _subfolders(root)}
    return [Site(name=name, folders=((name,),)) for name in names.values()]


def files_by_site(
    root: Path, files: dict[Folder, list[str]], sites: Sequence[Site]
) -> dict[str, list[str]]:
    """By the name of each site that has some. Other files, and other sites, are named in the log."""
    owners = {tuple(map(spelling, each)): site.name for site in sites for each in site.folders}
    if list(files) == [()] and (owner := owners.get((spelling(own_name(root)),))):
        owners[()] = owner
    found: dict[str, list[str]] = {}
    strays: dict[Folder, list[str]] = {}
    for folder, names in files.items():
        path = tuple(spelling(_site_name(name)) for name in folder)
        nearest = (owners.get(path[:depth]) for depth in range(len(path), -1, -1))
        if owner := next(filter(None, nearest), None):
            found.setdefault(owner, []).extend(names)
        else:
            strays.setdefault(folder[:1], []).extend(names)
    for names in strays.values():
        log.warning("no site has these files, so they are left out: %s", _listed(names))
    for site in sites:
        if site.name not in found:
            folders = [str(root.joinpath(*folder)) for folder in site.folders]
            log.warning("the site %s has no recordings in %s", site.name, _listed(folders))
    return found


def _listed(names: list[str]) -> str:
    return printable(first_few(names))


def _stated_places(names: Sequence[str]) -> Iterator[Place]:
    step = max((len(names) - 1) / (FILES_ASKED - 1), 1)
    for number in range(min(len(names), FILES_ASKED)):
        with suppress(SongpostError), AudioFile(Path(names[round(number * step)])) as file:
            notes = file.riff.notes if file.riff else {}
            if place := read_metadata(file.path.stem, file.tags, notes).place:
                yield place


def stated_place(site: str, names: Sequence[str]) -> Place | None:
    """The middle one of the places that some of the files state, since a first fix may be poor."""
    places = list(_stated_places(names))
    if not places:
        return None
    latitude = statistics.median(place.latitude for place in places)
    longitude = statistics.median(place.longitude for place in places)

    def distance(place: Place) -> float:
        return max(abs(place.latitude - latitude), abs(place.longitude - longitude))

    if max(map(distance, places)) > SAME_SITE_DEGREES:
        log.warning(
            "the files of %s state places that are far apart; "
            "give each site a folder of its own, or give its place with --sites",
            site,
        )
    return min(places, key=distance)
