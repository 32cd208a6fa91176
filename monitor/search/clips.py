"""The audio that a label is taught from, and its embedding."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from typing import NamedTuple

import numpy as np

from monitor.audio import synthetic
from monitor.audio.decode import Block
from monitor.common.processes import usable_cores
from monitor.search.classifier import Example, Knowledge
from monitor.search.embedder import Embedder, NoSound

log = logging.getLogger(__name__)

EXAMPLE_WINDOWS = 6
BACKGROUND_WINDOWS = 4
CLIPS_AT_ONCE = 16
NOISE_SLOPES = (0, 0.5, 1)  # white, pink and brown


class Clip(NamedTuple):
    name: str  # for a message
    audio: Block
    knowledge: Knowledge


def evenly[T](items: Sequence[T], most: int) -> list[T]:
    """At most that many, from the first to the last."""
    count = min(most, len(items))
    return [items[number * len(items) // count] for number in range(count)]


def standard_background() -> Iterator[Clip]:
    """Hiss and song, which every station hears, and which users' background often lacks."""
    size = round(synthetic.VERSE_S * synthetic.RATE_HZ)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=size))
    sounds = [synthetic.verse(number) for number in range(len(synthetic.SONGS))]
    for slope in NOISE_SLOPES:
        noise = np.fft.irfft(spectrum / (np.arange(len(spectrum)) + 100.0) ** slope)
        sounds.append(np.asarray(noise[:, None] * 0.01 / noise.std(), np.float32))
    for number, samples in enumerate(sounds):
        knowledge = Knowledge(f"standard/{number}", is_sure=False, is_judged=False)
        yield Clip("standard background", Block(samples, synthetic.RATE_HZ), knowledge)


def embedded(embedder: Embedder, clips: Iterable[Clip]) -> list[Example]:
    """On every core. A silent clip is left out, and a repeat of an earlier one too."""

    def example(clip: Clip) -> Example | None:
        is_background = not clip.knowledge.labels
        most = BACKGROUND_WINDOWS if is_background else EXAMPLE_WINDOWS
        try:
            vectors = embedder.embed(clip.audio, most, is_background=is_background).vectors
        except NoSound as error:
            if not is_background:
                log.warning("%s %s, and is left out", clip.name, error)
            return None
        return Example(vectors, clip.knowledge)

    examples: dict[object, Example] = {}
    with ThreadPoolExecutor(usable_cores()) as pool:
        for some in batched(clips, CLIPS_AT_ONCE):
            for each in filter(None, pool.map(example, some)):
                examples.setdefault((each.vectors.tobytes(), each.knowledge.labels), each)
    return list(examples.values())
