"""Clips of detections: never with speech, never half written, and within a quota."""

import io
import logging
import shutil
import threading
from collections import deque
from contextlib import suppress
from typing import Literal

import numpy as np
import soundfile

from monitor.audio.samples import Floats, mono, resample
from monitor.common.files import atomic_write
from monitor.common.processes import StreamThread
from monitor.models.model import Model
from monitor.pipeline.intervals import Interval
from monitor.settings import ClipSettings
from monitor.station.speech import SpeechCheck
from monitor.store import clips
from monitor.store.database import Store, StoreUnavailable

log = logging.getLogger(__name__)

QUEUE_SIZE = 64
RECORDED_QUEUE_SIZE = 8  # recordings can wait for their clips, so that a stop finds few unsaved
RECORDED_WAIT_S = 1.0  # for one clip; a stuck disk must not stop the station
HIGHEST_RATE_HZ = 48_000
PEAK = 0.7  # to which a clip is raised, so that a faint bird can be heard
FAINTEST_PEAK = 1e-4  # that is raised in full
CHECK_DISK_S = 2.0
SMALL_DISK_SHARE = 0.1  # at most this much of a disk is kept free

ClipResult = Literal["saved", "withheld", "dropped"]


def as_flac(samples: Floats, rate_hz: int) -> bytes:
    """(frames, channels) as a mono file, at an audible level."""
    clip_rate_hz = min(rate_hz, HIGHEST_RATE_HZ)
    wave = resample(mono(samples), rate_hz, clip_rate_hz)
    gain = PEAK / max(float(np.abs(wave).max()), FAINTEST_PEAK)
    file = io.BytesIO()
    soundfile.write(file, wave * gain, clip_rate_hz, "PCM_16", format="FLAC")
    return file.getvalue()


class ClipKeeper:
    """Works on its own thread. Each clip that it is offered is saved, withheld or dropped."""

    def __init__(self, store: Store, settings: ClipSettings, model: Model) -> None:
        self._store = store
        self._settings = settings
        self._speech = SpeechCheck(model) if settings.enabled and not settings.keep_speech else None
        self._waiting: deque[tuple[str, Interval]] = deque()  # each stays until it has a result
        self._change = threading.Condition()  # guards `_waiting` and the counts
        self._is_closed = False
        self.withheld = 0  # for speech
        self.dropped = 0  # for want of time or room
        self.thread = StreamThread(target=self._work, name="clips", daemon=True)

    @property
    def problem(self) -> str | None:
        if self._shortfall_bytes() > 0:
            return "the disk is nearly full, so clips are being removed"
        return None

    def offer(self, report_id: str, interval: Interval, *, is_live: bool = True) -> None:
        """Live audio never waits for room in the queue."""
        if not self._settings.enabled:
            return
        with self._change:
            if not is_live and self.thread.is_alive():
                self._change.wait_for(
                    lambda: len(self._waiting) < RECORDED_QUEUE_SIZE, RECORDED_WAIT_S
                )
            if self._is_closed or len(self._waiting) >= QUEUE_SIZE:
                self.dropped += 1
                return
            self._waiting.append((report_id, interval))
            self._change.notify_all()

    def close(self, patience_s: float) -> None:
        """Save the waiting clips for as long as `patience_s`, and count the rest as dropped."""
        with self._change:
            self._change.wait_for(lambda: not self._waiting, patience_s)
            unsaved = len(self._waiting)
            self.dropped += unsaved
            self._waiting.clear()
            self._is_closed = True
            self._change.notify_all()
        if unsaved:
            log.warning("the stop left no time to save %d clips; their reports are kept", unsaved)
        elif self.thread.is_alive():
            self.thread.join(patience_s)

    def _shortfall_bytes(self) -> int:
        """How much more of the disk should be free. It is negative while there is room."""
        disk = shutil.disk_usage(self._store.folder)
        wanted_bytes = min(self._settings.keep_free_mb * 1e6, disk.total * SMALL_DISK_SHARE)
        return int(wanted_bytes) - disk.free

    def _work(self) -> None:
        # A failing disk is told of by health, and must not end this thread.
        with suppress(StoreUnavailable, OSError):
            self._remove_unfinished()
        while not self._is_closed:
            with self._change:
                self._change.wait_for(lambda: self._waiting or self._is_closed, CHECK_DISK_S)
                job = self._waiting[0] if self._waiting else None
            if job:
                result: ClipResult = "dropped"
                with suppress(StoreUnavailable, OSError):
                    result = self.keep(*job)
                self._count(result)
            elif not self._is_closed:
                with suppress(StoreUnavailable, OSError):
                    self._make_room(self._shortfall_bytes())

    def _count(self, result: ClipResult) -> None:
        with self._change:
            if self._is_closed:  # which has counted it
                return
            self._waiting.popleft()
            if result == "withheld":
                self.withheld += 1
            elif result == "dropped":
                self.dropped += 1
            self._change.notify_all()

    def _remove_unfinished(self) -> None:
        with self._store.transaction() as db:
            clips.remove_unfinished(db, self._store.folder)

    def _make_room(self, wanted_bytes: float) -> None:
        if wanted_bytes > 0:
            with self._store.transaction() as db:
                clips.remove_least_valued(db, self._store.folder, wanted_bytes)

    def keep(self, report_id: str, interval: Interval) -> ClipResult:
        """Save a report's clip now, unless it holds speech or there is no room."""
        begin, end = interval.span
        lead_in = round(self._settings.lead_in_s * interval.rate_hz)
        span = (max(interval.audio_begin, begin - lead_in), end)
        if self._speech and self._speech.hears_speech(interval, span):
            return "withheld"
        content = as_flac(interval.cut(span), interval.rate_hz)
        self._make_room(self._shortfall_bytes() + len(content))
        has_room = self._shortfall_bytes() + len(content) <= 0
        if self._is_closed or not has_room or not self._write(report_id, content):
            return "dropped"
        with suppress(StoreUnavailable, OSError):  # the next clip tries again
            self._hold_quota()
        return "saved"

    def _hold_quota(self) -> None:
        with self._store.transaction() as db:
            total_bytes = clips.total_bytes(db)
        self._make_room(total_bytes - self._settings.quota_mb * 1e6)

    def _write(self, report_id: str, content: bytes) -> bool:
        """The row comes first, so that a power cut leaves no file that the quota does not count."""
        with self._store.transaction() as db:
            if not clips.add(db, report_id, len(content)):
                return False
        path = clips.clip_path(self._store.folder, report_id)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as partial:
                partial.write_bytes(content)
        except OSError:
            self._remove_unfinished()
            return False
        return True
