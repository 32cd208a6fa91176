"""The audio cache. Each array is made when it is first needed, kept on disk and memory-mapped."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from platformdirs import user_cache_path

from monitor.audio.decode import read_audio
from monitor.audio.samples import Floats, high_pass, mono, resample
from monitor.common.files import atomic_write
from monitor.models.frontend import FrontEnd
from train.data import segmentation
from train.data.mp3 import through_mp3
from train.data.recording import Recording
from train.data.segmentation import FRAME_SIZE, Method

Int16Array = NDArray[np.int16]
Part = Literal["original", "low_quality", "birds_only", "noise_only", "atmos_only"]
# The arrays that are kept for a recording. Each method of segmentation has its marks.
Form = Literal["file", "peak", "mp3", "salience", "elements"] | Method

MARK_OF_PART = {
    "birds_only": segmentation.BIRDS,
    "noise_only": segmentation.NOISE,
    "atmos_only": segmentation.ATMOSPHERE,
}
FULL_SCALE = 32767
PEAK = 10 ** (-3 / 20)
OPEN_MAPS = 12_000  # Linux allows a process 65,530


def cache_folder() -> Path:
    root = os.environ.get("SONGPOST_CACHE") or user_cache_path("songpost", appauthor=False)
    return Path(root) / "prepared-1"


def _to_int16(samples: Floats) -> Int16Array:
    return np.rint(np.clip(samples, -1, 1) * FULL_SCALE).astype(np.int16, order="C")


def _mapped(path: Path) -> NDArray[Any]:
    """A .npy file, mapped by torch: each of NumPy's maps would hold a scarce file descriptor."""
    header = np.load(path, mmap_mode="r")
    content = torch.from_file(str(path), size=path.stat().st_size, dtype=torch.uint8).numpy()
    return np.ndarray(header.shape, header.dtype, content, header.offset)


class AudioCache:
    """Recordings at a front end's rate, behind its high-pass, with their peak at -3 dB."""

    def __init__(
        self, recordings: Sequence[Recording], spec: FrontEnd, *, keep_channels: bool = False
    ) -> None:
        self.rate_hz = spec.rate_hz
        self._high_pass_hz = spec.high_pass_hz
        self._recordings = recordings
        self._keep_channels = keep_channels
        self._folder = cache_folder()
        self._array = lru_cache(OPEN_MAPS)(self._load)

    def __getstate__(self) -> dict[str, Any]:
        """A loader worker opens its own maps."""
        return {name: value for name, value in vars(self).items() if name != "_array"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._array = lru_cache(OPEN_MAPS)(self._load)

    def original(self, index: int) -> Int16Array:
        """(channels, samples) of a recording: its span, or else its whole file."""
        whole = self._array(index, "file")
        span_s = self._recordings[index].span_s
        if not span_s:
            return whole
        begin, end = (round(time_s * self.rate_hz) for time_s in span_s)
        latest_begin = whole.shape[1] - FRAME_SIZE
        return whole[:, min(begin, latest_begin) : end]

    def wave(self, index: int, part: Part, method: Method, channel: float = 0.0) -> Int16Array:
        """(samples,) of one part of a recording, empty if it has none.

        `channel` is from 0 up to 1, and chooses among however many channels there are.
        """
        if part == "low_quality":
            return self._array(index, "mp3")
        channels = self.original(index)
        wave: Int16Array = channels[int(channel * len(channels))]
        if part == "original":
            return wave
        is_in_part = (self._array(index, method) & MARK_OF_PART[part]) > 0
        frames = wave[: is_in_part.size * FRAME_SIZE].reshape(-1, FRAME_SIZE)
        return frames.compress(is_in_part, axis=0).ravel()

    def event(self, index: int, share: float) -> int:
        """The sample by which this share of a recording's salience has passed.

        For a random share, that is most likely within a sound that stands out.
        """
        cumulative = self._array(index, "salience")
        return int(np.searchsorted(cumulative, share * cumulative[-1])) * FRAME_SIZE

    def peak_db(self, index: int) -> float:
        """The peak of the recording's file as it was recorded, relative to full scale."""
        return 20 * float(np.log10(self._array(index, "peak")[0]))

    def elements(self, index: int) -> Floats:
        """A recording's sound elements, as `segmentation.elements` gives them."""
        return self._array(index, "elements")

    def _path(self, index: int, form: Form) -> Path:
        """Named after all that the array depends on, so that a stale one is never read."""
        recording = self._recordings[index]
        status = recording.path.stat()
        key = (
            recording.path,
            status.st_size,
            status.st_mtime_ns,
            None if form in ("file", "peak") else recording.span_s,
            self.rate_hz,
            self._high_pass_hz,
            self._keep_channels,
        )
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        return self._folder / name[:2] / f"{name}.{form}.npy"

    def _load(self, index: int, form: Form) -> NDArray[Any]:
        path = self._path(index, form)
        if not path.exists():
            array = self._make(index, form)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as partial, partial.open("wb") as file:
                np.save(file, np.ascontiguousarray(array))
        return _mapped(path)

    def _make(self, index: int, form: Form) -> NDArray[Any]:
        if form in ("file", "peak"):
            samples = self._decoded(self._recordings[index].path)
            peak = max(float(np.abs(samples).max()), 1e-9)
            return (
                np.array([peak]) if form == "peak" else _to_int16(samples * np.float32(PEAK / peak))
            )
        wave = mono(self.original(index).T.astype(np.float32) / np.float32(FULL_SCALE))
        if form == "mp3":
            return _to_int16(through_mp3(wave, self.rate_hz))
        if form == "salience":
            return np.cumsum(segmentation.salience(wave, self.rate_hz), dtype=float)
        if form == "elements":
            return segmentation.elements(wave)
        return segmentation.marks(wave, self.rate_hz, form)

    def _decoded(self, path: Path) -> Floats:
        """(channels, samples), at least one frame long."""
        samples, rate_hz, _ = read_audio(path)
        if not self._keep_channels:
            samples = mono(samples)[:, None]
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        samples = resample(samples, rate_hz, self.rate_hz)
        samples = high_pass(samples, self.rate_hz, self._high_pass_hz)
        lacking = max(0, FRAME_SIZE - len(samples))
        return np.pad(samples, ((0, lacking), (0, 0))).T


def read_circular(wave: Int16Array, start: int, into: Int16Array) -> None:
    """Fill `into` from `start`, going on from the beginning whenever `wave` ends."""
    start %= wave.size
    filled = 0
    while filled < into.size:
        piece = wave[start : start + into.size - filled]
        into[filled : filled + piece.size] = piece
        filled += piece.size
        start = 0
