"""Embedding a clip: a query, an example or some background."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.audio.decode import Block
from monitor.audio.samples import Floats, mono
from monitor.common.errors import UsageError
from monitor.models.bundle import Bundle
from monitor.models.context import context
from monitor.models.model import Model
from monitor.pipeline.features import Features, signal_fault
from monitor.pipeline.intervals import Interval, Origin
from monitor.search.salience import lengthened, salience

SHORTEST_S = 0.05
SILENT_PEAK = 1e-4  # three steps of 16 bits
FAINTEST = 0.02  # of the most salient window. One with less holds only background
DEAD_SHARE = 1e-3  # of a clip's peak
STEPS_A_WINDOW = 2
QUERY_WINDOWS = 12


class NoSound(UsageError):
    """A clip has nothing to embed. The message follows the clip's name."""


class Embedded(NamedTuple):
    vectors: Floats  # (windows, width)
    salience: Floats  # (windows,), from 0 to 1
    top_scores: Floats  # (windows,): the backbone's own highest


def _interval(samples: Floats, rate_hz: int) -> Interval:
    return Interval(Origin("", ""), rate_hz, (0, len(samples)), {}, samples, 0, None)


def _wave(clip: Block) -> Floats:
    """(samples,), mixed from the microphones that work."""
    if clip.duration_s < SHORTEST_S:
        raise NoSound(f"is shorter than {SHORTEST_S:g} s")
    interval = _interval(clip.samples.copy(), clip.rate_hz)
    fault = signal_fault(interval)
    wave = mono(interval.audio)
    if fault == "invalid" or np.ptp(wave) < 2 * SILENT_PEAK:
        raise NoSound("is silent")
    return wave


class Embedder:
    """A bundle's backbone, on the CPU. Any thread may call it."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._model = Model(replace(bundle, wants_embeddings=True))
        self._entry = bundle.manifest.backbone
        self.window_s = self._entry.front_end.window_s
        if not self._model.embeds:
            raise UsageError(
                f"{bundle.manifest.name} gives no embeddings; use another model, "
                "or name the tensor as `embedding` in its manifest"
            )

    def embed_query(self, clip: Block) -> Embedded:
        """Any dead silence that an editor left around the sound is cut off first."""
        wave = _wave(clip)
        levels = np.abs(wave)
        first, last = np.flatnonzero(levels >= DEAD_SHARE * levels.max())[[0, -1]]
        end = max(last + 1, first + math.ceil(SHORTEST_S * clip.rate_hz))
        first = min(first, len(wave) - (end - first))
        return self.embed(Block(wave[max(first, 0) : end, None], clip.rate_hz), QUERY_WINDOWS)

    def embed(self, clip: Block, most: int, *, is_background: bool = False) -> Embedded:
        """At most `most` windows: those with the clip's sound, or of background, any."""
        wave = _wave(clip)
        size = round(self.window_s * clip.rate_hz)
        if len(wave) < size:
            wave = lengthened(wave, clip.rate_hz, size)
        count = 1 + round(STEPS_A_WINDOW * (len(wave) - size) / size + 0.4)
        begins = np.linspace(0, len(wave) - size, count).astype(np.int64)
        spans = np.column_stack([begins, begins + size])
        levels = (
            np.ones(count, np.float32) if is_background else salience(wave, clip.rate_hz, spans)
        )
        if levels.min() == 1:
            chosen = np.linspace(0, count - 1, min(most, count)).astype(np.int64)
        else:
            chosen = np.argsort(-levels, kind="stable")[:most]
            chosen = chosen[levels[chosen] >= FAINTEST]
        interval = _interval(wave[:, None], clip.rate_hz)
        windows = interval.heard_by(
            self._entry, [(at, at + size) for at in begins[chosen].tolist()]
        )
        inputs = [Features().inputs(self._entry.front_end, windows)]
        if self._entry.reads_context:
            inputs.append(np.array([context(None, None)] * len(windows)))
        scores, vectors = self._model.hear(self._entry, inputs)
        assert vectors is not None
        return Embedded(vectors, levels[chosen], scores.max(axis=1))
