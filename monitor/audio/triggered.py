"""AudioMoth's triggered recordings, in which one marker stands for each quiet stretch.

A marker is a block of 256 samples. The first 32 are one step above or below zero, and give the
number of blocks that it stands for, lowest bit first. The rest are zero.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from monitor.audio.frames import Frame
from monitor.audio.samples import TRIGGER_SILENCE, Floats

MARKER_SIZE = 256
COUNT_BITS = 32
STEP = np.float32(2**-15)
AUDIOMOTH_DATA_BYTE = 488  # where the recorder itself begins the audio
LONGEST_SILENCE = 2**32  # samples in one file; twice all that an AudioMoth puts in one
_TRIGGER_SETTING = re.compile(r"AudioMoth.*(Amplitude threshold|Frequency trigger)", re.DOTALL)


def states_trigger(comment: str) -> bool:
    return bool(_TRIGGER_SETTING.search(comment))


def _may_hold_marker(wave: Floats) -> bool:
    """A quick look: a marker's zeros take in three of every 64th sample."""
    return b"\1\1\1" in (wave[::64] == 0).tobytes()


class Expander:
    """Puts the silences back into one file's audio. Audio with no marker passes unchanged."""

    def __init__(self, data_byte: int, *, is_stated: bool) -> None:
        """`data_byte` is where the audio begins in the file. `is_stated` if it names a trigger."""
        # Markers are aligned to the recorder's file, which may since have had its header changed.
        origins = (data_byte, AUDIOMOTH_DATA_BYTE, 0)
        self._phases = {-(byte // 2) % MARKER_SIZE for byte in origins}
        self._is_triggered = is_stated
        self._position = 0  # in the file's own samples
        self._silent_samples = 0

    def _markers(self, wave: Floats) -> list[tuple[int, int]]:
        """Where each begins, and the samples that it stands for."""
        found = []
        for phase in self._phases:
            first = (phase - self._position) % MARKER_SIZE
            count = max(0, len(wave) - first) // MARKER_SIZE
            rows = wave[first : first + count * MARKER_SIZE].reshape(count, MARKER_SIZE)
            has_count = (np.abs(rows[:, :COUNT_BITS]) == STEP).all(axis=1)
            for row in np.flatnonzero(has_count).tolist():
                bits = np.packbits(rows[row, :COUNT_BITS] > 0, bitorder="little")
                size = int.from_bytes(bits.tobytes(), "little") * MARKER_SIZE
                is_credible = size > 0 and (self._is_triggered or size <= LONGEST_SILENCE)
                if is_credible and not rows[row, COUNT_BITS:].any():
                    found.append((first + row * MARKER_SIZE, size))
        return sorted(found)

    def _unfinished_size(self, wave: Floats) -> int:
        """How many of the last samples may be the beginning of a marker."""
        if not len(wave) or abs(wave[-1]) > STEP:
            return 0
        end = self._position + len(wave)
        sizes = ((end - phase) % MARKER_SIZE for phase in self._phases)
        return max(
            (size for size in sizes if 0 < size <= len(wave) and abs(wave[-size]) == STEP),
            default=0,
        )

    def _kept(self, wave: Floats) -> Floats:
        """(frames, 1). The recorder writes plain zeros too, as does its makers' expanding tool."""
        if self._is_triggered:
            wave = np.where(wave == 0, TRIGGER_SILENCE, wave)
        return wave[:, None]

    def _silence(self, size: int, rate_hz: int) -> Iterator[Floats]:
        self._silent_samples += size
        if self._silent_samples > LONGEST_SILENCE:
            raise ValueError("it claims more silence than an AudioMoth's file can stand for")
        second = np.full((min(size, rate_hz), 1), TRIGGER_SILENCE)
        for at in range(0, size, rate_hz):
            yield second[: size - at]

    def _pieces(
        self, wave: Floats, rate_hz: int, markers: list[tuple[int, int]]
    ) -> Iterator[Floats]:
        at = 0
        for begin, size in markers:
            if begin > at:
                yield self._kept(wave[at:begin])
            yield from self._silence(size, rate_hz)
            at = begin + MARKER_SIZE
        if len(wave) > at:
            yield self._kept(wave[at:])

    def expanded(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        held = np.zeros(0, np.float32)  # until the next frame shows whether it begins a marker
        rate_hz = 0
        missing_s = 0.0
        for samples, rate_hz, gap_s in frames:
            if samples.shape[1] > 1:
                yield samples, rate_hz, gap_s
                continue
            if gap_s:
                missing_s += gap_s + len(held) / rate_hz
                self._position += round(gap_s * rate_hz) + len(held)
                held = held[:0]
            wave = np.concatenate([held, samples[:, 0]]) if len(held) else samples[:, 0]
            markers = self._markers(wave) if _may_hold_marker(wave) else []
            self._is_triggered |= bool(markers)
            end = len(wave) - self._unfinished_size(wave)
            if markers:
                end = max(end, markers[-1][0] + MARKER_SIZE)
            held = wave[end:]
            self._position += end
            for piece in self._pieces(wave[:end], rate_hz, markers):
                yield piece, rate_hz, missing_s
                missing_s = 0.0
        if len(held):
            yield self._kept(held), rate_hz, missing_s
