"""Hits for a user: where and when each was, and its clip."""

import logging
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import soundfile

from monitor.audio.files import printable
from monitor.common.files import atomic_write
from monitor.common.zones import find_zone
from monitor.search.moments import Hit
from monitor.settings import ClipSettings
from monitor.store import catalogue, clips, embeddings
from monitor.store.database import Db, Row
from monitor.store.embeddings import Window

log = logging.getLogger(__name__)


class Playable(NamedTuple):
    path: str
    offset_s: float


def in_clip(db: Db, folder: Path, window: Window) -> Playable | None:
    """Where a station's clips hold a window. Of live audio it keeps no other."""
    found = embeddings.clip_at(db, window.source, window.time_s + window.duration_s / 2)
    if found is None:
        return None
    report_id, end_s = found
    path = clips.clip_path(folder, report_id)
    with suppress(OSError, soundfile.SoundFileError):  # it has made room for newer ones
        begin_s = end_s - soundfile.info(path).duration
        return Playable(str(path), max(window.time_s - begin_s, 0))
    return None


def described(db: Db, folder: Path, window: Window) -> Row:
    """`file` and `offset_s` are None for live audio with no clip, and `time` for undated audio."""
    if window.path:
        playable: Playable | None = Playable(window.path, window.offset_s)
    else:
        playable = in_clip(db, folder, window)
    time = datetime.fromtimestamp(window.time_s, find_zone(window.zone))
    return {
        "site": window.site,
        "source": window.source,
        "time": None if window.is_time_assumed else time.isoformat(timespec="seconds"),
        "file": playable and printable(playable.path),
        "offset_s": playable and round(playable.offset_s, 3),
        "duration_s": window.duration_s,
    }


def clip_of(db: Db, folder: Path, window: Window, settings: ClipSettings) -> bytes:
    """As FLAC, and never with speech. A `LookupError` tells the user why there is none."""
    from monitor.station.recorded_clips import cut_span

    if recording := window.recording and catalogue.find(db, window.recording):
        exact = settings.model_copy(update={"lead_in_s": 0})
        return cut_span(db, recording, window.offset_s, window.duration_s, exact)
    if playable := in_clip(db, folder, window):
        return Path(playable.path).read_bytes()
    raise LookupError("A station keeps audio only of its detections, and has none of this moment.")


def save_clips(db: Db, folder: Path, hits: list[Hit], settings: ClipSettings, out: Path) -> None:
    """Named as BirdNET's segments are: score, rank, recording, start and end."""
    out.mkdir(parents=True, exist_ok=True)
    for rank, (window, score) in enumerate(hits, 1):
        try:
            content = clip_of(db, folder, window, settings)
        except LookupError as error:
            log.warning("hit %d has no clip. %s", rank, error)
            continue
        stem = printable(Path(window.path).stem) if window.path else window.source
        recording = re.sub(r"[^\w-]+", "-", f"{window.site[:30]}-{stem[:45]}")
        span = f"{window.offset_s:.1f}s_{window.offset_s + window.duration_s:.1f}s"
        with atomic_write(out / f"{max(score, 0):.3f}_{rank}_{recording}_{span}.flac") as partial:
            partial.write_bytes(content)
