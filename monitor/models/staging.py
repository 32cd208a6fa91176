"""Writing a bundle so that it appears whole or not at all."""

import json
import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import PARTIAL_SUFFIX, is_litter, move_into_place, real_path, sync
from monitor.models.bundle import CREDITS, MANIFEST, Bundle, Graph
from monitor.models.labels import Label, canonical

log = logging.getLogger(__name__)

NETWORK_SUFFIXES = (".onnx", ".tflite", ".weights")
NO_LABEL = -1  # the column of an output that is no bird


def _read_manifest(folder: Path) -> Any:
    """Unchecked, and None if it is missing or not JSON."""
    try:
        return json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None


def _unlisted_files(folder: Path) -> list[Path]:
    """What the folder holds that no bundle's manifest there accounts for."""
    match _read_manifest(folder):
        case {"members": _, "checksums": dict(checksums)}:
            listed = {MANIFEST, *checksums}
        case _:
            listed = set()
    return sorted(
        path
        for path in folder.iterdir()
        if (path.name not in listed or path.is_dir())
        and not is_litter(path)
        and not path.match(f"{MANIFEST}*{PARTIAL_SUFFIX}")
    )


def _is_damaged_bundle(folder: Path) -> bool:
    """By its look, since its manifest cannot be trusted to say which files are its own."""
    manifest = _read_manifest(folder)
    if manifest and not (isinstance(manifest, dict) and manifest.keys() & {"members", "checksums"}):
        return False  # another program's
    if not (folder / MANIFEST).exists() and not (folder / CREDITS).exists():
        return False
    try:
        Bundle.load(folder)
    except SongpostError:
        return True
    return False


def check_replaceable(out: Path) -> None:
    """Refuse a folder that holds anything but a bundle, whole or damaged."""
    foreign = _unlisted_files(out) if out.exists() else []
    if foreign and _is_damaged_bundle(out):
        foreign = [
            path
            for path in foreign
            if path.name not in (MANIFEST, CREDITS) and path.suffix not in NETWORK_SUFFIXES
        ]
    if foreign:
        raise UsageError(
            f"{out} holds files that are not a bundle's, such as {foreign[0].name}; "
            "move them, or choose another folder"
        )


def _make_way(out: Path, scratch: Path) -> None:
    """Only files that a manifest lists are deleted, along with `scratch`."""
    if not _unlisted_files(out):
        out.rename(scratch / "old")
        return
    kept = Path(tempfile.mkdtemp(dir=out.parent, prefix=f"{out.name}.earlier-"), out.name)
    out.rename(kept)
    log.warning("what %s held is now in %s; delete it if you do not need it", out, kept)


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder that becomes `out` on success. Only a bundle is ever replaced."""
    check_replaceable(out)
    out = real_path(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".songpost-") as scratch:
        folder = Path(scratch, "new")
        folder.mkdir()
        yield folder
        for path in folder.iterdir():
            sync(path)
        if out.exists():
            _make_way(out, Path(scratch))
        move_into_place(folder, out)


def copy_graph(graph: Graph, source: Path, folder: Path) -> None:
    """Copy a network's files, which all begin with its name and a dot."""
    for path in source.glob(f"{graph.name}.*"):
        shutil.copyfile(path, folder / path.name)


def combined[G: Graph](
    graphs: Sequence[tuple[G, Sequence[Label | None]]],
) -> tuple[tuple[Label, ...], tuple[G, ...]]:
    """One list of labels for graphs that each have their own, joined by scientific name.

    An output with no label is no bird. Each graph comes back with its columns in that list.
    """
    labels: dict[str, Label] = {}
    for _, own in graphs:
        for label in filter(None, own):
            name = canonical(label.scientific_name)
            labels.setdefault(name, label.model_copy(update={"scientific_name": name}))
    column_of = {name: column for column, name in enumerate(labels)}
    placed = []
    for graph, own in graphs:
        columns = tuple(
            column_of[canonical(label.scientific_name)] if label else NO_LABEL for label in own
        )
        has_all_in_order = columns == tuple(range(len(labels)))
        placed.append(graph.model_copy(update={"columns": None if has_all_in_order else columns}))
    return tuple(labels.values()), tuple(placed)
