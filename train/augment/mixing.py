"""Drawing examples: which chunks of which recordings make each one, and what it is labelled.

The host only chooses and copies. `train.augment.waveforms` does the arithmetic, on the training device.
"""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, Self

import numpy as np
import soxr
from numpy.typing import NDArray
from pydantic import Field, model_validator

from monitor.audio.samples import Floats
from monitor.common.config import Config
from monitor.common.errors import UsageError
from train.augment.elements import Elements, Reconstruction
from train.data.audio_cache import FULL_SCALE, AudioCache, Int16Array, Set, read_circular
from train.data.pools import Pool, Pools
from train.data.segmentation import Method
from train.models.optimiser import UNKNOWN

HISS_COLOURS = 48
TRIES = 8  # to find a recording that has a part in the wanted set
SPREAD = 4.5  # by Hoeffding's bound, under one batch in 10^17 has more chunks than that allows


class Overlay(Config):
    pool: Pool
    part: Set = "original"
    count: int = Field(default=1, ge=1)
    probability: float = Field(default=1.0, ge=0, le=1)  # of each
    level_db: tuple[float, float]
    length: tuple[float, float] = (1.0, 1.0)  # as a share of the example, at a random place


class Mixing(Config):
    foreground: dict[Pool, float] = Field(default={"listed": 1.0})  # shares
    parts: dict[Set, float] = Field(default={"original": 1.0})  # shares, for a foreground bird
    level_db: tuple[float, float] = (0.0, 0.0)  # of the foreground
    overlays: tuple[Overlay, ...] = ()
    levelling: Literal["loudest", "file"] = (
        "loudest"  # 0 dB is each chunk's loudest moment, or as stored
    )
    label_overlays: bool = True
    excuse_background: bool = False  # a recording's background species count as unknown, not absent
    segmentation: Method = "lasseck"
    balance: float = Field(default=1.0, ge=0, le=1)  # a class is drawn by its count to this power
    follow_events: bool = False  # place chunks over a recording's events, not just anywhere
    short_probability: float = Field(
        default=0.0, ge=0, le=1
    )  # ends early, like a file's last window
    jitter_s: float = Field(default=0.0, ge=0)  # of the duration, either way
    skip_probability: float = Field(default=0.0, ge=0, le=1)  # time-interval dropout
    shift_probability: float = Field(default=0.0, ge=0, le=1)  # cyclic shift, or random cut
    reconstruction: Reconstruction = Reconstruction()
    # By pool, the speeds to choose from. They change pitch too, and a negative one plays backwards.
    speeds: dict[Pool, tuple[float, ...]] = Field(default={"stranger": (0.625, 0.7, 1.4, 1.6)})

    @model_validator(mode="after")
    def _check(self) -> Self:
        pools = {*self.foreground, *(layer.pool for layer in self.overlays)}
        if "stranger" in pools and 1 in self.speeds.get("stranger", [1]):
            raise ValueError("strangers need `speeds` other than 1")
        if not all(
            own and all(0.25 <= abs(speed) <= 4 for speed in own) for own in self.speeds.values()
        ):
            raise ValueError("each pool in `speeds` needs some, from 0.25 to 4 in size")
        return self


@dataclass
class BatchPlan:
    """The ingredients of a batch."""

    chunks: Int16Array  # (layers, samples)
    durations: NDArray[np.int64]  # (batch,) samples that are stretched to fill the window
    sizes: NDArray[np.int64]  # (batch,) samples before the padding
    shifts: NDArray[np.int64]  # (batch,)
    targets: dict[str, Floats]  # by role: (batch, outputs)
    foregrounds: list[int | None] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # by layer: its example
    are_birds: list[bool] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)
    elements: Elements = field(default_factory=Elements)


