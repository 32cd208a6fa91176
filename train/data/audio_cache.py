"""Prepared audio. Each array is made when first needed, kept on disk and memory-mapped."""

import hashlib
import io
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import av
import numpy as np
import torch
from numpy.typing import NDArray
from platformdirs import user_cache_path

from monitor.audio.decode import decode, read_audio
from monitor.audio.samples import Floats, high_pass, mono, padded, resample
from monitor.common.files import atomic_write
from monitor.models.frontend import FrontEnd
from train.data import segmentation
from train.data.dataset import Recording
from train.data.segmentation import FRAME_SIZE, Method

Int16Array = NDArray[np.int16]
Set = Literal["original", "low_quality", "birds_only", "noise_only", "atmos_only"]
BITS = {
    "birds_only": segmentation.BIRDS,
    "noise_only": segmentation.NOISE,
    "atmos_only": segmentation.ATMOSPHERE,
}
FULL_SCALE = 32767
PEAK = 10 ** (-3 / 20)
MP3_QUALITY, MP3_RATE_HZ, LAMBDA_PER_QUALITY = 7, 44_100, 118
OPEN_MAPS = 12_000  # Linux allows a process 65,530


def cache_folder() -> Path:
    return (
        Path(os.environ.get("SONGPOST_CACHE") or user_cache_path("songpost", appauthor=False))
        / "prepared-1"
    )


def _to_int16(samples: Floats) -> Int16Array:
    return np.rint(np.clip(samples, -1, 1) * FULL_SCALE).astype(np.int16, order="C")


def _mapped(path: Path) -> NDArray[Any]:
    """NumPy's own maps each hold a file descriptor, and those are scarce; torch's hold none."""
    layout = np.load(path, mmap_mode="r")
    content = torch.from_file(str(path), size=path.stat().st_size, dtype=torch.uint8).numpy()
    return np.ndarray(layout.shape, layout.dtype, content, layout.offset)


def through_mp3(wave: Floats, rate_hz: int) -> Floats:
    """(samples,) after LAME at -V7 and back, at the same length."""
    frame = av.AudioFrame.from_ndarray(resample(wave, rate_hz, MP3_RATE_HZ)[None], "fltp", "mono")
    frame.sample_rate, frame.pts = MP3_RATE_HZ, 0
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        options = {
            "flags": "+qscale",
            "global_quality": str(MP3_QUALITY * LAMBDA_PER_QUALITY),
            "compression_level": "7",
        }
        stream = container.add_stream("libmp3lame", MP3_RATE_HZ, options=options, layout="mono")
        assert isinstance(stream, av.AudioStream)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    file.seek(0)
    with av.open(file, "r", format="mp3") as encoded:
        decoded = np.concatenate([block.samples[:, 0] for block in decode(encoded, 60)])
    return padded(resample(decoded, MP3_RATE_HZ, rate_hz), wave.size)


class AudioCache:
    """Recordings at a front end's rate, behind its high-pass, with their peak at -3 dB."""

    def __init__(
        self, recordings: Sequence[Recording], spec: FrontEnd, *, keep_channels: bool = False
    ) -> None:
        self.rate_hz, self._high_pass_hz = spec.rate_hz, spec.high_pass_hz
        self._recordings, self._keep_channels = recordings, keep_channels
        self._folder = cache_folder()
        self._array = lru_cache(OPEN_MAPS)(self._load)

    def __getstate__(self) -> dict[str, Any]:
        """A loader worker opens its own maps."""
        return {name: value for name, value in vars(self).items() if name != "_array"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._array = lru_cache(OPEN_MAPS)(self._load)

    def _load(self, index: int, layer: str) -> NDArray[Any]:
        row = self._recordings[index]
        status = row.path.stat()
        span_s = None if layer == "file" else row.span_s
        key = (
            row.path,
            status.st_size,
            status.st_mtime_ns,
            span_s,
            self.rate_hz,
            self._high_pass_hz,
            self._keep_channels,
        )
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        path = self._folder / name[:2] / f"{name}.{layer}.npy"
        if not path.exists():
            made = self._maker(index, layer)()
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as partial, partial.open("wb") as file:
                np.save(file, np.ascontiguousarray(made))
        return _mapped(path)

    def _maker(self, index: int, layer: str) -> Callable[[], NDArray[Any]]:
        def wave() -> Floats:
            return mono(self.original(index).T.astype(np.float32) / np.float32(FULL_SCALE))

        makers: dict[str, Callable[[], NDArray[Any]]] = {
            "file": lambda: self._decoded(self._recordings[index].path),
            "mp3": lambda: _to_int16(through_mp3(wave(), self.rate_hz)),
            "salience": lambda: np.cumsum(segmentation.salience(wave(), self.rate_hz), dtype=float),
            "lasseck": lambda: segmentation.marks(wave(), self.rate_hz, "lasseck"),
            "fazekas": lambda: segmentation.marks(wave(), self.rate_hz, "fazekas"),
            "elements": lambda: segmentation.elements(wave()),
        }
        return makers[layer]

    def _decoded(self, path: Path) -> Int16Array:
        samples, rate_hz, _ = read_audio(path)
        samples = np.nan_to_num(
            samples if self._keep_channels else mono(samples)[:, None], posinf=0, neginf=0
        )
        samples = high_pass(
            resample(samples, rate_hz, self.rate_hz), self.rate_hz, self._high_pass_hz
        )
        samples = np.pad(samples, ((0, max(0, FRAME_SIZE - len(samples))), (0, 0)))
        return _to_int16(samples.T * np.float32(PEAK / max(float(np.abs(samples).max()), 1e-9)))

    def original(self, index: int) -> Int16Array:
        """(channels, samples)"""
        whole = self._array(index, "file")
        if span_s := self._recordings[index].span_s:
            begin, end = (round(time_s * self.rate_hz) for time_s in span_s)
            return whole[:, min(begin, whole.shape[1] - FRAME_SIZE) : end]
        return whole

    def wave(self, index: int, part: Set, method: Method, channel: float = 0.0) -> Int16Array:
        """(samples,) of one of the sets, empty if the recording has none. `channel` is from 0 to 1."""
        if part == "low_quality":
            return self._array(index, "mp3")
        channels = self.original(index)
        wave: Int16Array = channels[int(channel * len(channels))]
        if part == "original":
            return wave
        chosen = self._array(index, method) & BITS[part] > 0
        return wave[: chosen.size * FRAME_SIZE].reshape(-1, FRAME_SIZE).compress(chosen, 0).ravel()

    def event(self, index: int, share: float) -> int:
        """The sample by which this share of a recording's salience has passed."""
        running = self._array(index, "salience")
        return int(np.searchsorted(running, share * running[-1])) * FRAME_SIZE

    def elements(self, index: int) -> Floats:
        return self._array(index, "elements")


def read_circular(wave: Int16Array, start: int, into: Int16Array) -> None:
    """Fill `into` from `start`, going on from the beginning whenever `wave` ends."""
    start, filled = start % wave.size, 0
    while filled < into.size:
        part = wave[start : start + into.size - filled]
        into[filled : filled + part.size] = part
        start, filled = 0, filled + part.size
