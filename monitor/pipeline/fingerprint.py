"""Telling one recording from another by its audio, whatever its file's name, size or header."""

import hashlib
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monitor.audio.decode import Block
from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError

FIRST_FRAMES = 64  # few, so that even the first sector of a file holds them all
CHECKSUM = np.dtype("<u2")
DIFFERING_SHARE = 0.1  # of the seconds, at most, differ in a damaged copy


class Fingerprint(NamedTuple):
    """As a file grows, `first_audio` stays, and `checksums` only get longer."""

    first_audio: str  # a hash of the frames from the first that is not zero; empty if all are
    checksums: bytes  # one for each whole second within `sound_s`, up to any gap
    sound_s: float  # only zeros follow, as in a file that is preallocated
    duration_s: float

    def agrees_with(self, other: "Fingerprint") -> bool:
        """Whether both hold the same audio, as far as the shorter goes."""
        own = np.frombuffer(self.checksums, CHECKSUM)
        others = np.frombuffer(other.checksums, CHECKSUM)
        compared = max(min(len(own), len(others)) - 1, 0)  # a cut may have spoilt the last
        differing = np.count_nonzero(own[:compared] != others[:compared])
        is_alike = bool(differing <= DIFFERING_SHARE * compared)
        return is_alike and self.first_audio == other.first_audio

    def goes_beyond(self, other: "Fingerprint") -> bool:
        """Whether it has more sound, or as much and is longer."""
        return (self.sound_s, self.duration_s) > (other.sound_s, other.duration_s)


class Fingerprinter:
    """Takes a recording block by block, whatever their sizes."""

    def __init__(self) -> None:
        self._first_audio = hashlib.sha256()
        self._first_frames = 0
        self._checksums: list[int] = []
        self._checksum = 0  # of the second that is under way
        self._frames = 0  # of that second
        self._sound_seconds = 0  # the checksums that lie within the sound
        self._seconds_before_gap: int | None = None  # later ones are out of step with a whole copy
        self._sound_s = 0.0
        self._duration_s = 0.0

    @property
    def has_first_audio(self) -> bool:
        return self._first_frames >= FIRST_FRAMES

    def _add_first_audio(self, samples: Floats) -> None:
        if not self._first_frames:
            sounding = np.flatnonzero(samples.any(axis=1))
            samples = samples[sounding[0] :] if sounding.size else samples[:0]
        wanted = samples[: FIRST_FRAMES - self._first_frames]
        self._first_audio.update(wanted.tobytes())
        self._first_frames += len(wanted)

    def _add_to_second(self, samples: Floats, rate_hz: int) -> None:
        """`samples` end with the second at the latest."""
        bits = samples.view(np.uint32)  # a triggered recording's silences are -0.0, and count
        if bits.any():
            has_sound_at_end = bits[-1].any()
            end = len(bits) if has_sound_at_end else np.flatnonzero(bits.any(axis=1))[-1] + 1
            self._sound_s = self._duration_s + int(end) / rate_hz
            self._sound_seconds = len(self._checksums)
        self._checksum = zlib.crc32(samples.data, self._checksum)
        self._frames += len(samples)
        self._duration_s += len(samples) / rate_hz
        if self._frames >= rate_hz:
            self._checksums.append(self._checksum & 0xFFFF)
            self._checksum = 0
            self._frames = 0

    def add(self, block: Block) -> None:
        samples = np.ascontiguousarray(block.samples)
        self._duration_s += block.gap_s
        if block.gap_s and self._seconds_before_gap is None:
            self._seconds_before_gap = len(self._checksums)
        if not self.has_first_audio:
            self._add_first_audio(samples)
        while len(samples):
            size = max(block.rate_hz - self._frames, 1)
            self._add_to_second(samples[:size], block.rate_hz)
            samples = samples[size:]

    def result(self) -> Fingerprint:
        checksums = self._checksums[: self._sound_seconds][: self._seconds_before_gap]
        return Fingerprint(
            first_audio=self._first_audio.hexdigest()[:32] if self._first_frames else "",
            checksums=np.array(checksums, CHECKSUM).tobytes(),
            sound_s=round(self._sound_s, 6),
            duration_s=round(self._duration_s, 6),
        )


def first_audio_of(blocks: Iterable[Block]) -> Fingerprint:
    """Of only as many blocks as settle `first_audio`."""
    fingerprinter = Fingerprinter()
    for block in blocks:
        fingerprinter.add(block)
        if fingerprinter.has_first_audio:
            break
    return fingerprinter.result()


def fingerprint_of(blocks: Iterable[Block]) -> Fingerprint:
    """Of as much as can be decoded. Damage after that is left for the analysis to tell of."""
    fingerprinter = Fingerprinter()
    try:
        for block in blocks:
            fingerprinter.add(block)
    except SongpostError:
        if not fingerprinter.result().duration_s:
            raise
    return fingerprinter.result()
