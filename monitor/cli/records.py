"""`songpost records`"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal, TextIO

from typer import Context, Option

from monitor.cli import options
from monitor.cli.inputs import settings_inputs
from monitor.cli.selection import chosen_sites, chosen_stations, given_places, narrowed
from monitor.common.errors import UsageError
from monitor.formats.cells import plain
from monitor.formats.destination import names_folder, opened
from monitor.formats.outputs import check_files, check_folder
from monitor.formats.places import Places
from monitor.formats.provenance import Provenance
from monitor.formats.stored import Summary, stored_reports, with_whole_path, write_stored_summary
from monitor.formats.stored_csv import write_stored_csv
from monitor.formats.summaries import check_summary_format
from monitor.formats.tables import write_reports
from monitor.models.translation import Translation, translation_of
from monitor.store.database import reading
from monitor.store.garbled import garbled_as_damage
from monitor.store.query import DetectionQuery, Thresholds
from monitor.store.records import Records
from monitor.store.site_map import SiteMap
from monitor.store.thresholds import REVIEWED, in_force

log = logging.getLogger(__name__)

Form = Literal[
    "jsonl", "csv", "raven", "audacity", "table", "occupancy", "camtrap-dp", "dwc", "ebird"
]
PACKAGES = {"camtrap-dp": "camtrap-dp", "dwc": "dwc.zip"}  # with the default output of each


def _check_as_published(form: str, *others: object) -> None:
    """Only a table with a column for the verdict may hold rejected detections."""
    has_verdicts = form in ("csv", "raven", "jsonl", "table")
    if not has_verdicts or any(other is not None for other in others):
        raise UsageError(
            "--as-published lists every detection, as csv, raven, jsonl or table, "
            "with no summary and no threshold"
        )


@dataclass(frozen=True)
class _Export:
    provenance: Provenance
    places: Places
    inputs: list[Path]  # which no output may replace

    def package(
        self, form: Form, target: Path, data_folder: Path, translation: Translation
    ) -> None:
        if form == "dwc":
            from monitor.formats.darwin_core import is_own_archive, write_archive

            check_files({"--output": target}, self.inputs, is_same_kind=is_own_archive)
            write_archive(self.provenance, self.places, target)
        else:
            from monitor.formats.camtrap import write_package

            check_folder("--output", target, self.inputs)
            write_package(self.provenance, self.places, data_folder, target, translation)
        log.info("wrote the package %s", target)

    def occupancy(self, target: Path | None, occasion_days: int, *, is_folder: bool) -> None:
        """A folder gets a table for each species."""
        from monitor.formats.occupancy import Histories, holds_histories

        histories = Histories(self.provenance, self.places, occasion_days)
        tables: dict[Path | None, Iterable[int]] = {target: histories.species}
        if target and is_folder:
            check_folder("--output", target, self.inputs)
            tables = {file: [key] for key, file in histories.files(target).items()}
            files = [file for file in tables if file]
            check_files({"--output": files}, self.inputs, is_same_kind=holds_histories)
        else:
            check_files({"--output": target}, self.inputs)
        for file, species in tables.items():
            with opened(file, is_atomic=True) as out:
                histories.write(species, out)

    def detections(self, form: Form, out: TextIO, *, as_published: bool) -> None:
        records = self.provenance.records
        reports = stored_reports(self.provenance, as_published=as_published)
        match form:
            case "csv":
                write_stored_csv(self.provenance, out, as_published=as_published)
            case "ebird":
                from monitor.formats.ebird import write_checklists

                write_checklists(self.provenance, self.places, out)
            case "raven":
                write_reports(
                    (with_whole_path(each, records) for each in reports), form, out, history=True
                )
            case "jsonl" if as_published:
                out.writelines(f"{body}\n" for body in records.bodies(as_published=True))
            case "jsonl" | "table" | "audacity":
                write_reports(reports, form, out, history=True)


def records(
    context: Context,
    data_dir: options.DataDir = None,
    form: Annotated[Form, Option("--format")] = "jsonl",
    output: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="A file. For camtrap-dp a folder, by default camtrap-dp; for dwc, by default "
            "dwc.zip. For occupancy, a folder gets a table for each species.",
        ),
    ] = None,
    summary: Annotated[Summary | None, Option(help="Write totals instead of detections.")] = None,
    since: Annotated[str | None, Option(help="The first day or time, in each site's zone.")] = None,
    until: Annotated[str | None, Option(help="The last day or time.")] = None,
    site_names: Annotated[
        list[str] | None, Option("--site", help="Only this site; may be given again.")
    ] = None,
    station: Annotated[
        str | None, Option(help="Only this station, out of a fleet's store.")
    ] = None,
    survey_model: Annotated[
        str | None, Option("--model", help="Of a survey that has several; by default the latest.")
    ] = None,
    replays: Annotated[
        bool, Option("--replays", help="Replays that a dashboard stored, instead of live history.")
    ] = False,
    min_confidence: Annotated[
        float | None, Option(help="Leave out unreviewed detections under this confidence.")
    ] = None,
    thresholds: options.Thresholds = None,
    as_published: Annotated[
        bool,
        Option("--as-published", help="The model's own answers, rejected ones too, with verdicts."),
    ] = False,
    occasion_days: Annotated[
        int, Option(min=1, max=3660, help="The length of an occasion, for occupancy.")
    ] = 1,
    exact_coordinates: Annotated[
        bool, Option("--exact-coordinates", help="Do not round coordinates to 0.01 degree.")
    ] = False,
    site_table: Annotated[
        Path | None, Option("--sites", help="A site table, for places that the store lacks.")
    ] = None,
    config: options.ConfigOption = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
    language: options.Language = None,
    species_names: options.SpeciesNames = None,
) -> None:
    """Write out what a station or a survey has stored, as your reviews have corrected it."""
    settings = options.settings_of(context)
    check_summary_format(summary, form)
    if as_published:
        _check_as_published(form, summary, min_confidence, thresholds)
    target = Path(output) if output and output != "-" else None
    data_folder = settings.data_folder()
    own_inputs = filter(None, [data_folder / REVIEWED, site_table])
    inputs = list(chain(settings_inputs(context, settings), own_inputs))
    translation = translation_of(settings)
    with garbled_as_damage(data_folder), reading(data_folder, translation) as db:
        name = settings.station if station else None
        stations, analysis = chosen_stations(db, name, survey_model, replay=replays)
        applied = in_force(
            db,
            data_folder,
            analysis,
            min_confidence=min_confidence,
            file=settings.thresholds if thresholds else None,
            translation=translation,
        )
        if as_published:
            applied = Thresholds(analysis.lowest_confidence if analysis else 0)
        site_map = SiteMap(db, stations)
        sites = chosen_sites(site_map, site_names or [])
        query = narrowed(
            DetectionQuery(stations, thresholds=applied), site_map, sites, since, until
        )
        provenance = Provenance(Records(db, query, site_map), analysis)
        places = given_places(sites, site_table, settings, is_typed=latitude is not None)
        export = _Export(provenance, Places(places, exact_coordinates), inputs)
        if form in PACKAGES:
            export.package(form, target or Path(PACKAGES[form]), data_folder, translation)
        elif form == "occupancy":
            export.occupancy(target, occasion_days, is_folder=names_folder(output))
        else:
            check_files({"--output": target}, inputs)
            with opened(target, is_atomic=True) as out:
                if summary:
                    write_stored_summary(provenance, summary, form, out)
                else:
                    export.detections(form, out, as_published=as_published)
                if form == "table" and target:
                    print(f"\n{plain(provenance.sentence())}", file=out)
        if form in ("table", "audacity"):  # which have no column for it
            log.info("%s", provenance.sentence())
