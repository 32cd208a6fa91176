"""The mixer, which chooses the chunks of recordings that make each example, and labels it.

It only chooses and copies, so that loader workers can run it. `train.augment.waveforms` does the
arithmetic, on the training device.
"""

import math
from typing import NamedTuple

import numpy as np

from monitor.common.errors import UsageError
from train.augment.batch_plan import BatchPlan
from train.augment.elements import boxes_in_chunk
from train.augment.hiss import hiss
from train.augment.mixing_options import Mixing, Overlay
from train.augment.taught_chunks import TaughtChunks
from train.augment.timing import (
    choose_cyclic_shifts,
    duration_jitter,
    short_windows,
    speed_change,
    time_interval_dropout,
)
from train.data.audio_cache import AudioCache, Int16Array, Part
from train.data.pools import Pool, Pools, weighted_index
from train.data.soft_labels import SCORED_KINDS, SoftLabels
from train.models.losses import UNKNOWN

TRIES = 8  # to find a recording that has the wanted part
SPREAD = 4.5  # by Hoeffding's bound, under one batch in 10^17 has more chunks than that allows
POOLS_WITH_PARTS = ("listed", "other", "bird", "site")  # the others' foregrounds are `original`
PARTS_WITHOUT_BIRDS = ("noise_only", "atmos_only")
UNCUT_PARTS = ("original", "low_quality")


class _Source(NamedTuple):
    """The audio that a chunk is read from."""

    wave: Int16Array
    recording: int | None  # None for generated noise
    kind: str  # what can be heard in it: a recording's kind
    is_uncut_bird: bool = False  # so that the times of the recording's events and elements apply


class _Chunk(NamedTuple):
    """A piece of a source, as it has been copied into a batch plan."""

    samples: Int16Array  # a view of the plan's chunks
    start: int  # in the source's wave
    speed: float


def _choose[T](shares: dict[T, float], rng: np.random.Generator) -> T:
    """A random key, with a chance in proportion to its share."""
    cumulative = np.cumsum(list(shares.values()))
    return list(shares)[weighted_index(cumulative, rng)]


