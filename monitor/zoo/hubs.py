"""Downloading a published model's files from the hubs that hold them."""

import os
import shutil
import zipfile
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote

from rich.console import Console
from rich.markup import escape
from rich.progress import DownloadColumn, Progress

from monitor.common.download import RETRY, Client
from monitor.common.errors import SongpostError
from monitor.zoo.catalogue import CATALOGUE, Download, Hub
from monitor.zoo.presets import Classifier, Kind

BY_HAND = "download the model by hand and use `songpost models import`"
# For each hub: the variable that names a mirror, its own address, and the path of a file.
HUBS: dict[Hub, tuple[str, str, str]] = {
    "zenodo": ("SONGPOST_ZENODO_URL", "https://zenodo.org", "records/{record}/files/{path}"),
    "huggingface": ("HF_ENDPOINT", "https://huggingface.co", "{record}/resolve/main/{path}"),
    "github": ("SONGPOST_GITHUB_URL", "https://github.com", "{record}/{path}"),
}


def _address(hub: Hub) -> str:
    variable, own, _ = HUBS[hub]
    return (os.environ.get(variable) or own).rstrip("/")


def _located(download: Download, client: Client) -> tuple[str, str]:
    """A file's URL and its checksum as `algorithm:hex`. Zenodo lists one that is not pinned."""
    address = _address(download.hub)
    if download.sha256:
        _, _, layout = HUBS[download.hub]
        path = layout.format(record=download.record, path=quote(download.path, safe="/+"))
        return f"{address}/{path}", f"sha256:{download.sha256}"
    try:
        for file in client.json(f"{address}/api/records/{download.record}")["files"]:
            if file["key"] == download.path:
                return file["links"]["self"], file["checksum"]
    except (KeyError, TypeError):
        raise SongpostError(f"the hub's answer is not in the expected form; {BY_HAND}") from None
    raise SongpostError(f"the hub no longer has {download.path}; {BY_HAND}")


def _download(download: Download, folder: Path, client: Client) -> Path:
    url, checksum = _located(download, client)
    path = folder / Path(download.path).name
    columns = (*Progress.get_default_columns(), DownloadColumn())
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        task = progress.add_task(escape(path.name), total=download.size_bytes)
        client.save_checked(url, path, checksum, lambda done: progress.update(task, completed=done))
    return path


def _unpack(path: Path) -> list[Path]:
    folder = path.with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    try:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
    except zipfile.BadZipFile:
        raise SongpostError(f"the hub's {path.name} cannot be unpacked; {BY_HAND}") from None
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file())


def _first_match(files: Collection[Path], patterns: tuple[str, ...]) -> Path:
    for pattern in patterns:
        for file in files:
            if fnmatchcase(file.name, pattern):
                return file
    raise SongpostError(f"the hub no longer has a file like {patterns[0]}; {BY_HAND}")


def fetch_files(kind: Kind, folder: Path) -> Classifier:
    """Download a model of the catalogue into `folder`, and find its parts."""
    entry = CATALOGUE[kind]
    client = Client(retry=RETRY.new(connect=1))  # somebody is waiting to hear of a dead network
    files = []
    for download in entry.downloads:
        path = _download(download, folder, client)
        files += _unpack(path) if path.suffix == ".zip" else [path]
    range_model = _first_match(files, entry.range_model)
    files.remove(range_model)
    return Classifier(
        file=_first_match(files, entry.model),
        kind=kind,
        labels=_first_match(files, entry.labels),
        range_model=range_model,
        range_labels=_first_match(files, entry.range_labels) if entry.range_labels else None,
    )
