"""A survey: the recordings of many sites, analysed into one store, each once for each model."""

import hashlib
import logging
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import batched

import numpy as np

from monitor.common.text import first_few
from monitor.common.zones import find_zone
from monitor.pipeline.analyser import Analyser
from monitor.replay.examining import Finder, stamp_of
from monitor.replay.filing import Outcome, SiteFiling
from monitor.replay.progress import FileProgress
from monitor.replay.site_table import Site
from monitor.replay.survey_plan import SurveyPlan, source_name
from monitor.replay.survey_task import Origins, SiteFile, Surveyed, floor_of, lowered
from monitor.store import analyses, catalogue, embeddings, sites, stations, surveys
from monitor.store.analyses import Analysis
from monitor.store.database import Db, Store

log = logging.getLogger(__name__)

STORE_EVERY_S = 1.0
RECOGNISED_AT_ONCE = 50  # files, in one transaction
PLACE_DECIMALS = 2  # a site that moves by less than a kilometre is not analysed again
DECIDING_SETTINGS = {"overlap_s", "exhaustive", "min_occurrence", "channels", "embeddings"}


def _site_file(name: str, site: Site) -> SiteFile:
    try:
        status = os.stat(name)  # noqa: PTH116 - an archive has too many names to make paths of
    except OSError:  # which the analysis tells of
        return SiteFile(name, site, "", 0.0)
    return SiteFile(name, site, stamp_of(status), status.st_mtime)


def _thresholds(analysis: Analysis) -> object:
    return analysis.model, analysis.min_confidence, analysis.thresholds


class Survey:
    """One run, with one model."""

    def __init__(self, store: Store, analyser: Analyser, plan: SurveyPlan, root: str) -> None:
        self.outcomes: Counter[Outcome] = Counter()  # of files
        self.undated: list[str] = []  # the files that were filed by the time they were written
        self._store = store
        self._analyser = analyser
        self._plan = plan
        self._root = os.path.abspath(root)  # noqa: PTH100 - links stay distinct
        self._origins = Origins(analyser)
        self._filings: dict[str, SiteFiling] = {}  # by site
        self._kept_from = lowered(analyser.species_filter.thresholds, floor_of(analyser.manifest))

    def _revision(self, site: Site) -> str:
        settings = self._analyser.settings
        place = site.place or settings.place
        degrees = [round(each, PLACE_DECIMALS) for each in place[:2]] if place else None
        deciding = (
            site.name,
            degrees,
            settings.model_dump_json(include=DECIDING_SETTINGS),
            self._analyser.window_plan.interval_s,
        )
        return hashlib.sha256(repr(deciding).encode() + self._kept_from.tobytes()).hexdigest()[:12]

    def _add_site(self, db: Db, site: Site) -> None:
        settings = self._analyser.settings
        model = self._analyser.model_id
        zone = find_zone(site.zone) if site.zone else settings.station_zone
        source = source_name(site.name)
        name = self._plan.station_name(model, site.name)
        station = surveys.add_station(db, name, source, site.name, zone)
        if site.place:
            sites.set_place(db, site.name, site.place)
        finder = Finder(site.name, source, zone, settings.channels)
        revision = self._revision(site)
        space = self._analyser.bundle.embedding_space if settings.embeddings else None
        self._filings[site.name] = SiteFiling(finder, station, model, revision, self._root, space)

    def analysis(self, station_names: Iterable[str]) -> Analysis:
        analyser = self._analyser
        usual = analyser.species_filter.min_confidence
        thresholds = zip(analyser.manifest.labels, analyser.species_filter.thresholds, strict=True)
        return Analysis(
            model=self._plan.model_name(analyser.model_id),
            version=version("songpost"),
            stations=tuple(station_names),
            lowest_confidence=min(floor_of(analyser.manifest), usual),
            min_confidence=usual,
            thresholds={
                label.scientific_name: float(f"{threshold:.6g}")
                for label, threshold in thresholds
                if np.isfinite(threshold) and threshold != np.float32(usual)
            },
        )

    def _tell_of_models(self, earlier: list[Analysis]) -> None:
        model = self._plan.model_name(self._analyser.model_id)
        if earlier and earlier[0].model != model:
            log.warning(
                "the model is now %s, and this survey has results from %s. They are kept apart: "
                "tables show the model that ran last, and `songpost records --model` chooses another",
                model,
                first_few([each.model for each in earlier if each.model != model]),
            )

    def begin(self, surveyed: Iterable[Site]) -> None:
        """Store the sites, and make this model and its thresholds those that tables follow."""
        with self._store.transaction() as db:
            earlier = analyses.every(db)
            self._tell_of_models(earlier)
            for site in surveyed:
                self._add_site(db, site)
            if self._analyser.settings.embeddings:
                embeddings.use_space(db, embeddings.space_of(self._analyser.bundle))
            surveys.save_plan(db, self._plan.model_dump_json())
            names = self._plan.stations[self._analyser.model_id].values()
            own = list(filter(None, (stations.find(db, name) for name in names)))
            analysis = self.analysis(station.name for station in own)
            analyses.save(db, analysis)
            if _thresholds(analysis) not in map(_thresholds, earlier):
                for station in own:
                    surveys.mark_stale(db, station.id)

    def unanalysed(self, site: Site, names: list[str]) -> Iterator[SiteFile]:
        """Of a site's files. The others are counted, and found again if they have moved."""
        filing = self._filings[site.name]
        with self._store.transaction() as db:
            stamps = catalogue.stamps(db, filing.station.name, readable=True)
        files = (_site_file(name, site) for name in names)
        changed = [file for file in files if stamps.get(file.path) != filing.stamp(file.stamp)]
        self.outcomes["known"] += len(names) - len(changed)
        if not stamps:
            yield from changed
            return
        progress = FileProgress([file.name for file in changed])
        followed = progress.following(changed, lambda file: progress.share_after(file.name))
        for batch in batched(followed, RECOGNISED_AT_ONCE):
            with self._store.transaction() as db:
                outcomes = [filing.recognise(db, file, self._origins, stamps) for file in batch]
            self.outcomes.update(filter(None, outcomes))
            yield from (file for file, known in zip(batch, outcomes, strict=True) if not known)

    def _store_all(self, results: list[Surveyed]) -> None:
        with self._store.transaction() as db:
            outcomes = [self._filings[each.file.site.name].store(db, each) for each in results]
        self.outcomes.update(outcomes)
        self.undated += [each.file.name for each in results if not each.origin.clock_start]
        results.clear()

    def store(self, results: Iterable[Surveyed]) -> None:
        """As they come, a few at a time. An interruption loses only the files under way."""
        waiting: list[Surveyed] = []
        stored_s = time.monotonic()
        try:
            for result in results:
                if result.reports:
                    waiting.append(result)
                if time.monotonic() - stored_s >= STORE_EVERY_S:
                    self._store_all(waiting)
                    stored_s = time.monotonic()
        finally:
            self._store_all(waiting)

    def finish(self) -> Analysis:
        """Bring the running totals up to date, and forget the sites that are left with no audio."""
        with self._store.transaction() as db:
            names = self._plan.stations[self._analyser.model_id].values()
            analysis = self.analysis(surveys.remove_empty_stations(db, names))
            analyses.save(db, analysis)
            surveys.recount_stale(db)
        return analysis
