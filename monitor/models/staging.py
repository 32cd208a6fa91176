"""Writing a bundle so that it appears whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.common.files import move_into_place, sync
from monitor.models.bundle import MANIFEST, Bundle, Graph
from monitor.models.labels import Label, canonical

NO_LABEL = -1  # the column of an output that is no bird


def _holds_only_a_bundle(folder: Path) -> bool:
    if not (folder / MANIFEST).exists():
        return False
    listed = {MANIFEST, *Bundle.load(folder).manifest.checksums}
    return {path.name for path in folder.iterdir()} == listed


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder that becomes `out` on success. Only a bundle is ever replaced."""
    if out.exists() and any(out.iterdir()) and not _holds_only_a_bundle(out):
        raise UsageError(f"{out} holds files that are not a bundle's; choose another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".songpost-") as scratch:
        folder = Path(scratch, "new")
        folder.mkdir()
        yield folder
        for path in folder.iterdir():
            sync(path)
        if out.exists():
            out.rename(Path(scratch, "old"))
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