class Mixer:
    """Plans batches. A plan depends only on the generator that it is given. It can be pickled."""

    def __init__(
        self,
        config: Mixing,
        pools: Pools,
        audio: AudioCache,
        window_size: int,
        species: int,
        soft_labels: SoftLabels | None = None,
    ) -> None:
        self._config = config
        self._pools = pools
        self._audio = audio
        self._window_size = window_size
        self._outputs = {"species": species, "gate": 1, "speech": 1}
        self._teaching = soft_labels and TaughtChunks(soft_labels, pools, audio.rate_hz)
        if soft_labels:
            self._outputs["teacher"] = species
        self._jitter_size = round(config.jitter_s * audio.rate_hz)
        self.size = window_size + self._jitter_size  # of the longest chunk
        self._shares = {
            pool: share for pool, share in config.foreground.items() if share and pools.has(pool)
        }
        if not self._shares:
            raise UsageError(
                "no recording is left for training; add recordings by other recordists"
            )

    def most_chunks(self, count: int) -> tuple[int, int]:
        """The shape of an array that holds the chunks of `count` examples."""
        overlays = self._config.overlays
        possible = count * sum(overlay.count for overlay in overlays)
        expected = count * sum(overlay.count * overlay.probability for overlay in overlays)
        bound = math.ceil(expected + SPREAD * math.sqrt(possible))
        return count + min(possible, bound), self.size

    def draw(
        self, count: int, rng: np.random.Generator, into: Int16Array | None = None
    ) -> BatchPlan:
        """Plan `count` examples. Their chunks go in `into`, whose shape is `most_chunks`."""
        config = self._config
        if into is None:
            into = np.empty(self.most_chunks(count), np.int16)
        durations = duration_jitter(self._window_size, self._jitter_size, count, rng)
        sizes = short_windows(durations, config.short_probability, rng)
        shifts = choose_cyclic_shifts(sizes, config.shift_probability, rng)
        targets = {
            role: np.zeros((count, outputs), np.float32) for role, outputs in self._outputs.items()
        }
        plan = BatchPlan(into, durations, sizes, shifts, targets)
        for row in range(count):
            self._add_foreground(plan, row, rng)
            for overlay in config.overlays:
                for _ in range(rng.binomial(overlay.count, overlay.probability)):
                    self._add_overlay(plan, row, overlay, rng)
        plan.chunks = plan.chunks[: plan.next_chunk]
        return plan

    def _add_foreground(self, plan: BatchPlan, row: int, rng: np.random.Generator) -> None:
        config = self._config
        pool = _choose(self._shares, rng)
        part = _choose(config.parts, rng) if pool in POOLS_WITH_PARTS else "original"
        source = self._find(pool, part, None, rng) or self._find(pool, "original", None, rng)
        assert source, "the pool has recordings, and no original is empty"
        samples = self._place(plan, row, (1, 1), rng)
        chunk = self._read(source, pool, samples, rng)
        if chunk.speed == 1:
            self._rearrange(plan, source, chunk, rng)
        self._label(plan, row, source, pool)
        self._excuse_background(plan, row, source, pool)
        self._teach(plan, row, source, chunk, pool)
        plan.foregrounds.append(None if pool == "stranger" else source.recording)
        plan.add_chunk(row, rng.uniform(*config.level_db), is_bird=source.kind in SCORED_KINDS)

    def _add_overlay(
        self, plan: BatchPlan, row: int, overlay: Overlay, rng: np.random.Generator
    ) -> None:
        source = self._find(overlay.pool, overlay.part, plan.foregrounds[row], rng)
        if source is None:
            return
        samples = self._place(plan, row, overlay.length, rng)
        chunk = self._read(source, overlay.pool, samples, rng)
        if self._config.label_overlays:
            self._label(plan, row, source, overlay.pool)
            self._teach(plan, row, source, chunk, overlay.pool)
        self._excuse_background(plan, row, source, overlay.pool)
        plan.add_chunk(row, rng.uniform(*overlay.level_db), is_bird=source.kind in SCORED_KINDS)

    def _find(
        self, pool: Pool, part: Part, foreground: int | None, rng: np.random.Generator
    ) -> _Source | None:
        """That part of a random recording of the pool, or None if none is found."""
        if pool == "hiss":
            return _Source(hiss(2 * self._window_size, rng), None, "noise")
        for _ in range(TRIES):
            recording = self._pools.pick(pool, foreground, rng)
            if recording is None:
                return None
            wave = self._audio.wave(recording, part, self._config.segmentation, rng.random())
            if wave.size:
                kind = "noise" if part in PARTS_WITHOUT_BIRDS else self._pools.kinds[recording]
                return _Source(wave, recording, kind, kind in SCORED_KINDS and part in UNCUT_PARTS)
        return None

    def _place(
        self, plan: BatchPlan, row: int, length: tuple[float, float], rng: np.random.Generator
    ) -> Int16Array:
        """A random stretch of the plan's next chunk, to be filled. The rest of it is silent."""
        example_size = int(plan.sizes[row])
        size = round(example_size * rng.uniform(*length))
        offset = rng.integers(example_size - size + 1)
        whole: Int16Array = plan.chunks[plan.next_chunk]
        if size < self.size:
            whole[:] = 0
        return whole[offset : offset + size]

    def _read(
        self, source: _Source, pool: Pool, samples: Int16Array, rng: np.random.Generator
    ) -> _Chunk:
        """Fill `samples` from a random point of the source, at one of the pool's speeds."""
        start = int(rng.integers(source.wave.size))
        speeds = self._config.speeds.get(pool)
        speed = speeds[rng.integers(len(speeds))] if speeds else 1
        if source.is_uncut_bird and source.recording is not None:
            taught_start = None
            if self._teaching and speed == 1:
                taught_start = self._teaching.start(
                    source.recording, source.wave.size, samples.size, rng
                )
            if taught_start is not None:
                start = taught_start
            elif self._config.follow_events:
                before_event = rng.uniform(0.05, 0.95) * samples.size * abs(speed)
                start = self._audio.event(source.recording, rng.random()) - int(before_event)
        speed_change(source.wave, start, speed, samples)
        return _Chunk(samples, start, speed)

    def _rearrange(
        self, plan: BatchPlan, source: _Source, chunk: _Chunk, rng: np.random.Generator
    ) -> None:
        """Give a foreground reconstruction, or else time-interval dropout, or neither."""
        config = self._config
        if (
            source.is_uncut_bird
            and source.recording is not None
            and rng.random() < config.reconstruction.probability
        ):
            elements = self._audio.elements(source.recording)
            boxes = boxes_in_chunk(elements, chunk.start, chunk.samples.size, source.wave.size)
            rate_hz = self._audio.rate_hz
            plan.elements.add(plan.next_chunk, boxes, config.reconstruction, rate_hz, rng)
        elif rng.random() < config.skip_probability:
            time_interval_dropout(source.wave, chunk.start, chunk.samples, rng)

    def _label(self, plan: BatchPlan, row: int, source: _Source, pool: Pool) -> None:
        """Mark what the source holds as present in the example. A stranger has no species."""
        if source.kind == "speech":
            plan.targets["speech"][row] = 1
        elif source.kind == "bird":
            plan.targets["gate"][row] = 1
            column = self._pools.columns[source.recording]
            if column >= 0 and pool != "stranger":
                plan.targets["species"][row, column] = 1

    def _teach(self, plan: BatchPlan, row: int, source: _Source, chunk: _Chunk, pool: Pool) -> None:
        """Add what a teacher heard in the chunk. At another speed, its scores no longer hold."""
        if not self._teaching or source.recording is None or source.kind not in SCORED_KINDS:
            return
        if source.is_uncut_bird and chunk.speed == 1:
            size = chunk.samples.size
            self._teaching.label(plan, row, source.recording, chunk.start, size, source.wave.size)
        elif pool != "stranger":
            self._teaching.label_as_recorded(plan, row, source.recording)

    def _excuse_background(self, plan: BatchPlan, row: int, source: _Source, pool: Pool) -> None:
        """Mark the recording's background species as unknown, unless they are known present."""
        if not self._config.excuse_background or source.recording is None or pool == "stranger":
            return
        targets = plan.targets["species"][row]
        columns = self._pools.backgrounds[source.recording]
        targets[columns] = np.maximum(targets[columns], UNKNOWN)
