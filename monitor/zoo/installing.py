"""Installing a model, so that it is found by its name from any folder, and its translations."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.files import real_path
from monitor.models.bundle import Bundle, Manifest, installed_folder
from monitor.models.languages import install_label_files, install_language
from monitor.models.staging import check_replaceable
from monitor.zoo.catalogue import CATALOGUE
from monitor.zoo.importing import import_model
from monitor.zoo.label_files import read_all_labels, read_translations
from monitor.zoo.presets import PRESETS, Classifier, Kind

log = logging.getLogger(__name__)

_NAME = re.compile(r"\w[\w.+ -]{0,99}")


def terms_of(kind: Kind) -> str:
    """Whose a model of the catalogue is, and its licences."""
    licences = filter(None, [PRESETS[kind].licence, CATALOGUE[kind].further_licences])
    return f"{PRESETS[kind].credit}. Licence: {'; '.join(licences)}"


def usual_name(model: Classifier) -> str:
    """A published model has its kind's name. Any other has its file's, so as not to replace that."""
    is_published = len(read_all_labels(model.labels)) == model.preset.outputs
    return model.kind if is_published else model.file.stem


def folder_for(name: str) -> Path:
    """Where a model of this name is installed."""
    if name == "starter" or not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot be a model's name; choose one of letters and digits with --name"
        )
    return installed_folder() / name


def install(model: Classifier, name: str, joining: Bundle | None = None) -> Manifest:
    """Replaces an installed model of that name, but never a user's folder that the name leads to."""
    folder = folder_for(name)
    if folder.is_symlink():
        log.info("the name %s no longer stands for %s", name, real_path(folder))
        folder.unlink()
    return import_model(model, folder, name, joining)


def link_by_name(bundle: Path) -> str:
    """Let a bundle's name lead to its folder, unless it is taken. Gives what `--model` takes."""
    bundle = real_path(bundle)
    with suppress(UsageError, OSError):  # not every name will do, nor every system has links
        link = folder_for(bundle.name)
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)  # one whose folder is gone
            link.symlink_to(bundle, target_is_directory=True)
        if real_path(link) == bundle:
            return bundle.name
    return str(bundle)


def install_translations(source: Path) -> list[str]:
    """From a folder of BirdNET's label files, or a table with a column for each language."""
    if source.is_dir():
        codes = install_label_files(source)
    else:
        translations = read_translations(source)
        for code, names in translations.items():
            install_language(code, names)
        codes = list(translations)
    if codes:
        log.info("installed the birds' names in %s", ", ".join(codes))
    return codes


@contextmanager
def _downloaded(kind: Kind) -> Iterator[Classifier]:
    """Its translations are installed afterwards. After a failure the files stay, to be resumed."""
    from monitor.zoo.hubs import fetch_files

    folder = installed_folder() / f".{kind}.download"
    log.info("downloading %s, %d MB", kind, CATALOGUE[kind].size_mb)
    yield fetch_files(kind, folder)
    for source in (folder, *folder.glob("*.csv")):
        install_translations(source)
    shutil.rmtree(folder)


def pull(kind: Kind) -> Manifest:
    """Download a model of the catalogue, and install it with its range model and translations."""
    if not folder_for(kind).is_symlink():
        check_replaceable(folder_for(kind))
    with _downloaded(kind) as model:
        return install(model, kind)


def pull_translations(kind: Kind) -> None:
    """Leaves the installed model as it is, since it may have been fitted."""
    with _downloaded(kind):
        pass
