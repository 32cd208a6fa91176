"""A folder of clips for a person to listen to: a subfolder a species, and a table of them all."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from typing import Self

from monitor.audio.files import printable
from monitor.common.files import atomic_write
from monitor.formats.cells import inert_path, write_csv
from monitor.models.labels import Label
from monitor.replay.examining import CLIPS_MARK
from monitor.settings import ClipSettings
from monitor.station.recorded_clips import ClipWithheld, RecordingMoved, cut_clip
from monitor.store import catalogue, surveys
from monitor.store.clips import clip_path
from monitor.store.database import Db, Row
from monitor.store.site_map import SiteMap
from monitor.store.stations import StationRow

COLUMNS = (
    *("file", "scientific_name", "common_name", "site", "time", "confidence", "verdict"),
    *("recording", "offset_s"),
)
LONGEST_NAME_BYTES = 120


def _file_name(text: str) -> str:
    """Safe on any file system, and never hidden or taken for a flag."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f\x7f]', "-", text)
    return name.encode()[:LONGEST_NAME_BYTES].decode(errors="ignore").strip(" .-$") or "unnamed"


def _make_folder(folder: Path) -> None:
    """One that is Songpost's own is marked, so that no survey takes its clips for recordings."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / CLIPS_MARK).touch()


def _write_new(path: Path, content: bytes) -> Path:
    """No other file is replaced: this one gets a number instead."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    free = next(
        each
        for each in chain([path], numbered)
        if not each.exists() or each.read_bytes() == content
    )
    with atomic_write(free) as partial:
        partial.write_bytes(content)
    return free


class ClipFolder:
    def __init__(
        self,
        folder: Path,
        db: Db,
        data_folder: Path,
        site_map: SiteMap,
        stations: Sequence[StationRow],
        settings: ClipSettings,
    ) -> None:
        self.withheld = 0
        self.missing: list[str] = []  # for each clip whose recording has moved, what to do
        self._folder = folder
        self._db = db
        self._data_folder = data_folder
        self._site_map = site_map
        self._station_names = {station.id: station.name for station in stations}
        self._settings = settings
        self._table: list[Sequence[object]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._table:
            text = io.StringIO()
            write_csv(text, [COLUMNS, *self._table])
            _write_new(self._folder / "clips.csv", text.getvalue().encode())

    @property
    def written(self) -> int:
        return len(self._table)

    def _content(self, report_id: str) -> bytes | None:
        try:
            return clip_path(self._data_folder, report_id).read_bytes()
        except FileNotFoundError:
            return cut_clip(self._db, report_id, self._settings)

    def _write(self, label: Label, detection: Row, content: bytes) -> None:
        site = self._site_map.of(self._station_names[detection["station"]], detection["source"])
        time = datetime.fromtimestamp(detection["time_s"], site.zone)
        confidence = detection["confidence"]
        own_folder = self._folder / _file_name(label.scientific_name)
        _make_folder(self._folder)
        _make_folder(own_folder)
        name = f"{_file_name(site.name)}_{time:%Y%m%d_%H%M%S}_{confidence:.3f}.flac"
        path = _write_new(own_folder / name, content)
        recording = catalogue.of_report(self._db, detection["id"])
        report = surveys.find_report(self._db, detection["id"])
        self._table.append(
            (
                inert_path(path.relative_to(self._folder).as_posix()),
                label.scientific_name,
                label.common_name,
                site.name,
                time.isoformat(timespec="seconds"),
                confidence,
                detection["verdict"],
                printable(recording.path) if recording else None,
                report.offset_s if report and recording else None,
            )
        )

    def add(self, label: Label, detections: Iterable[Row], wanted: int) -> None:
        """The first of the detections. The next takes the place of one that holds speech."""
        for detection in detections:
            try:
                content = self._content(detection["id"])
            except ClipWithheld:
                self.withheld += 1
                continue
            except RecordingMoved as error:
                self.missing.append(str(error))
            else:
                if content is None:  # a station has just removed it
                    continue
                self._write(label, detection, content)
            wanted -= 1
            if not wanted:
                return
