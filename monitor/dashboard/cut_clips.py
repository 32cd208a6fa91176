"""The clips that were last cut from a survey's recordings.

A page asks for each several times: its spectrogram, and its audio in ranges.
"""

import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path

from monitor.settings import ClipSettings
from monitor.station.recorded_clips import cut_clip
from monitor.store.database import Db, reader

MOST_KEPT = 200

type Cutter = Callable[[Db, str, ClipSettings], bytes | None]


class CutClips:
    """They lie in a private temporary folder, which goes when the process ends."""

    def __init__(self, data_folder: Path) -> None:
        self._data_folder = data_folder
        self.settings = ClipSettings()
        self._temporary = tempfile.TemporaryDirectory(prefix="songpost-clips-")
        self._paths: OrderedDict[str, Path] = OrderedDict()  # the last used comes last
        self._lock = threading.Lock()

    def file(self, report_id: str, cut: Cutter = cut_clip) -> Path | None:
        """None if no survey has the report. Another `cut` takes another kind of id."""
        with self._lock:
            if report_id in self._paths:
                self._paths.move_to_end(report_id)
                return self._paths[report_id]
        with closing(reader(self._data_folder)) as db:
            content = cut(db, report_id, self.settings)
        if content is None:
            return None
        with self._lock:
            if report_id not in self._paths:
                path = Path(self._temporary.name, f"{report_id}.flac")
                path.write_bytes(content)
                self._paths[report_id] = path
            if len(self._paths) > MOST_KEPT:
                _, oldest = self._paths.popitem(last=False)
                oldest.unlink(missing_ok=True)
            return self._paths[report_id]


@cache
def cut_clips(data_folder: Path) -> CutClips:
    """One for each data folder."""
    return CutClips(data_folder)
