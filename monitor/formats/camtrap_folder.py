"""The folder of a Camtrap DP package. Only Songpost's own earlier package is ever replaced."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from monitor.common.errors import UsageError
from monitor.common.files import move_into_place
from monitor.common.text import read_text
from monitor.store.clips import clip_path

DESCRIPTOR = "datapackage.json"
MEDIA = "media"
TABLES = ("deployments.csv", "media.csv", "observations.csv")
COMPUTED_KEYS = (
    "profile",
    "created",
    "spatial",
    "temporal",
    "taxonomic",
    "resources",
    "coordinatePrecision",
    "songpost",
)


def _own_descriptor(path: Path) -> dict[str, Any] | None:
    """None unless Songpost is among its sources."""
    try:
        descriptor: dict[str, Any] = json.loads(read_text(path))
        is_own = any(source["title"] == "Songpost" for source in descriptor["sources"])
    except (UsageError, ValueError, LookupError, TypeError):
        return None
    return descriptor if is_own else None


def filled_in_by_hand(out: Path) -> dict[str, Any]:
    """What a user may have written into the earlier package in `out`. Any other is refused."""
    if descriptor := _own_descriptor(out / DESCRIPTOR):
        return {key: value for key, value in descriptor.items() if key not in COMPUTED_KEYS}
    for name in (DESCRIPTOR, *TABLES, MEDIA):
        if os.path.lexists(out / name):
            raise UsageError(
                f"--output {out} holds a {name} that Songpost does not know as its own; "
                "choose another"
            )
    return {}


def _remove_left_out_clips(out: Path, kept: set[str], data_folder: Path) -> None:
    """As those that have been rejected since. One that the station no longer has is left."""
    for copy in (out / MEDIA).glob("*.flac"):
        original = clip_path(data_folder, copy.stem)
        if copy.name not in kept and original.exists() and not original.samefile(copy):
            copy.unlink()


@contextmanager
def staged_package(out: Path, data_folder: Path) -> Iterator[Path]:
    """An empty folder whose files move into `out` on success."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".songpost-") as scratch:
        folder = Path(scratch)
        yield folder
        for name in (DESCRIPTOR, *TABLES):  # the descriptor first: it says whose the rest are
            move_into_place(folder / name, out / name)
        clips = list((folder / MEDIA).glob("*"))
        _remove_left_out_clips(out, {clip.name for clip in clips}, data_folder)
        for clip in clips:
            (out / MEDIA).mkdir(exist_ok=True)
            clip.replace(out / MEDIA / clip.name)
