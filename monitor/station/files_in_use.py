"""The files that a station's settings name. Its store notes them, so that a backup knows them too."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import Field

from monitor.common.config import Config
from monitor.common.files import real_path
from monitor.messages import Part
from monitor.models.bundle import STARTER, find_bundle, installed_folder
from monitor.settings import Settings
from monitor.station.source_specs import kind_of, path_of
from monitor.store import names
from monitor.store.backups import FILES_IN_USE
from monitor.store.database import Store
from monitor.zoo.catalogue import CATALOGUE

LISTS = ("thresholds", "species_list", "species_names")  # settings that name a file


def _secret_files(value: object) -> Iterator[Path]:
    """Each setting whose name ends in `_file` leads to a password, a token, a key or a certificate."""
    if isinstance(value, tuple):
        for part in value:
            yield from _secret_files(part)
    elif isinstance(value, Config):
        for key, part in vars(value).items():
            yield from [part] if key.endswith("_file") and part else _secret_files(part)


def _is_published(folder: Path) -> bool:
    """Whether Songpost can get that model again."""
    is_pulled = folder.name in CATALOGUE and folder == real_path(installed_folder() / folder.name)
    return is_pulled or folder == real_path(STARTER)


class FilesInUse(Part):
    """The files that some settings name, as whole paths."""

    wanted: dict[str, str] = Field(default_factory=dict)  # by setting
    unwanted: list[str] = Field(default_factory=list)  # secrets, and folders that recorders fill

    @classmethod
    def of(cls, settings: Settings) -> Self:
        wanted = {key: getattr(settings, key) for key in LISTS if getattr(settings, key)}
        if not _is_published(model := real_path(find_bundle(settings.model))):
            wanted["model"] = model
        recorded = [each for each in settings.sources if kind_of(each) in ("folder", "file")]
        unwanted = [*_secret_files(settings), *map(path_of, recorded)]
        return cls(
            wanted={key: str(real_path(path)) for key, path in wanted.items()},
            unwanted=[str(real_path(path)) for path in unwanted],
        )


def note_files_in_use(settings: Settings, store: Store) -> None:
    in_use = FilesInUse.of(settings).model_dump()
    if in_use != names.recall(store, FILES_IN_USE):
        names.remember(store, FILES_IN_USE, in_use)
