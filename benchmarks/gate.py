"""Fits the gate that stands in front of a published model, on audio that is in no test set.

The corpus's `more.csv` tables, which the gate never heard, are mixed into soundscapes: each bird
lies between stretches without one, over other sound, from plain to barely audible.
"""

import tempfile
from pathlib import Path

import numpy as np
import typer

from benchmarks.support import RATE_HZ, import_birdnet
from monitor.audio.decode import Block, read_audio
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Origin
from monitor.pipeline.recordings import cut
from monitor.settings import Settings
from tests.support import corpus_rows

LONGEST_BIRD_S = 15
PAUSE_S = (0, 5)  # before and after it
BIRD_LEVEL_DB = (-15, 15)  # against the background
HISS_LEVEL_DB = (-25, 5)
CONFIDENCES = (0.5, 0.25, 0.1)
SHARES_KEPT = (0.995, 0.99, 0.98)


def at_level(wave, level_db):
    return wave / (wave.std() + 1e-9) * 10 ** (level_db / 20)


def pink_noise(size, rng):
    spectrum = np.fft.rfft(rng.normal(size=1 << size.bit_length()))
    return np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)) + 100))[:size]


def soundscapes(rng):
    def waves(table):
        return (read_audio(row["path"]).samples[:, 0] for row in corpus_rows(table))

    backgrounds = list(waves("nonbird/more.csv"))
    for bird in waves("species/more.csv"):
        bird = at_level(bird[: LONGEST_BIRD_S * RATE_HZ], rng.uniform(*BIRD_LEVEL_DB))
        bird = np.pad(bird, (rng.uniform(*PAUSE_S, 2) * RATE_HZ).astype(int))
        background = np.resize(backgrounds[rng.integers(len(backgrounds))], bird.size)
        hiss = at_level(pink_noise(bird.size, rng), rng.uniform(*HISS_LEVEL_DB))
        mixed = bird + at_level(background, 0) + hiss
        yield (mixed / np.abs(mixed).max() / 2).astype(np.float32)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        import_birdnet(Path(scratch, "birdnet"))
        analyser = Analyser(Settings(model=f"{scratch}/birdnet", device="cpu"))
        intervals = (
            interval
            for wave in soundscapes(np.random.default_rng(0))
            for interval in cut(
                [Block(wave[:, None], RATE_HZ)], Origin("", ""), analyser.window_plan
            )
        )
        rows = [
            (item.presence, *((item.confidence >= least).sum() for least in CONFIDENCES))
            for item in analyser.scored(intervals, exhaustive=True)
            if item.confidence is not None
        ]
    presence, *counts = np.transpose(rows)
    for least, count in zip(CONFIDENCES, counts, strict=True):
        of_detections = np.repeat(presence, count.astype(int))
        for share in SHARES_KEPT:
            threshold = np.quantile(of_detections, 1 - share, method="lower")
            print(
                f"from {least}: a gate at {threshold:.3f} keeps {share:.1%} of {len(of_detections)}"
                f" detections, and skips {(presence < threshold).mean():.0%} of {len(rows)} intervals"
            )


if __name__ == "__main__":
    typer.run(main)
