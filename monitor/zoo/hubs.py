"""Published models that can be pulled, and the two hubs that hold them."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from rich.console import Console
from rich.markup import escape
from rich.progress import DownloadColumn, Progress

from monitor.common.download import ChecksumMismatch, Client
from monitor.common.errors import SongpostError
from monitor.zoo.presets import Classifier, Kind

GIT = "git:"  # begins the checksum of a file that is known by the SHA-1 of its git blob
BY_HAND = "download the model by hand and use `songpost models import`"


@dataclass(frozen=True)
class CatalogueEntry:
    """Where a model is, and patterns for the names of its files.

    `downloads` are matched against paths in the hub, and the rest against what was downloaded.
    """

    summary: str
    hub: Literal["zenodo", "huggingface"]
    record: str
    downloads: tuple[str, ...]
    model: str
    labels: tuple[str, ...]  # the first that matches
    range_model: tuple[str, ...] = ()


CATALOGUE: dict[Kind, CatalogueEntry] = {
    "birdnet-2.4": CatalogueEntry(
        "6,400 birds worldwide, with a range model",
        "zenodo",
        "15050749",
        ("BirdNET_v2.4_tflite.zip",),
        "*.tflite",
        ("*en_us.txt", "*Labels.txt", "*labels.txt"),
        ("*meta*.tflite", "*MData*.tflite"),
    ),
    "birdnet-3.0": CatalogueEntry(
        "a preview with 11,560 classes",
        "zenodo",
        "20703646",
        ("*preview3.1_Global_11K_FP32.onnx", "*preview3.1_Global_11K_Labels.csv"),
        "*.onnx",
        ("*.csv",),
    ),
    "perch-2": CatalogueEntry(
        "14,795 classes, in a third party's ONNX form",
        "huggingface",
        "tphakala/Perch-v2-Models",
        ("full/perch_v2_fp32.onnx", "full/perch_v2_labels.txt"),
        "*.onnx",
        ("*.txt",),
    ),
}


@dataclass(frozen=True)
class RemoteFile:
    """A file that a hub lists."""

    path: str
    url: str
    size_bytes: int
    checksum: str  # `algorithm:hex`


def _zenodo_files(record: str, client: Client) -> Iterator[RemoteFile]:
    hub = os.environ.get("SONGPOST_ZENODO_URL", "https://zenodo.org")
    for file in client.json(f"{hub}/api/records/{record}")["files"]:
        yield RemoteFile(file["key"], file["links"]["self"], file["size"], file["checksum"])


def _hugging_face_files(repository: str, client: Client) -> Iterator[RemoteFile]:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    for file in client.json(f"{hub}/api/models/{repository}/tree/main?recursive=true"):
        url = f"{hub}/{repository}/resolve/main/{quote(file['path'])}"
        checksum = f"sha256:{file['lfs']['oid']}" if file.get("lfs") else GIT + file["oid"]
        yield RemoteFile(file["path"], url, file["size"], checksum)


def _git_checksum(path: Path) -> str:
    content = path.read_bytes()
    return GIT + hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _download(remote: RemoteFile, folder: Path, client: Client) -> Path:
    path = folder / Path(remote.path).name
    if remote.checksum.startswith(GIT):  # only a small file has one, and pooch cannot check it
        client.save(remote.url, path)
        if _git_checksum(path) != remote.checksum:
            path.unlink()
            raise ChecksumMismatch(path)
        return path
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task(escape(path.name), total=remote.size_bytes)
        client.save_checked(
            remote.url, path, remote.checksum, lambda done: progress.update(task, completed=done)
        )
    return path


def _first_match(names: Collection[str], *patterns: str) -> str:
    for pattern in patterns:
        for name in names:
            if fnmatch(name, pattern):
                return name
    raise SongpostError(f"the hub no longer has a file like {patterns[0]}; {BY_HAND}")


def fetch_files(kind: Kind, folder: Path) -> Classifier:
    """Download a model of the catalogue into `folder`, and find its parts."""
    entry = CATALOGUE[kind]
    client = Client()
    list_files = _zenodo_files if entry.hub == "zenodo" else _hugging_face_files
    try:
        remotes = {remote.path: remote for remote in list_files(entry.record, client)}
    except (KeyError, TypeError):
        raise SongpostError(f"the hub's answer is not in the expected form; {BY_HAND}") from None
    for pattern in entry.downloads:
        path = _download(remotes[_first_match(remotes, pattern)], folder, client)
        if path.suffix == ".zip":
            shutil.rmtree(folder / "unpacked", ignore_errors=True)
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder / "unpacked")
    names = sorted(
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith(".")
    )
    range_model = None
    if entry.range_model:
        range_name = _first_match(names, *entry.range_model)
        names.remove(range_name)
        range_model = folder / range_name
    return Classifier(
        file=folder / _first_match(names, entry.model),
        kind=kind,
        labels=folder / _first_match(names, *entry.labels),
        range_model=range_model,
    )
