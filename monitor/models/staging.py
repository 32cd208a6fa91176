"""Writing a bundle so that it appears whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from monitor.common.errors import UsageError
from monitor.models.bundle import MANIFEST, Bundle, Graph
from monitor.models.labels import Label, canonical

G = TypeVar("G", bound=Graph)


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder that becomes `out` on success. Only a bundle is ever replaced."""
    if out.exists() and any(out.iterdir()):
        ours = (
            {MANIFEST, *Bundle.load(out).manifest.checksums} if (out / MANIFEST).exists() else set()
        )
        if {path.name for path in out.iterdir()} != ours:
            raise UsageError(f"{out} holds files that are not a bundle's; choose another --out")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".songpost-") as scratch:
        folder = Path(scratch, "new")
        folder.mkdir()
        yield folder
        if out.exists():
            out.rename(Path(scratch, "old"))
        folder.rename(out)


def copy_graph(graph: Graph, source: Path, folder: Path) -> None:
    """Copy a network's files, which all begin with its name and a dot."""
    for path in source.glob(f"{graph.name}.*"):
        shutil.copyfile(path, folder / path.name)


def combined(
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
    places = {name: column for column, name in enumerate(labels)}
    placed = []
    for graph, own in graphs:
        columns = tuple(places[canonical(label.scientific_name)] if label else -1 for label in own)
        placed.append(
            graph.model_copy(
                update={"columns": None if columns == tuple(places.values()) else columns}
            )
        )
    return tuple(labels.values()), tuple(placed)
