"""`songpost fetch`"""

import logging
import os
import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from monitor.common.errors import UsageError

log = logging.getLogger(__name__)


def _tag(name: str, value: str) -> str:
    unquoted = value.replace('"', "")
    return f'{name}:"{unquoted}"'


def _query(country: str | None, box: str | None, tags: str) -> str:
    parts = ["grp:birds"]
    if country:
        parts.append(_tag("cnt", country))
    if box:
        box = box.replace(" ", "")
        if not re.fullmatch(r"(-?\d+(\.\d+)?,){3}-?\d+(\.\d+)?", box):
            raise UsageError("write --box as SOUTH,WEST,NORTH,EAST, such as 45.5,5.9,47.8,10.5")
        parts.append(f"box:{box}")
    if tags:
        parts.append(tags)
    return " ".join(parts)


def fetch(
    out: Annotated[
        Path, Option(help="A folder for the recordings and train.csv. The same command resumes.")
    ],
    country: Annotated[str | None, Option(help="Such as Kenya.")] = None,
    box: Annotated[str | None, Option(help="SOUTH,WEST,NORTH,EAST in degrees.")] = None,
    species_list: Annotated[Path | None, Option(help="Scientific names, one a line.")] = None,
    tags: Annotated[str, Option(help="Further search tags of xeno-canto.")] = 'len:"<180"',
    per_species: Annotated[int, Option(min=1, help="At most this many recordings of each.")] = 100,
    include_nd: Annotated[
        bool, Option("--include-nd", help="Also take recordings whose licence forbids derivatives.")
    ] = False,
    pause_s: Annotated[float, Option(min=0, max=3600, help="Between requests.")] = 1.0,
) -> None:
    """Download training recordings from xeno-canto. Its API key goes in XENO_CANTO_KEY."""
    from monitor.formats.outputs import check_files, check_folder
    from monitor.models.labels import Names, read_species_list
    from train.data.xeno_canto import KEY_VARIABLE, TABLE, Downloader

    if not (country or box or species_list):
        raise UsageError("say what to fetch, with --country, --box or --species-list")
    query = _query(country, box, tags)
    key = os.environ.get(KEY_VARIABLE)
    if not key:
        raise UsageError(
            f"set {KEY_VARIABLE} to the API key on your account page at xeno-canto.org"
        )
    check_folder("--out", out)
    check_files({"--out": out / TABLE}, [species_list])
    downloader = Downloader(out, key, per_species, include_nd, pause_s)
    if species_list:
        lines = read_species_list(species_list)
        for written in (name for line in lines for name in Names(()).split(line)):
            name = written.partition("_")[0].strip()
            if not downloader.has_enough(name):
                downloader.gather(f"{_tag('sp', name)} {query}", name)
            if not downloader.species[name]:
                log.warning(
                    "nothing was fetched for %s; xeno-canto may call it by another name", name
                )
    else:
        downloader.gather(query)
    for reason, number in downloader.skipped.items():
        log.info("left out: %d %s", number, reason)
    log.info("wrote %s", downloader.table)
    sys.exit(1 if downloader.skipped["failed"] or not downloader.species else 0)
