"""What `songpost survey` tells its user, before and after its work."""

import logging
import os
from typing import TextIO

from monitor.audio.files import printable
from monitor.common.text import first_few
from monitor.formats.cells import aligned
from monitor.pipeline.analyser import Analyser
from monitor.replay.filing import Outcome
from monitor.replay.site_table import Site
from monitor.replay.survey import Survey
from monitor.store import catalogue, surveys, thresholds
from monitor.store.analyses import Analysis
from monitor.store.database import Store

log = logging.getLogger(__name__)

OUTCOMES: dict[Outcome, str] = {
    "new": "analysed",
    "again": "analysed again, since their audio, site or settings had changed",
    "moved": "found again in a new place",
    "copy": "left out as copies of others",
    "known": "analysed before",
}


def tell_of_sites(sites: list[Site], analyser: Analyser) -> None:
    manifest = analyser.manifest
    if placeless := [site.name for site in sites if not site.place]:
        effect = "the place of --latitude and --longitude chooses the species there"
        if not analyser.settings.place:
            effect = "no species is ruled out there"
        log.warning(
            "no place is known for %s, so %s; give it with --sites", first_few(placeless), effect
        )
    if zoneless := [site.name for site in sites if not site.zone]:
        log.warning(
            "no zone is given for %s, so days are those of %s; set --timezone",
            first_few(zoneless),
            analyser.settings.station_zone.key,
        )
    region = manifest.region
    if region and (
        outside := [site.name for site in sites if site.place and not region.holds(site.place)]
    ):
        log.warning(
            "%s names no species outside %s, so its zeros mean nothing at %s; "
            "check the place, or choose another --model",
            manifest.name,
            region.name,
            first_few(outside),
        )


def tell_of_run(run: Survey, store: Store, analysis: Analysis) -> None:
    if run.undated:
        log.warning(
            "these files state no time, so they are filed by when they were last written: %s",
            printable(first_few(run.undated)),
        )
    with store.transaction() as db:
        missing = [path for path in catalogue.paths(db) if not os.path.lexists(path)]
    if missing:
        log.warning(
            "recordings have moved or are away: %d, such as %s. Their results are kept. "
            "For their clips, run `songpost survey` on their new folder",
            len(missing),
            printable(missing[0]),
        )
    counts = [f"{run.outcomes[key]} {text}" for key, text in OUTCOMES.items() if run.outcomes[key]]
    is_news = run.outcomes["new"] or run.outcomes["again"]
    log.info("%sfiles: %s", "" if is_news else "nothing is new; ", "; ".join(counts) or "none read")
    log.info(
        "scores are kept from %g, and count as detections from %g%s",
        analysis.lowest_confidence,
        analysis.min_confidence,
        " or their species' own threshold" if analysis.thresholds else "",
    )


def write_sites(store: Store, analysis: Analysis, out: TextIO) -> None:
    with store.transaction() as db:
        found = surveys.overview(db, analysis, thresholds.in_force(db, store.folder, analysis))
    if found:
        print(aligned([list(found[0]), *(list(row.values()) for row in found)]), file=out)
