"""A synthetic dawn: songs drawn with sine waves over soft noise. No bird was recorded for it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from monitor.audio.decode import Block
from monitor.audio.feeds import Feed, as_if_live
from monitor.audio.samples import Floats

RATE_HZ = 24_000
VERSE_S = 5.0
Note = tuple[
    float, float, Sequence[float], Sequence[float]
]  # start, length, pitch contour in Hz, harmonics


def _great_tit() -> list[Note]:
    return [
        note
        for at in np.arange(0.6, 3.8, 0.42)
        for note in (
            (at, 0.12, [5400, 5200, 5200], [1.0]),
            (at + 0.18, 0.16, [3700, 3600, 3600], [1.0]),
        )
    ]


def _cisticola() -> list[Note]:
    return [(at, 0.07, [7600, 5200, 4600, 5600, 7000], [1.0]) for at in np.arange(0.3, 4.8, 0.8)]


def _collared_dove() -> list[Note]:
    phrase = (
        (0, 0.2, [480, 560, 540]),
        (0.3, 0.55, [500, 580, 570, 540]),
        (1.1, 0.16, [520, 500, 470]),
    )
    return [
        (at + start, length, pitch, [1.0, 0.06])
        for at in (0.2, 1.8, 3.4)
        for start, length, pitch in phrase
    ]


def _greenshank() -> list[Note]:
    return [
        (at + 0.19 * beat, 0.13, [2700, 3250, 2750, 2550, 2500], [1.0, 0.15])
        for at in (0.6, 3.0)
        for beat in range(3)
    ]


def _sandpiper() -> list[Note]:
    return [
        (at + 0.2 * beat, 0.15, [4600, 5300 - 80 * beat, 5200 - 80 * beat, 4900], [1.0])
        for at in (0.5, 2.9)
        for beat in range(5)
    ]


SONGS: tuple[Callable[[], list[Note]], ...] = (
    _great_tit,
    _collared_dove,
    list,
    _greenshank,
    _cisticola,
    _sandpiper,
)


def verse(number: int) -> Floats:
    """(frames, 1): five seconds with one song, or with none."""
    rng, size = np.random.default_rng(number), round(VERSE_S * RATE_HZ)
    wave, key = np.zeros(size), rng.uniform(0.98, 1.02)
    for start_s, length_s, contour_hz, harmonics in SONGS[number % len(SONGS)]():
        share = np.linspace(0, 1, round(length_s * RATE_HZ))
        phase = (
            2
            * np.pi
            * np.cumsum(key * np.interp(share, np.linspace(0, 1, len(contour_hz)), contour_hz))
            / RATE_HZ
        )
        tone = sum(level * np.sin(order * phase) for order, level in enumerate(harmonics, 1))
        wave[round(start_s * RATE_HZ) :][: share.size] += (
            0.25 * np.abs(np.sin(np.pi * share)) ** 0.7 * tone
        )
    echo = rng.normal(size=size) * np.exp(-np.arange(size) / (0.06 * RATE_HZ)) * 0.012
    breeze = np.fft.rfft(rng.normal(size=size)) / np.sqrt(np.arange(size // 2 + 1) + 200)
    return np.asarray(
        np.fft.irfft(np.fft.rfft(wave) * (1 + np.fft.rfft(echo)) + 0.3 * breeze)[:, None],
        np.float32,
    )


class SyntheticDawn(Feed):
    is_finite = True

    def __init__(self, duration_s: float) -> None:
        self._verses = max(1, round(duration_s / VERSE_S))

    def blocks(self) -> Iterator[Block]:
        return as_if_live(Block(verse(number), RATE_HZ) for number in range(self._verses))
