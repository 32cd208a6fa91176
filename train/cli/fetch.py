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
    return f'{name}:"{value.replace(chr(34), "")}"'


def fetch(
    out: Annotated[
        Path, Option(help="A folder for the recordings and train.csv. The same command resumes.")
    ],
    country: Annotated[str | None, Option(help="Such as Kenya.")] = None,
    box: Annotated[str | None, Option(help="SOUTH,WEST,NORTH,EAST in degrees.")] = None,
    species_list: Annotated[Path | None, Option(help="Scientific names, one a line.")] = None,
    tags: Annotated[str, Option(help="Further search tags of xeno-canto.")] = 'len:"<180"',
    per_species: Annotated[int, Option(min=1, help="At most this many recordings of each.")] = 100,
    no_derivatives: Annotated[
        bool, Option("--no-derivatives", help="Also take recordings under ND licences.")
    ] = False,
    pause_s: Annotated[float, Option(min=0, help="Between requests.")] = 1.0,
) -> None:
    """Download training recordings from xeno-canto. Its API key goes in XENO_CANTO_KEY."""
    from monitor.models.labels import read_species_list
    from train.data.xeno_canto import KEY_VARIABLE, Downloader

    if not (country or box or species_list):
        raise UsageError("say what to fetch, with --country, --box or --species-list")
    if box and not re.fullmatch(r"(-?\d+(\.\d+)?,){3}-?\d+(\.\d+)?", box := box.replace(" ", "")):
        raise UsageError("write --box as SOUTH,WEST,NORTH,EAST, such as 45.5,5.9,47.8,10.5")
    if not (key := os.environ.get(KEY_VARIABLE)):
        raise UsageError(
            f"set {KEY_VARIABLE} to the API key on your account page at xeno-canto.org"
        )
    query = " ".join(
        filter(None, ["grp:birds", country and _tag("cnt", country), box and f"box:{box}", tags])
    )
    harvest = Downloader(out, key, per_species, no_derivatives, pause_s)
    names = (
        [line.partition("_")[0].strip() for line in read_species_list(species_list)]
        if species_list
        else []
    )
    for name in names:
        if harvest.species[name] < per_species:
            harvest.gather(f"{_tag('sp', name)} {query}", name)
        if not harvest.species[name]:
            log.warning("nothing was fetched for %s; xeno-canto may call it by another name", name)
    if not names:
        harvest.gather(query)
    for reason, number in harvest.skipped.items():
        log.info("left out: %d %s", number, reason)
    log.info("wrote %s", harvest.table)
    sys.exit(1 if harvest.skipped["failed"] or not +harvest.species else 0)
