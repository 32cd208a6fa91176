"""`songpost clips`"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from monitor.cli import options, selection
from monitor.common.errors import SongpostError, UsageError
from monitor.formats.outputs import check_folder
from monitor.models.labels import Label
from monitor.models.translation import Translation, translation_of
from monitor.store import species, thresholds
from monitor.store.database import Db, reading
from monitor.store.garbled import garbled_as_damage
from monitor.store.query import DetectionQuery
from monitor.store.site_map import SiteMap

log = logging.getLogger(__name__)

USUAL_BEST = 10
MOST_CLIPS = 100_000  # of a species


def _chosen_species(db: Db, names: list[str], translation: Translation) -> dict[int, Label]:
    """By id: those of these names, or with none, all."""
    labels = species.labels(db)
    ids = list(labels)
    known = translation.names(list(species.labels(db, untranslated=True).values()))
    chosen = {}
    for name in names:
        column = known.find(name)
        if column is None:
            raise UsageError(f"the store has no {name!r}{known.hint(name)}")
        chosen[ids[column]] = labels[ids[column]]
    return dict(sorted((chosen or labels).items(), key=lambda each: each[1].scientific_name))


def clips(
    context: Context,
    output: Annotated[Path, Option(help="The folder to write into; each species gets its own.")],
    data_dir: options.DataDir = None,
    best: Annotated[
        int | None,
        Option(min=1, max=MOST_CLIPS, help="The surest of each species; by default 10."),
    ] = None,
    sample: Annotated[
        int | None,
        Option(
            min=1,
            max=MOST_CLIPS,
            help="Instead, this many of each species from all confidences, the low ones too.",
        ),
    ] = None,
    each_site: Annotated[bool, Option("--each-site", help="Take that many at every site.")] = False,
    site: Annotated[list[str] | None, Option(help="Only this site. May be repeated.")] = None,
    only: Annotated[
        list[str] | None, Option("--species", help="Only this species. May be repeated.")
    ] = None,
    min_confidence: Annotated[
        float | None, Option(help="Leave out unreviewed detections under this confidence.")
    ] = None,
    thresholds_file: Annotated[
        Path | None, Option("--thresholds", help="A file of thresholds by species.")
    ] = None,
    survey_model: Annotated[
        str | None, Option("--model", help="Of a survey's models; by default the last that ran.")
    ] = None,
    config: options.ConfigOption = None,
    language: options.Language = None,
    species_names: options.SpeciesNames = None,
) -> None:
    """Write clips to listen to: each species' best, or a sample across confidences."""
    from monitor.station.clip_folder import ClipFolder
    from monitor.store.clip_choices import candidates

    if best and sample:
        raise UsageError("give either --best or --sample")
    settings = options.settings_of(context)
    data_folder = settings.data_folder()
    translation = translation_of(settings)
    check_folder("--output", output, [data_folder])
    with garbled_as_damage(data_folder), reading(data_folder, translation) as db:
        stations, analysis = selection.chosen_stations(db, None, survey_model, replay=False)
        if sample and analysis and min_confidence is None and not thresholds_file:
            query = DetectionQuery(stations)
        else:
            in_force = thresholds.in_force(
                db,
                data_folder,
                analysis,
                min_confidence=min_confidence,
                file=thresholds_file,
                translation=translation,
            )
            query = DetectionQuery(stations, thresholds=in_force)
        site_map = SiteMap(db, stations)
        sites = selection.chosen_sites(site_map, site or [])
        groups = [[each] for each in sites] if each_site else [sites]
        queries = [selection.narrowed(query, site_map, group, None, None) for group in groups]
        labels = _chosen_species(db, only or [], translation)
        with ClipFolder(output, db, data_folder, site_map, stations, settings.clips) as folder:
            for species_id, label in labels.items():
                for each in queries:
                    of_species = replace(each, species=species_id)
                    found = candidates(db, of_species, is_sample=bool(sample), is_kept=not analysis)
                    folder.add(label, found, sample or best or USUAL_BEST)
    if folder.withheld:
        log.info("passed over %d clips that may hold a human voice", folder.withheld)
    if folder.written:
        log.info("wrote %d clips to %s", folder.written, output)
    elif not folder.missing:
        log.warning("no detection has a clip to write; try a lower --min-confidence")
    if folder.missing:
        raise SongpostError(f"{len(folder.missing)} clips are left out. {folder.missing[0]}")
