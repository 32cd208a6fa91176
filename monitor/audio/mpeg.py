"""MP3 and bare AAC. Their frames carry no times, so damage is measured by the bytes it covers."""

import math
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import av
from av.container import InputContainer

from monitor.audio.containers import open_container
from monitor.audio.frames import SHORTEST_GAP_S, Frame, frame_samples
from monitor.audio.riff import Riff

SYNC_BYTE = 0xFF  # begins every frame
LARGEST_FRAME_BYTES = 2900  # for each two channels
ID3_HEADER_BYTES = 10
ID3V1_BYTES = 128
LENGTH_MARKS = (b"Xing", b"Info", b"VBRI")  # of a first frame that gives the file's length
LENGTH_MARK_WITHIN = 64


def is_mpeg(container: InputContainer) -> bool:
    if container.format.name == "wav":
        return container.streams.audio[0].codec_context.name.startswith(("mp2", "mp3"))
    return container.format.name in ("mp3", "aac")


def _after_tags(path: Path, position: int) -> int:
    """The first byte from `position` on that is in no ID3 tag. Joined files have them within."""
    with path.open("rb") as file:
        while True:
            file.seek(position)
            header = file.read(ID3_HEADER_BYTES)
            if header.startswith(b"TAG"):
                position += ID3V1_BYTES
            elif header.startswith(b"ID3"):
                size = 0
                for byte in header[6:]:
                    size = size << 7 | byte & 0x7F
                position += ID3_HEADER_BYTES + size
            else:
                return position


def _stated_bytes(container: InputContainer) -> float:
    bit_rate = container.streams.audio[0].codec_context.bit_rate or 0
    return (container.duration or 0) / av.time_base * bit_rate / 8


class MpegFile:
    def __init__(self, path: Path, container: InputContainer, riff: Riff | None) -> None:
        """`riff` is given where the frames lie within a WAV file."""
        self._riff = riff
        self._path = path
        self._container = container
        self._first_byte = _after_tags(path, riff.data_byte if riff else 0)
        with path.open("rb") as file:
            file.seek(self._first_byte)
            first_frame = file.read(LENGTH_MARK_WITHIN)
            audio_bytes = file.seek(0, os.SEEK_END) - self._first_byte
        # Without such a frame, FFmpeg guesses the length.
        self._states_length = any(mark in first_frame for mark in LENGTH_MARKS)
        self._is_truncated = self._states_length and audio_bytes < 0.99 * _stated_bytes(container)
        self._ends_within_frame = False

    @property
    def is_cut_short(self) -> bool:
        """Known in full once its frames have been read."""
        return self._is_truncated or self._ends_within_frame

    def _sound_frames(self, container: InputContainer) -> Iterator[tuple[av.AudioFrame, int, int]]:
        """Each frame that is whole, its bytes, and the bytes of damage just before it."""
        track = container.streams.audio[0]
        largest = LARGEST_FRAME_BYTES * max(1, track.codec_context.layout.nb_channels // 2)
        due_byte = self._first_byte
        allowed_bytes = largest  # a file may begin with padding, a part of a frame, or its length
        for packet in container.demux(track):
            size = packet.size
            if not 0 < size <= largest or memoryview(packet)[0] != SYNC_BYTE:
                continue
            self._ends_within_frame = True
            try:
                frames = packet.decode()
            except av.FFmpegError:
                continue
            self._ends_within_frame = packet.is_corrupt
            position = due_byte if packet.pos is None else packet.pos
            damaged_bytes = 0
            if position > due_byte + allowed_bytes:
                untagged_byte = _after_tags(self._path, due_byte)
                if untagged_byte == due_byte or position > untagged_byte + largest:
                    damaged_bytes = position - untagged_byte
            due_byte = position + size
            allowed_bytes = 0
            for frame in frames:
                yield frame, size // len(frames), damaged_bytes
                damaged_bytes = 0

    @cached_property
    def _damaged_byte_s(self) -> float:
        """The time that one damaged byte stands for. Finding it takes a pass over the file."""
        sound_s = 0.0
        sound_bytes = 0
        damaged_bytes = 0
        with open_container(self._path, self._riff) as container:
            for frame, size, damaged in self._sound_frames(container):
                sound_s += frame.samples / frame.sample_rate
                sound_bytes += size
                damaged_bytes += damaged
        stated_s = (self._container.duration or 0) / av.time_base
        is_all_there = math.isclose(
            sound_bytes + damaged_bytes, _stated_bytes(self._container), rel_tol=0.02
        )
        if self._states_length and is_all_there and damaged_bytes and stated_s > sound_s:
            return (stated_s - sound_s) / damaged_bytes
        return sound_s / max(sound_bytes, 1)

    def frames(self) -> Iterator[Frame]:
        for frame, _, damaged_bytes in self._sound_frames(self._container):
            gap_s = 0.0
            if damaged_bytes:
                gap_s = max(damaged_bytes * self._damaged_byte_s, SHORTEST_GAP_S)
            yield frame_samples(frame), frame.sample_rate, gap_s
