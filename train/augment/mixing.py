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
    """A kind of sound that is added to the foreground of an example."""

    pool: Pool
    """Where it comes from: `listed` (species to name), `other` (the other birds), `bird` (either),
    `same` (the foreground's species), `neighbour` (another species recorded within a degree of it),
    `stranger` (any bird at another speed), `noise`, `speech`, `site` or `hiss` (generated noise).
    """
    part: Set = "original"
    """Which part of a recording is used: `original`, `low_quality` (after MP3 coding),
    `birds_only`, `noise_only` or `atmos_only` (noise that lasts over a second).
    """
    count: int = Field(default=1, ge=1)
    """The most chunks of this kind that one example gets."""
    probability: float = Field(default=1.0, ge=0, le=1)
    """The chance that each of those chunks is added."""
    level_db: tuple[float, float]
    """The range of its gain. `levelling` says what 0 dB is."""
    length: tuple[float, float] = (1.0, 1.0)
    """The range of its length, as a share of the example's. A shorter chunk is put at a random
    place.
    """


class Mixing(Config):
    """How an example's waveform is put together: one foreground chunk, and overlays on top of it."""

    foreground: dict[Pool, float] = Field(default={"listed": 1.0})
    """The share of examples that each pool supplies the foreground of. The pools are those of an
    overlay, and an empty one is left out.
    """
    parts: dict[Set, float] = Field(default={"original": 1.0})
    """For a foreground from a bird's or the site's recording, the share that is taken from each
    part of it. The parts are those of an overlay.
    """
    level_db: tuple[float, float] = (0.0, 0.0)
    """The range of the foreground's gain."""
    overlays: tuple[Overlay, ...] = ()
    """The sounds that are added to the foreground."""
    levelling: Literal["loudest", "file"] = "loudest"
    """What 0 dB means: `loudest` brings every chunk's loudest moment to the same level. `file`
    keeps the level that it has in its recording, whose peak is at -3 dB.
    """
    label_overlays: bool = True
    """Whether birds and speech in the overlays are labelled too, and not only the foreground."""
    excuse_background: bool = False
    """Whether a recording's `background_species` count as unknown instead of absent, so that
    nothing is learnt about them from it.
    """
    segmentation: Method = "lasseck"
    """Whose method tells birds from noise, for the parts `birds_only`, `noise_only` and
    `atmos_only`.
    """
    balance: float = Field(default=1.0, ge=0, le=1)
    """A listed species is chosen in proportion to its number of recordings, raised to this power.
    At 1 all recordings are equally likely, and at 0 all species.
    """
    follow_events: bool = False
    """Whether a chunk of a bird's recording is placed over a sound that stands out from the
    background, instead of anywhere.
    """
    short_probability: float = Field(default=0.0, ge=0, le=1)
    """The share of examples that end early and are padded with silence, as the last window of a
    file is.
    """
    jitter_s: float = Field(default=0.0, ge=0)
    """Duration jitter: a chunk is up to this many seconds longer or shorter than the window, and
    its spectrogram is resized to fit.
    """
    skip_probability: float = Field(default=0.0, ge=0, le=1)
    """Time-interval dropout: the chance that a random interval is skipped in the foreground. It
    applies to chunks that are neither rebuilt nor played at another speed.
    """
    shift_probability: float = Field(default=0.0, ge=0, le=1)
    """Cyclic shift: the share of examples that are cut at a random point, with the two pieces
    swapped.
    """
    reconstruction: Reconstruction = Reconstruction()
    """Rebuilding the foreground bird from its sound elements."""
    speeds: dict[Pool, tuple[float, ...]] = Field(default={"stranger": (0.625, 0.7, 1.4, 1.6)})
    """For each pool, the playback speeds to choose from. A speed changes the pitch too, and a
    negative one plays backwards.
    """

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
