"""`songpost survey`"""

import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from monitor.cli import options
from monitor.cli.jobs import check_failures, interruptible, load_analyser, no_recordings
from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import user_path
from monitor.common.place import Place
from monitor.settings import Settings

if TYPE_CHECKING:
    from monitor.replay.site_table import Folder, Site
    from monitor.replay.survey_plan import SurveyPlan

log = logging.getLogger(__name__)

type SiteFiles = dict["Site", list[str]]


def _check_root(root: Path) -> None:
    if root.is_file():
        raise UsageError(f"{root} is a file; give the folder that holds a folder for each site")
    if not root.is_dir():
        raise SongpostError(
            f"there is no folder {root}; if the recordings have moved, give their new folder, "
            "and they are found again"
        )


def _site_files(
    context: Context,
    settings: Settings,
    plan: "SurveyPlan",
    table: list["Site"],
    root: Path,
    files: dict["Folder", list[str]],
) -> SiteFiles:
    """A place in the settings is the station's or the user's, so it is never taken for a site's."""
    from monitor.replay.site_files import files_by_site

    listed = plan.listed_sites(table, root, files)
    by_site = files_by_site(root, files, listed)
    if not by_site:
        raise UsageError(f"no recording in {root} belongs to a site; check the table of --sites")
    zone = settings.timezone if context.params["timezone"] else None
    plan.zone = zone or plan.zone or settings.timezone
    is_place_given = context.params["latitude"] is not None and len(listed) == 1
    place = settings.place if is_place_given else None
    return {
        plan.completed(site, by_site[site.name], zone, place): by_site[site.name]
        for site in listed
        if site.name in by_site
    }


def _for_sites(context: Context, settings: Settings, site_files: SiteFiles) -> Settings:
    """Each file comes with its site's place. Only a typed place serves sites that have none.

    The settings file's may be far away, and would then give every bird there a zero.
    """
    places = [site.place for site in site_files]
    if places[0] and all(places):
        return settings.model_copy(update=places[0]._asdict())
    if context.params["latitude"] is not None:
        return settings
    return settings.model_copy(update=dict.fromkeys(Place._fields))


@options.with_analysis_flags
def survey(
    context: Context,
    folder: Annotated[str, Argument(help="It holds a folder of recordings for each site.")],
    data_dir: Annotated[Path, Option(help="Where the survey's store is kept.")],
    sites: Annotated[
        Path | None,
        Option(help="A table of site, latitude, longitude, and optionally folder and timezone."),
    ] = None,
    no_embeddings: Annotated[
        bool, Option("--no-embeddings", help="Do not store what `songpost search` needs.")
    ] = False,
    ray: options.Ray = None,
) -> None:
    """Analyse the recordings of many sites into a store. Run again, it does only what is new."""
    from monitor.cli import survey_notes
    from monitor.replay.planning import plan_replay
    from monitor.replay.site_files import files_by_folder
    from monitor.replay.site_table import read_site_table
    from monitor.replay.survey import Survey
    from monitor.replay.survey_plan import SurveyPlan
    from monitor.replay.survey_task import SurveyTask
    from monitor.store.database import Store

    settings = options.settings_of(context)
    embeds = not no_embeddings and settings.embeddings is not False
    settings = settings.model_copy(update={"embeddings": embeds})
    root = user_path(folder)
    _check_root(root)
    table = read_site_table(user_path(sites), root) if sites else []
    files = files_by_folder(os.fspath(root))
    if not files:
        raise no_recordings(folder)
    with interruptible(resumes=True), Store(settings.data_folder(), "owner") as store:
        with store.transaction() as db:
            plan = SurveyPlan.of(db, store.folder)
        site_files = _site_files(context, settings, plan, table, root, files)
        names = [name for own in site_files.values() for name in own]
        analyser = load_analyser(_for_sites(context, settings, site_files), names, is_local=not ray)
        survey_notes.tell_of_sites(list(site_files), analyser)
        run = Survey(store, analyser, plan, os.fspath(root))
        run.begin(site_files)
        failures: list[str] = []
        try:
            task = SurveyTask(
                [file for site, own in site_files.items() for file in run.unanalysed(site, own)]
            )
            if task.files:
                log.info("analysing %d of %d files", len(task.files), len(names))
                job = plan_replay(analyser, task.names, realtime=False, ray=ray)
                run.store(job.run(task))
                failures = job.failures
        finally:
            analysis = run.finish()
        survey_notes.tell_of_run(run, store, analysis)
        survey_notes.write_sites(store, analysis, sys.stdout)
    check_failures(failures, len(names))
