"""Clips of detections: never with speech, never half written, and within a quota."""

import io
import logging
import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, Full, Queue

import numpy as np
import soundfile

from monitor.audio.samples import mono, resample
from monitor.models.bundle import STARTER, Bundle
from monitor.models.model import Model
from monitor.pipeline.features import Features
from monitor.pipeline.intervals import Interval, Span
from monitor.settings import ClipSettings
from monitor.store.database import Store, StoreUnavailable

log = logging.getLogger(__name__)

QUEUE_SIZE = 64
HIGHEST_RATE_HZ = 48_000
LOUD_SHARE = 0.7  # a clip's peak, so that a faint bird can be heard
CHECK_DISK_S = 2.0
SMALL_DISK_SHARE = 0.1  # at most this much of a disk is kept free
# Each species' best clip goes last; before it, reviewed clips, and the rest of its best ten.
EXPENDABLE = """
    SELECT seq, id, bytes FROM (
        SELECT r.seq, r.id, c.bytes, d.verdict, d.counted,
               row_number() OVER (PARTITION BY d.station, d.counted ORDER BY d.confidence DESC) AS place
        FROM clips c CROSS JOIN reports r ON r.seq = c.report
        CROSS JOIN detections d ON (d.station, d.time_s, d.report) = (r.station, r.time_s, r.seq)
    ) GROUP BY seq
    ORDER BY max(place = 1 AND counted IS NOT NULL), count(verdict) > 0, min(place) <= 10, seq
"""


def clip_path(folder: Path, report_id: str) -> Path:
    return folder / "clips" / report_id[:2] / f"{report_id}.flac"


class SpeechCheck:
    """The bundle's own speech detector, or else the starter's."""

    def __init__(self, model: Model) -> None:
        self._model = model if model.manifest.speech else Model(Bundle.load(STARTER), "cpu")

    def score(self, interval: Interval, span: Span) -> float:
        """The highest score of windows that cover the span and overlap by at least half."""
        entry = self._model.manifest.speech
        assert entry
        size = round(entry.front_end.window_s * interval.rate_hz)
        last = max(span[0], span[1] - size)
        spans = [
            (begin, min(begin + size, span[1]))
            for begin in [*range(span[0], last, size // 2), last]
        ]
        spectrograms = Features().inputs(entry.front_end, interval.heard_by(entry, spans))
        return float(self._model.scores(entry, [spectrograms]).max())

    def hears_speech(self, interval: Interval, span: Span) -> bool:
        return self.score(interval, span) >= self._model.manifest.speech_threshold


class ClipKeeper:
    """Works on its own thread. When it falls behind it drops clips, and counts them."""

    def __init__(self, store: Store, settings: ClipSettings, model: Model) -> None:
        self._store, self._settings = store, settings
        self._speech = None if settings.keep_speech or not settings.enabled else SpeechCheck(model)
        self._queue: Queue[tuple[str, Interval] | None] = Queue(QUEUE_SIZE)
        self.withheld = self.dropped = 0
        self.thread = threading.Thread(target=self._work, name="clips", daemon=True)

    def offer(self, report_id: str, interval: Interval) -> None:
        try:
            if self._settings.enabled:
                self._queue.put_nowait((report_id, interval))
        except Full:
            self.dropped += 1

    def close(self, patience_s: float) -> None:
        with suppress(Full):
            self._queue.put(None, timeout=patience_s / 2)
        self.thread.join(patience_s / 2)

    @property
    def short_bytes(self) -> int:
        """How far the disk is from having enough room."""
        disk = shutil.disk_usage(self._store.folder)
        return (
            int(min(self._settings.keep_free_mb * 1e6, disk.total * SMALL_DISK_SHARE)) - disk.free
        )

    def _work(self) -> None:
        with suppress(StoreUnavailable, OSError):
            self._forget_unfinished()
        while True:
            job = None
            with suppress(Empty):
                if (job := self._queue.get(timeout=CHECK_DISK_S)) is None:
                    return
            try:
                if job:
                    self.keep(*job)
                else:
                    self._shed(self.short_bytes)
            except (StoreUnavailable, OSError):  # health tells of the disk
                self.dropped += bool(job)

    def _forget_unfinished(self) -> None:
        """A row is written before its file, so a power cut can leave a row alone, never a file."""
        with self._store.transaction() as db:
            for seq, report_id in db.execute(
                "SELECT seq, id FROM clips JOIN reports ON seq = report"
            ).fetchall():
                path = clip_path(self._store.folder, report_id)
                if not path.exists():
                    path.with_suffix(".partial").unlink(missing_ok=True)
                    db.execute("DELETE FROM clips WHERE report = ?", (seq,))

    def _shed(self, excess_bytes: float) -> None:
        if excess_bytes <= 0:
            return
        with self._store.transaction() as db:
            for seq, report_id, size in db.execute(EXPENDABLE).fetchall():
                clip_path(self._store.folder, report_id).unlink(missing_ok=True)
                db.execute("DELETE FROM clips WHERE report = ?", (seq,))
                if (excess_bytes := excess_bytes - size) <= 0:
                    break

    def keep(self, report_id: str, interval: Interval) -> None:
        span = (
            max(
                interval.audio_begin,
                interval.span[0] - round(self._settings.lead_in_s * interval.rate_hz),
            ),
            interval.span[1],
        )
        if self._speech and self._speech.hears_speech(interval, span):
            self.withheld += 1
            return
        rate_hz = min(interval.rate_hz, HIGHEST_RATE_HZ)
        wave = resample(mono(interval.cut(span)), interval.rate_hz, rate_hz)
        encoded = io.BytesIO()
        soundfile.write(
            encoded,
            wave * (LOUD_SHARE / max(float(np.abs(wave).max()), 1e-4)),
            rate_hz,
            "PCM_16",
            format="FLAC",
        )
        content = encoded.getvalue()
        if self.short_bytes + len(content) > 0:
            self._shed(self.short_bytes + len(content))
        if self.short_bytes + len(content) > 0 or not self._write(report_id, content):
            self.dropped += 1
        with self._store.transaction() as db:
            total = db.execute("SELECT total(bytes) FROM clips").fetchone()[0]
        self._shed(total - self._settings.quota_mb * 1e6)

    def _write(self, report_id: str, content: bytes) -> bool:
        with self._store.transaction() as db:
            if not db.execute(
                "REPLACE INTO clips SELECT seq, ? FROM reports WHERE id = ?",
                (len(content), report_id),
            ).rowcount:
                return False
        path = clip_path(self._store.folder, report_id)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.with_suffix(".partial").open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            path.with_suffix(".partial").replace(path)
        except OSError:
            self._forget_unfinished()
            return False
        return True
