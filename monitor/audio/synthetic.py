"""A synthetic dawn: songs drawn with sine waves over soft noise. No bird was recorded for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.decode import Block
from monitor.audio.feeds import Feed, as_if_live
from monitor.audio.samples import Floats

RATE_HZ = 24_000
VERSE_S = 5.0


class Note(NamedTuple):
    start_s: float
    length_s: float
    contour_hz: Sequence[float]  # its pitch at evenly spaced times
    harmonics: Sequence[float] = (1.0,)  # the level of each


def _great_tit() -> list[Note]:
    notes = []
    for at_s in np.arange(0.6, 3.8, 0.42).tolist():
        notes.append(Note(at_s, 0.12, [5400, 5200, 5200]))
        notes.append(Note(at_s + 0.18, 0.16, [3700, 3600, 3600]))
    return notes


def _cisticola() -> list[Note]:
    contour_hz = [7600, 5200, 4600, 5600, 7000]
    return [Note(at_s, 0.07, contour_hz) for at_s in np.arange(0.3, 4.8, 0.8).tolist()]


def _collared_dove() -> list[Note]:
    phrase = (
        (0, 0.2, [480, 560, 540]),
        (0.3, 0.55, [500, 580, 570, 540]),
        (1.1, 0.16, [520, 500, 470]),
    )
    return [
        Note(at_s + start_s, length_s, contour_hz, [1.0, 0.06])
        for at_s in (0.2, 1.8, 3.4)
        for start_s, length_s, contour_hz in phrase
    ]


def _greenshank() -> list[Note]:
    return [
        Note(at_s + 0.19 * beat, 0.13, [2700, 3250, 2750, 2550, 2500], [1.0, 0.15])
        for at_s in (0.6, 3.0)
        for beat in range(3)
    ]


def _sandpiper() -> list[Note]:
    return [
        Note(at_s + 0.2 * beat, 0.15, [4600, 5300 - 80 * beat, 5200 - 80 * beat, 4900])
        for at_s in (0.5, 2.9)
        for beat in range(5)
    ]


def _no_song() -> list[Note]:
    return []


SONGS: tuple[Callable[[], list[Note]], ...] = (
    _great_tit,
    _collared_dove,
    _no_song,
    _greenshank,
    _cisticola,
    _sandpiper,
)


def _sound_of(note: Note, pitch_factor: float) -> NDArray[np.float64]:
    """(samples,)"""
    progress = np.linspace(0, 1, round(note.length_s * RATE_HZ))
    pitch_hz = np.interp(progress, np.linspace(0, 1, len(note.contour_hz)), note.contour_hz)
    phase = 2 * np.pi * np.cumsum(pitch_factor * pitch_hz) / RATE_HZ
    tone = sum(level * np.sin(order * phase) for order, level in enumerate(note.harmonics, 1))
    envelope = 0.25 * np.abs(np.sin(np.pi * progress)) ** 0.7
    return np.asarray(envelope * tone)


def verse(number: int) -> Floats:
    """(frames, 1): five seconds with one song, or with none."""
    rng = np.random.default_rng(number)
    size = round(VERSE_S * RATE_HZ)
    pitch_factor = rng.uniform(0.98, 1.02)
    song = np.zeros(size)
    for note in SONGS[number % len(SONGS)]():
        sound = _sound_of(note, pitch_factor)
        begin = round(note.start_s * RATE_HZ)
        song[begin : begin + sound.size] += sound
    echo = rng.normal(size=size) * np.exp(-np.arange(size) / (0.06 * RATE_HZ)) * 0.012
    song_spectrum = np.fft.rfft(song) * (1 + np.fft.rfft(echo))
    breeze_spectrum = np.fft.rfft(rng.normal(size=size)) / np.sqrt(np.arange(size // 2 + 1) + 200)
    wave = np.fft.irfft(song_spectrum + 0.3 * breeze_spectrum)
    return np.asarray(wave[:, None], np.float32)


class SyntheticDawn(Feed):
    is_finite = True

    def __init__(self, duration_s: float) -> None:
        self._verses = max(1, round(duration_s / VERSE_S))

    def blocks(self) -> Iterator[Block]:
        return as_if_live(Block(verse(number), RATE_HZ) for number in range(self._verses))
