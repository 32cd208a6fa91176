"""A survey's sites, and the table in which users list them."""

import os
from pathlib import Path, PurePath

from pydantic import BaseModel, ConfigDict

from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.common.tables import Row, Table, listed_path, read_table
from monitor.common.text import tidy
from monitor.common.zones import find_zone

SITE = ("site", "site_name", "site_id")
LATITUDE = ("latitude", "lat")
LONGITUDE = ("longitude", "lon", "long", "lng")
ELEVATION = ("elevation_m", "elevation", "altitude_m", "altitude")
ZONE = ("timezone", "time_zone", "tz")
LONGEST_NAME = 200

type Folder = tuple[str, ...]  # the names that lead to it from the survey's folder


class Site(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    folders: tuple[Folder, ...] = ()
    place: Place | None = None
    zone: str | None = None  # only if someone has stated it


def spelling(name: str) -> str:
    """The same for a name however it was typed, or stored by a file system."""
    return tidy(name).casefold()


def _within(row: Row, columns: tuple[str, ...], unit: str, low: int, high: int) -> float | None:
    value = row.number(*columns, unit=unit)
    if value is not None and not low <= value <= high:
        raise row.error(f"{columns[0]} is {row.text(*columns)!r}, which is not in {low} to {high}")
    return value


def _place(row: Row) -> Place | None:
    latitude = _within(row, LATITUDE, "latitude", -90, 90)
    longitude = _within(row, LONGITUDE, "longitude", -180, 180)
    if (latitude is None) != (longitude is None):
        raise row.error("give both latitude and longitude, or neither")
    if latitude is None or longitude is None:
        return None
    if latitude == longitude == 0:
        raise row.error(
            "0, 0 is what a receiver without a fix says; give the place, or leave it out"
        )
    return Place(latitude, longitude, _within(row, ELEVATION, "m", -500, 9000))


def _zone(row: Row) -> str | None:
    text = row.text(*ZONE)
    try:
        return find_zone(text).key if text else None
    except ValueError as error:
        raise row.error(str(error)) from None


def _folder(row: Row, site: str, root: Path | None) -> Folder:
    """A folder may be given from the survey's folder, from the table's own, or in full."""
    typed = row.text("folder")
    if not typed or not root:
        return (site,)
    paths = [listed_path(row, typed, base) for base in (root, row.table.path.parent)]
    for path in sorted(paths, key=lambda path: not path.is_dir()):
        for resolve in (os.path.abspath, os.path.realpath):
            if PurePath(resolve(path)).is_relative_to(resolve(root)):
                return PurePath(resolve(path)).relative_to(resolve(root)).parts
    raise row.error(f"the folder {typed!r} is not within {root}")


def _site(row: Row, table: Table, root: Path | None) -> Site:
    name = tidy(row.cells.get(table.among(SITE)[0], ""))  # which may well be `NA`
    if not name:
        raise row.error("the site has no name")
    if len(name) > LONGEST_NAME:
        raise row.error(f"a site's name may have at most {LONGEST_NAME} characters")
    return Site(name=name, folders=(_folder(row, name, root),), place=_place(row), zone=_zone(row))


def _joined(earlier: Site, site: Site, row: Row) -> Site:
    """A site has a row for each of its folders."""
    if earlier.place and site.place and earlier.place != site.place:
        raise row.error(f"{site.name!r} already has another place; give each place its own name")
    if earlier.zone and site.zone and earlier.zone != site.zone:
        raise row.error(f"{site.name!r} already has another zone")
    return Site(
        name=earlier.name,
        folders=(*earlier.folders, *site.folders),
        place=earlier.place or site.place,
        zone=earlier.zone or site.zone,
    )


def read_site_table(path: Path, root: Path | None = None) -> list[Site]:
    """`root` is the folder that is surveyed. Without it, the column `folder` is not read."""
    table = read_table(path, SITE, LATITUDE, LONGITUDE)
    sites: dict[str, Site] = {}
    owners: dict[Folder, str] = {}
    for row in table:
        site = _site(row, table, root)
        folder = tuple(map(spelling, site.folders[0]))
        key = spelling(site.name)
        sites[key] = _joined(sites[key], site, row) if key in sites else site
        if (owner := owners.setdefault(folder, key)) != key:
            raise row.error(f"its folder is already that of {sites[owner].name!r}")
    if not sites:
        raise UsageError(f"{path} lists no sites")
    return list(sites.values())
