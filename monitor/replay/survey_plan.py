"""What a survey's store remembers between runs, so that a forgotten flag changes no site."""

import logging
from itertools import chain, count
from pathlib import Path

from pydantic import BaseModel, Field

from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.replay.site_files import sites_of_subfolders, stated_place
from monitor.replay.site_table import Folder, Site, spelling
from monitor.settings.values import slug
from monitor.store import stations, surveys
from monitor.store.database import Db

log = logging.getLogger(__name__)

SLUG_LENGTH = 36  # of a site's name, within a station's
MODEL_SLUG_LENGTH = 20


def _slug(name: str, length: int) -> str:
    try:
        return slug(name)[:length]
    except ValueError:
        return "site"


def source_name(site: str) -> str:
    return _slug(site, SLUG_LENGTH)


class SurveyPlan(BaseModel):
    table: list[Site] = Field(default_factory=list)  # the site table that was last given
    zone: str | None = None  # that was last given for all sites
    sites: dict[str, Site] = Field(default_factory=dict)  # as last surveyed, by `spelling`
    files_asked: dict[str, int] = Field(default_factory=dict)  # by site: how many it had then
    stations: dict[str, dict[str, str]] = Field(default_factory=dict)  # by model and site

    @classmethod
    def of(cls, db: Db, data_folder: Path) -> "SurveyPlan":
        if stored := surveys.plan(db):
            return cls.model_validate_json(stored)
        if stations.every(db) or stations.every(db, replay=True):
            raise UsageError(
                f"{data_folder} holds a station's records; give the survey a --data-dir of its own"
            )
        return cls()

    def listed_sites(
        self, table: list[Site], root: Path, files: dict[Folder, list[str]]
    ) -> list[Site]:
        """Those of the table, or else of an earlier one, or else the subfolders."""
        if self.table and not table:
            log.info("the sites are those of the table that was last given with --sites")
        self.table = table or self.table
        return self.table or sites_of_subfolders(root, files)

    def _stated_place(self, site: str, names: list[str]) -> Place | None:
        """Files that stated none are not asked again until there are more."""
        if self.files_asked.get(site) == len(names):
            return None
        self.files_asked[site] = len(names)
        return stated_place(site, names)

    def completed(
        self, site: Site, names: list[str], zone: str | None, place: Place | None
    ) -> Site:
        """With its place and zone: from the table, or else the flags, or else an earlier run.

        `names` are its files, which may state the place.
        """
        earlier = self.sites.get(spelling(site.name), Site(name=site.name))
        site = Site(
            name=earlier.name,
            place=site.place or place or earlier.place or self._stated_place(site.name, names),
            zone=site.zone or zone or earlier.zone or self.zone,
        )
        self.sites[spelling(site.name)] = site
        return site

    def model_name(self, model: str) -> str:
        """From a model's id. It keeps its digest only if an earlier one has the same name."""
        name = model.rpartition("@")[0]
        first = next((each for each in self.stations if each.rpartition("@")[0] == name), model)
        return name if first == model else model

    def station_name(self, model: str, site: str) -> str:
        """The first model's stations are called after their sites, and others after both."""
        own = self.stations.setdefault(model, {})
        if site not in own:
            name = source_name(site)
            if model != next(iter(self.stations)):
                name += f"@{_slug(model.rpartition('@')[0], MODEL_SLUG_LENGTH)}"
            used = {each for by_site in self.stations.values() for each in by_site.values()}
            names = chain([name], (f"{name}-{number}" for number in count(2)))
            own[site] = next(each for each in names if each not in used)
        return own[site]
