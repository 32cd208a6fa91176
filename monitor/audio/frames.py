"""A container's audio frames, each with the time that is missing before it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from monitor.audio.packets import file_packets, track_packets
from monitor.audio.samples import Floats

type Frame = tuple[Floats, int, float]  # its samples, its rate, and the gap before it

JITTER_S = 0.5  # a smaller jump in the timestamps is no gap
SHORTEST_GAP_S = 1e-3  # stands for a gap of unknown length
FILE_JITTER_S = {"flac": SHORTEST_GAP_S, "wv": SHORTEST_GAP_S, "ogg": 0.1, "matroska,webm": 0.1}
LEAST_BYTE_SHARE = 0.3  # a quiet beginning takes at least this share of the file's usual bytes


def frame_samples(frame: av.AudioFrame) -> Floats:
    """(frames, channels), scaled so that full scale is 1."""
    form = frame.format
    kind = np.dtype(av.audio.frame.format_dtypes[form.name])
    planes: Any = frame.planes
    channels = len(planes) if form.is_planar else frame.layout.nb_channels
    raw: NDArray[Any]
    if len(planes) > 1:
        raw = np.stack([np.frombuffer(plane, kind, frame.samples) for plane in planes], axis=1)
    else:
        raw = np.frombuffer(planes[0], kind, frame.samples * channels).reshape(-1, channels)
    if kind.kind == "f":
        return raw.astype(np.float32, copy=len(planes) == 1)
    full_scale = 2 ** (8 * kind.itemsize - 1)
    scaled: Floats = np.multiply(raw, np.float32(1 / full_scale), dtype=np.float32)
    return scaled - 1 if kind.kind == "u" else scaled


def _lost_beginning_s(
    container: InputContainer, time_s: float, byte: int, file_bytes: int
) -> float:
    """The time before the first frame that could be decoded, if there was room for it in the file.

    A file that was cut out of a longer one may begin at a late timestamp too.
    """
    if not file_bytes or container.format.name not in FILE_JITTER_S:
        return 0.0
    length_s = max((container.duration or 0) / av.time_base, time_s)
    is_late = time_s > FILE_JITTER_S[container.format.name]
    return time_s if is_late and byte / file_bytes > LEAST_BYTE_SHARE * time_s / length_s else 0.0


def timed_frames(container: InputContainer, path: Path | None = None) -> Iterator[Frame]:
    """Gaps are found from the timestamps. A stream has no `path`."""
    file_bytes = path.stat().st_size if path else 0
    jitter_s = FILE_JITTER_S.get(container.format.name, JITTER_S) if file_bytes else JITTER_S
    missing_s = 0.0
    due_s = None  # the timestamp that the next frame should have
    for packet in file_packets(container, path) if path else track_packets(container):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            packet_s = float((packet.duration or 0) * (packet.time_base or 0))
            missing_s += max(packet_s, SHORTEST_GAP_S)
            continue
        for frame in frames:
            samples = frame_samples(frame)
            time_s = frame.time
            if time_s is not None:  # frames beside damage may have no timestamp
                if due_s is None:
                    lost_s = _lost_beginning_s(container, time_s, packet.pos or 0, file_bytes)
                    missing_s = lost_s or missing_s
                elif missing_s or time_s - due_s > jitter_s:
                    missing_s = max(time_s - due_s, SHORTEST_GAP_S)
                due_s = time_s
            if due_s is not None:
                due_s += len(samples) / frame.sample_rate
            yield samples, frame.sample_rate, missing_s
            missing_s = 0.0
