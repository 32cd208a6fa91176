"""The one decoder, for files and streams alike."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from monitor.audio.riff import Riff, read_riff
from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError

log = logging.getLogger(__name__)

LOWEST_RATE_HZ = 4_000
HIGHEST_RATE_HZ = 800_000
FILE_BLOCK_S = 1.0
GAP_S = 0.5  # a smaller jump in the timestamps is jitter
SHORTEST_GAP_S = 1e-3  # stands for a gap of unknown length
SMALLEST_WAV_PACKET_BYTES = 1 << 14
LARGEST_WAV_PACKET_BYTES = 1 << 18


class Block(NamedTuple):
    """Consecutive audio at its native rate."""

    samples: Floats  # (frames, channels), full scale is 1
    rate_hz: int
    gap_s: float = 0.0  # audio is missing just before this block

    @property
    def channels(self) -> int:
        return int(self.samples.shape[1])

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def pieces(self, duration_s: float) -> Iterator["Block"]:
        """The same audio in blocks no longer than `duration_s`. The gap stays with the first."""
        size = round(duration_s * self.rate_hz)
        for at in range(0, len(self.samples), size):
            yield Block(self.samples[at : at + size], self.rate_hz, self.gap_s if at == 0 else 0)

    def with_channels(self, channels: Sequence[int]) -> "Block":
        """Only these channels, counted from 1; or all, if none is given."""
        if not channels:
            return self
        if max(channels) > self.channels:
            raise SongpostError(f"it has no channel {max(channels)}; check `channels`")
        return self._replace(samples=self.samples[:, [number - 1 for number in channels]])


def _samples(frame: av.AudioFrame) -> Floats:
    """(frames, channels), scaled so that full scale is 1."""
    kind = np.dtype(av.audio.frame.format_dtypes[frame.format.name])
    planes: Any = frame.planes
    raw: NDArray[Any]
    if frame.format.is_planar:
        raw = np.stack([np.frombuffer(plane, kind, frame.samples) for plane in planes], axis=1)
    else:
        channels = frame.layout.nb_channels
        raw = np.frombuffer(planes[0], kind, frame.samples * channels).reshape(-1, channels)
    if kind.kind == "f":
        return raw.astype(np.float32)
    full_scale = 2 ** (8 * kind.itemsize - 1)
    scaled: Floats = np.multiply(raw, np.float32(1 / full_scale), dtype=np.float32)
    return scaled - 1 if kind.kind == "u" else scaled


def _frames(container: InputContainer) -> Iterator[tuple[Floats, int, float]]:
    """Each frame of the first audio track: its samples, its rate, and the gap before it."""
    missing_s = 0.0
    due_s = None  # the timestamp that the next frame should have
    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            packet_s = float((packet.duration or 0) * (packet.time_base or 0))
            missing_s += max(packet_s, SHORTEST_GAP_S)
            continue
        for frame in frames:
            samples = _samples(frame)
            if frame.time is not None:  # frames beside damage may have no timestamp
                late_s = 0 if due_s is None else frame.time - due_s
                if missing_s or late_s > GAP_S:
                    missing_s = max(late_s, SHORTEST_GAP_S)
                due_s = frame.time
            if due_s is not None:
                due_s += len(samples) / frame.sample_rate
            yield samples, frame.sample_rate, missing_s
            missing_s = 0.0


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def decode(container: InputContainer, block_s: float = 0.0) -> Iterator[Block]:
    """The first audio track, in blocks of at least `block_s`. A bad packet becomes a gap.

    A gap, or a change of rate or channels, ends a block early.
    """
    parts: list[Floats] = []
    size = 0
    block_rate_hz = 0
    block_gap_s = 0.0
    for samples, rate_hz, gap_s in _frames(container):
        if parts and (gap_s or rate_hz != block_rate_hz or samples.shape[1] != parts[0].shape[1]):
            yield Block(_joined(parts), block_rate_hz, block_gap_s)
            parts = []
        if not parts:
            if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
                raise ValueError(f"its rate of {rate_hz} Hz is outside 4 to 800 kHz")
            size = 0
            block_rate_hz = rate_hz
            block_gap_s = gap_s
        parts.append(samples)
        size += len(samples)
        if size >= block_s * rate_hz:
            yield Block(_joined(parts), block_rate_hz, block_gap_s)
            parts = []
    if parts:
        yield Block(_joined(parts), block_rate_hz, block_gap_s)


def _wav_options(path: Path, riff: Riff) -> dict[str, str]:
    # Large packets are cheap to decode, but opening searches all of the first for other codecs.
    packet_bytes = max(path.stat().st_size // 32, SMALLEST_WAV_PACKET_BYTES)
    packet_bytes = min(packet_bytes, LARGEST_WAV_PACKET_BYTES)
    return {
        "max_size": str(packet_bytes),
        "max_probe_packets": "1",
        "probesize": "32",
        "ignore_length": str(int(riff.understated)),
    }


class AudioFile:
    """An open recording, decoded piece by piece in constant memory."""

    def __init__(self, path: Path, channels: Sequence[int] = ()) -> None:
        """`channels` chooses some, counted from 1."""
        self.path = path
        self._channels = channels
        try:
            self.riff = read_riff(path)
            options = _wav_options(path, self.riff) if self.riff else {}
            self._container = av.open(
                f"file:{path}",
                format="wav" if self.riff else None,
                options=options,
            )
        except (OSError, av.FFmpegError) as error:
            raise self._unreadable(error) from None
        if not self._container.streams.audio:
            self._container.close()
            raise SongpostError(f"{path} has no audio track; check that it is a recording")
        tags = {**self._container.streams.audio[0].metadata, **self._container.metadata}
        self.tags = {key.casefold(): value for key, value in tags.items()}
        self.declared_s = (self._container.duration or 0) / av.time_base

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def _unreadable(self, error: Exception) -> SongpostError:
        cause = getattr(error, "strerror", None) or error
        return SongpostError(
            f"cannot read {self.path}: {cause}; check that it is a whole audio file"
        )

    def blocks(self, block_s: float = FILE_BLOCK_S) -> Iterator[Block]:
        """All the audio there is. Damage is raised last, once the rest has been given."""
        heard_s = 0.0
        missing_s = 0.0
        try:
            for block in decode(self._container, block_s):
                heard_s += block.duration_s
                missing_s += block.gap_s
                yield block.with_channels(self._channels)
        except SongpostError as error:
            raise SongpostError(f"{self.path}: {error}") from None
        except (ValueError, av.FFmpegError) as error:
            raise self._unreadable(error) from None
        if not heard_s:
            raise SongpostError(f"{self.path} holds no audio; check that it was copied whole")
        if missing_s:
            raise SongpostError(
                f"{self.path} is damaged: {missing_s:.2f} s could not be decoded; the rest was read"
            )
        if self.riff and not self.riff.is_length_right:
            log.warning(
                "%s: its header gives a wrong length; read the %.1f s that it holds",
                self.path,
                heard_s,
            )


def read_audio(path: Path) -> Block:
    """A whole file in memory."""
    with AudioFile(path) as file:
        blocks = list(file.blocks())
    if len({(block.rate_hz, block.channels) for block in blocks}) > 1:
        raise SongpostError(f"{path} changes rate or channels part-way; convert it to one format")
    return Block(np.concatenate([block.samples for block in blocks]), blocks[0].rate_hz)