@cache
def hiss(size: int) -> Int16Array:
    """(colours, size) of noise with smooth random spectra."""
    rng = np.random.default_rng(0)
    octaves = np.log2(np.maximum(np.linspace(0, 128, size // 2 + 1), 1))
    colours = []
    for _ in range(HISS_COLOURS):
        slope_db = np.cumsum(rng.normal(rng.uniform(-5, 1), 3, 8))
        gains = 10 ** (np.interp(octaves, np.arange(8), slope_db) / 20)
        wave = np.fft.irfft(np.fft.rfft(rng.normal(size=size)) * gains, size)
        colours.append(wave / np.abs(wave).max() * FULL_SCALE)
    return np.array(colours, np.int16)


def _choose[T](shares: dict[T, float], rng: np.random.Generator) -> T:
    running = np.cumsum(list(shares.values()))
    return list(shares)[int(np.searchsorted(running, rng.uniform(0, running[-1]), "right"))]


def _read_at(speed: float, wave: Int16Array, start: int, into: Int16Array) -> None:
    if speed == 1:
        read_circular(wave, start, into)
        return
    source = np.empty(int(into.size * abs(speed)) + 4, np.int16)
    read_circular(wave, start, source)
    played = soxr.resample(source.astype(np.float32), abs(speed), 1, "LQ")[: into.size]
    into[:] = played[:: 1 if speed > 0 else -1].clip(-FULL_SCALE, FULL_SCALE)


class Mixer:
    def __init__(
        self, config: Mixing, pools: Pools, audio: AudioCache, window_size: int, species: int
    ) -> None:
        self._config, self._pools, self._audio = config, pools, audio
        self._window_size, self._species = window_size, species
        self._jitter = round(config.jitter_s * audio.rate_hz)
        self.size = window_size + self._jitter
        self._shares = {pool: share for pool, share in config.foreground.items() if pools.has(pool)}
        if not self._shares:
            raise UsageError(
                "no recording is left for training; add recordings by other recordists"
            )

    def _find(
        self, pool: Pool, part: Set, foreground: int | None, rng: np.random.Generator
    ) -> tuple[int | None, Int16Array] | None:
        if pool == "hiss":
            return None, hiss(2 * self._window_size)[rng.integers(HISS_COLOURS)]
        for _ in range(TRIES):
            index = self._pools.pick(pool, foreground, rng)
            if index is None:
                return None
            wave = self._audio.wave(index, part, self._config.segmentation, rng.random())
            if wave.size:
                return index, wave
        return None

    def _lay(
        self,
        draw: BatchPlan,
        row: int,
        layer: Overlay,
        rng: np.random.Generator,
        *,
        is_foreground: bool,
    ) -> None:
        config = self._config
        found = self._find(
            layer.pool, layer.part, None if is_foreground else draw.foregrounds[row], rng
        )
        if found is None:
            return
        index, wave = found
        kind = (
            "noise"
            if index is None or layer.part in ("noise_only", "atmos_only")
            else self._pools.kinds[index]
        )
        size = round(int(draw.sizes[row]) * rng.uniform(*layer.length))
        if size < self.size:
            draw.chunks[len(draw.rows)] = 0
        into = draw.chunks[len(draw.rows), rng.integers(draw.sizes[row] - size + 1) :][:size]
        start, speeds = int(rng.integers(wave.size)), config.speeds.get(layer.pool)
        speed = speeds[rng.integers(len(speeds))] if speeds else 1
        is_whole_bird = kind == "bird" and layer.part in ("original", "low_quality")
        if index is not None and is_whole_bird and config.follow_events:
            lead = rng.uniform(0.05, 0.95) * size * abs(speed)
            start = self._audio.event(index, rng.random()) - int(lead)
        _read_at(speed, wave, start, into)
        if is_foreground:
            draw.foregrounds.append(None if layer.pool == "stranger" else index)
        if is_foreground and speed == 1:
            if (
                index is not None
                and is_whole_bird
                and rng.random() < config.reconstruction.probability
            ):
                draw.elements.add(
                    len(draw.rows),
                    self._audio.elements(index),
                    start,
                    size,
                    wave.size,
                    config.reconstruction,
                    self._audio.rate_hz,
                    rng,
                )
            elif rng.random() < config.skip_probability:
                at = int(rng.integers(size))
                read_circular(wave, start + at + int(rng.integers(size)), into[at:])
        if index is not None and (is_foreground or config.label_overlays):
            if kind == "bird":
                draw.targets["gate"][row] = 1
                if self._pools.columns[index] >= 0 and layer.pool != "stranger":
                    draw.targets["species"][row, self._pools.columns[index]] = 1
            elif kind == "speech":
                draw.targets["speech"][row] = 1
        if index is not None and config.excuse_background and layer.pool != "stranger":
            targets, heard = draw.targets["species"][row], self._pools.backgrounds[index]
            targets[heard] = np.maximum(targets[heard], UNKNOWN)
        draw.rows.append(row)
        draw.are_birds.append(bool(kind == "bird"))
        draw.gains.append(10 ** (rng.uniform(*layer.level_db) / 20))

    def most_chunks(self, count: int) -> tuple[int, int]:
        """The shape of an array that holds the chunks of `count` examples."""
        overlays = self._config.overlays
        possible = count * sum(layer.count for layer in overlays)
        expected = count * sum(layer.count * layer.probability for layer in overlays)
        return count + min(possible, math.ceil(expected + SPREAD * math.sqrt(possible))), self.size

    def draw(
        self, count: int, rng: np.random.Generator, into: Int16Array | None = None
    ) -> BatchPlan:
        config = self._config
        durations = self._window_size + np.rint(rng.uniform(-1, 1, count) * self._jitter).astype(
            int
        )
        short = rng.random(count) < config.short_probability
        sizes = (np.where(short, rng.uniform(0.15, 1, count), 1) * durations).astype(np.int64)
        outputs = {"species": self._species, "gate": 1, "speech": 1}
        draw = BatchPlan(
            chunks=np.empty(self.most_chunks(count), np.int16) if into is None else into,
            durations=durations,
            sizes=sizes,
            shifts=(rng.random(count) * sizes).astype(int)
            * (rng.random(count) < config.shift_probability),
            targets={role: np.zeros((count, width), np.float32) for role, width in outputs.items()},
        )
        for row in range(count):
            pool = _choose(self._shares, rng)
            part = (
                _choose(config.parts, rng)
                if pool in ("listed", "other", "bird", "site")
                else "original"
            )
            for attempt in (part, "original"):
                if len(draw.foregrounds) == row:
                    self._lay(
                        draw,
                        row,
                        Overlay(pool=pool, part=attempt, level_db=config.level_db),
                        rng,
                        is_foreground=True,
                    )
            for layer in config.overlays:
                for _ in range(rng.binomial(layer.count, layer.probability)):
                    self._lay(draw, row, layer, rng, is_foreground=False)
        draw.chunks = draw.chunks[: len(draw.rows)]
        return draw
