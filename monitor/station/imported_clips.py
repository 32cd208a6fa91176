"""Bringing over another program's clips, under the rules that the station's own are kept by."""

import logging
import os
import re
import shutil
import time
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from monitor.audio.decode import read_audio
from monitor.audio.files import SUFFIXES
from monitor.common.errors import SongpostError
from monitor.common.files import real_path
from monitor.models.bundle import STARTER, Bundle
from monitor.models.model import Model
from monitor.pipeline.intervals import Interval, Origin
from monitor.settings import ClipSettings
from monitor.station.clips import ClipKeeper
from monitor.store import clips
from monitor.store.birdnet_databases import PI
from monitor.store.database import Store

log = logging.getLogger(__name__)

PI_FOLDERS = ("BirdSongs/Extracted/By_Date", "Extracted/By_Date", "By_Date")
LARGEST_CLIP_BYTES = 100_000_000  # five minutes of WAV
FLAC_HEADER_BYTES = 10_000
LINE_EVERY_S = 10


def usual_folders(database: Path, program: str) -> list[Path]:
    """Where the program keeps its clips, seen from its database or from a copy of it."""
    homes = [database.absolute(), real_path(database)]
    if program == PI:
        folders = [up / name for home in homes for up in home.parents[:3] for name in PI_FOLDERS]
    else:
        folders = [home.with_name("clips") for home in homes]
    return list(dict.fromkeys(real_path(folder) for folder in folders if folder.is_dir()))


def _key(name: str) -> str:
    """Only letters and digits, since a copy to Windows or a memory card changes a name's colons."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", name).casefold())


def _parts(path: str) -> list[str]:
    """The file's name without its suffix, then the folders above it."""
    *folders, name = re.split(r"[/\\]", path)
    return [name.rpartition(".")[0] or name, *reversed(folders)]


class ClipFiles:
    """The audio files below some folders. A name in a database can lead nowhere else."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._paths: dict[str, list[str]] = {}
        for top in folders:
            for folder, _, names in os.walk(top):
                for name in names:
                    stem, dot, suffix = name.rpartition(".")
                    if dot + suffix.lower() in SUFFIXES and not name.startswith("."):
                        self._paths.setdefault(_key(stem), []).append(f"{folder}{os.sep}{name}")

    def __bool__(self) -> bool:
        return bool(self._paths)

    def has(self, stated: str) -> bool:
        return _key(_parts(stated)[0]) in self._paths

    def path(self, stated: str) -> Path:
        """Of several with that name, the one in the folders that the database states."""
        wanted = _parts(stated)

        def likeness(path: str) -> int:
            return sum(own == other for own, other in zip(_parts(path), wanted, strict=False))

        return Path(max(self._paths[_key(wanted[0])], key=likeness))


def _whole_clip(path: Path) -> Interval:
    if not path.is_file() or path.stat().st_size > LARGEST_CLIP_BYTES:
        raise SongpostError(f"{path} is no clip")
    audio = read_audio(path)
    span = (0, len(audio.samples))
    return Interval(Origin(str(path), "import"), audio.rate_hz, span, {}, audio.samples, 0, None)


def _has_room(store: Store, settings: ClipSettings, clip: Interval) -> bool:
    most_bytes = 2 * len(clip.audio) + FLAC_HEADER_BYTES
    with store.transaction() as db:
        quota_left = settings.quota_mb * 1e6 - clips.total_bytes(db)
    disk_left = shutil.disk_usage(store.folder).free - settings.keep_free_mb * 1e6
    return most_bytes <= min(quota_left, disk_left)


def bring_clips(
    store: Store, settings: ClipSettings, wanted: Sequence[tuple[str, str]], files: ClipFiles
) -> Counter[str]:
    """Keep each report's clip while there is room, so that no clip of the station's own goes.

    Gives the numbers `saved`, `withheld`, `unreadable` and `dropped`.
    """
    keeper = ClipKeeper(store, settings, Model(Bundle.load(STARTER), "cpu"))
    results: Counter[str] = Counter()
    told_s = time.monotonic()
    for report_id, stated in wanted:
        try:
            clip = _whole_clip(files.path(stated))
        except SongpostError:
            results["unreadable"] += 1
            continue
        if not _has_room(store, settings, clip):
            break
        results[keeper.keep(report_id, clip)] += 1
        if time.monotonic() - told_s > LINE_EVERY_S:
            told_s = time.monotonic()
            log.info("%d clips so far, of at most %d", results["saved"], len(wanted))
    results["dropped"] += len(wanted) - results.total()
    return results
