"""Telling one recording from another by its audio, whatever its file's name, size or header."""

import hashlib
import math
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.decode import Block
from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError

FIRST_FRAMES = 64  # few, so that even the first sector of a file holds them all
SECOND = np.dtype([("checksum", "<u2"), ("holes", "<u2")])
STRIDE = 7  # seconds are compared by one frame in this many, which keeps a survey quick
HOLE_SIZE = 24  # of such frames, all zero, which no microphone gives. A disk's block is longer
DIFFERING_SHARE = 0.1  # of the seconds, at most, differ in a damaged copy


class Fingerprint(NamedTuple):
    """As a file grows, `first_audio` stays, and `checksums` only get longer.

    A copy that sets its size first has *holes*, zeros that it may fill in any order.
    """

    first_audio: str  # a hash of the frames from the first that is not zero; empty if all are
    checksums: bytes  # a SECOND for each whole second within `sound_s`, up to any gap
    sound_s: float  # only zeros follow, as in a file that is preallocated
    duration_s: float

    def _common_seconds(self, other: "Fingerprint") -> tuple[NDArray[np.void], NDArray[np.void]]:
        size = min(len(self.checksums), len(other.checksums))
        own = np.frombuffer(self.checksums[:size], SECOND)
        return own, np.frombuffer(other.checksums[:size], SECOND)

    def agrees_with(self, other: "Fingerprint") -> bool:
        """Whether both hold the same audio, as far as the shorter goes, and outside any holes."""
        own, others = (each[:-1] for each in self._common_seconds(other))  # a cut spoils the last
        is_comparable = own["holes"] == others["holes"]
        is_same = own == others
        differing = np.count_nonzero(is_comparable & ~is_same)
        if differing > DIFFERING_SHARE * np.count_nonzero(is_comparable):
            return False
        begins_in_hole = not is_comparable[:1].all()
        shares_sound = bool((is_same & (own["holes"] == 0)).any())
        return self.first_audio == other.first_audio or (begins_in_hole and shares_sound)

    def fills_holes_in(self, other: "Fingerprint") -> bool:
        """Whether it has sound where the other, within its own sound, has zeros."""
        own, others = self._common_seconds(other)
        return bool((own["holes"] < others["holes"]).any())

    @property
    def _fullness(self) -> tuple[float, ...]:
        holes = int(np.frombuffer(self.checksums, SECOND)["holes"].sum())
        return self.sound_s, self.duration_s, len(self.checksums), -holes

    def goes_beyond(self, other: "Fingerprint") -> bool:
        """Whether it has more sound; or else is longer, is damaged later, or has fewer holes."""
        return self._fullness > other._fullness


class Fingerprinter:
    """Takes a recording block by block, whatever their sizes."""

    def __init__(self) -> None:
        self._first_audio = hashlib.sha256()
        self._first_frames = 0
        self._checksums: list[tuple[int, int]] = []  # each with its holes
        self._checksum = 0  # of the second that is under way
        self._frames = 0  # of that second
        self._has_sound = np.zeros(0, bool)  # for each HOLE_SIZE of that second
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

    def _mark_sound(self, compared: NDArray[np.uint32], rate_hz: int) -> None:
        """For the next of the second's frames that are compared."""
        if not self._frames:
            self._has_sound = np.zeros(rate_hz // (STRIDE * HOLE_SIZE), bool)
        first, lead = divmod(math.ceil(self._frames / STRIDE), HOLE_SIZE)
        edges = np.maximum(np.arange(-lead, len(compared), HOLE_SIZE), 0) * compared.shape[1]
        own = self._has_sound[first : first + len(edges)]
        own |= np.maximum.reduceat(compared.ravel(), edges)[: len(own)] > 0

    def _add_to_second(self, samples: Floats, rate_hz: int) -> None:
        """`samples` end with the second at the latest."""
        bits = samples.view(np.uint32)  # a triggered recording's silences are -0.0, and count
        has_sound_at_end = bits[-1].any()
        if has_sound_at_end or bits.any():
            end = len(bits) if has_sound_at_end else np.flatnonzero(bits.any(axis=1))[-1] + 1
            self._sound_s = self._duration_s + int(end) / rate_hz
            self._sound_seconds = len(self._checksums)
        compared = np.ascontiguousarray(bits[-self._frames % STRIDE :: STRIDE])
        if len(compared):
            self._mark_sound(compared, rate_hz)
            self._checksum = zlib.crc32(compared.data, self._checksum)
        self._frames += len(samples)
        self._duration_s += len(samples) / rate_hz
        if self._frames >= rate_hz:
            holes = int(np.count_nonzero(~self._has_sound))
            self._checksums.append((self._checksum & 0xFFFF, holes))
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
            checksums=np.array(checksums, SECOND).tobytes(),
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
