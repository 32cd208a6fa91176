"""Published models that can be pulled, and the two hubs that hold them."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import quote

from rich.console import Console
from rich.markup import escape
from rich.progress import DownloadColumn, Progress

from monitor.common.download import Client
from monitor.common.errors import SongpostError
from monitor.zoo.importing import Kind, Published


@dataclass(frozen=True)
class CatalogueEntry:
    """Patterns are matched against paths in the hub, and then against the files of an archive."""

    summary: str
    hub: str
    record: str
    downloads: tuple[str, ...]
    model: str
    labels: tuple[str, ...]  # the first that matches
    range_model: tuple[str, ...] = ()


OFFERS: dict[Kind, CatalogueEntry] = {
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
class Remote:
    path: str
    url: str
    size: int
    algorithm: str  # of hashlib, or `git` for the SHA-1 of a git blob
    checksum: str


def _listing(offer: CatalogueEntry, client: Client) -> Iterator[Remote]:
    if offer.hub == "zenodo":
        hub = os.environ.get("SONGPOST_ZENODO_URL", "https://zenodo.org")
        for file in client.json(f"{hub}/api/records/{offer.record}")["files"]:
            yield Remote(
                file["key"], file["links"]["self"], file["size"], *file["checksum"].split(":")
            )
        return
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    for file in client.json(f"{hub}/api/models/{offer.record}/tree/main?recursive=true"):
        stated = ("sha256", file["lfs"]["oid"]) if file.get("lfs") else ("git", file["oid"])
        yield Remote(
            file["path"],
            f"{hub}/{offer.record}/resolve/main/{quote(file['path'])}",
            file["size"],
            *stated,
        )


def _is_whole(path: Path, remote: Remote) -> bool:
    start = (
        hashlib.sha1(f"blob {path.stat().st_size}\0".encode())
        if remote.algorithm == "git"
        else hashlib.new(remote.algorithm)
    )
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == remote.checksum


def _download(remote: Remote, folder: Path, client: Client) -> Path:
    path = folder / Path(remote.path).name
    if not path.exists():
        with Progress(
            *Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)
        ) as progress:
            task = progress.add_task(escape(path.name), total=remote.size)
            client.save(remote.url, path, lambda done: progress.update(task, completed=done))
    if not _is_whole(path, remote):
        path.unlink()
        raise SongpostError(
            f"{path.name} does not match the checksum that its hub states, and was removed; pull it again"
        )
    return path


def _first(names: list[str], patterns: tuple[str, ...]) -> str:
    for pattern in patterns:
        for name in names:
            if fnmatch(name, pattern):
                return name
    raise SongpostError(
        f"the hub no longer has a file like {patterns[0]}; download the model by hand and use `songpost models import`"
    )


def fetch_files(kind: Kind, folder: Path) -> Published:
    offer, client = OFFERS[kind], Client()
    try:
        remotes = {remote.path: remote for remote in _listing(offer, client)}
    except (KeyError, TypeError):
        raise SongpostError(
            "the hub's answer is not in the expected form; download the model by hand and use `songpost models import`"
        ) from None
    for pattern in offer.downloads:
        path = _download(remotes[_first(list(remotes), (pattern,))], folder, client)
        if path.suffix == ".zip":
            shutil.rmtree(folder / "unpacked", ignore_errors=True)
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder / "unpacked")
    names = sorted(
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith(".")
    )
    ranged = _first(names, offer.range_model) if offer.range_model else None
    model = _first([name for name in names if name != ranged], (offer.model,))
    return Published(
        folder / model,
        kind,
        folder / _first(names, offer.labels),
        folder / ranged if ranged else None,
    )
