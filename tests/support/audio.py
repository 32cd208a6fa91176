"""Songs, real and synthetic."""

import csv
from functools import cache
from typing import NamedTuple

import numpy as np
import soundfile

from monitor.audio import synthetic
from monitor.audio.decode import read_audio
from monitor.audio.samples import padded, resample
from tests.support.needs import shared


class Sung(NamedTuple):
    common_name: str
    verse: int  # of the synthetic dawn


SYNTHETIC_SPECIES = {
    "Parus major": Sung("Great Tit", 0),
    "Streptopelia decaocto": Sung("Eurasian Collared-Dove", 1),
    "Tringa nebularia": Sung("Common Greenshank", 3),
    "Cisticola juncidis": Sung("Zitting Cisticola", 4),
    "Actitis hypoleucos": Sung("Common Sandpiper", 5),
}


def synthetic_song(species="Cisticola juncidis", take=0, rate_hz=48_000):
    """Five seconds of the synthetic dawn. Takes differ in key and noise. The starter may not know it."""
    number = SYNTHETIC_SPECIES[species].verse + take * len(synthetic.SONGS)
    return resample(synthetic.verse(number)[:, 0], synthetic.RATE_HZ, rate_hz)


def corpus_rows(table):
    path = shared(f"corpus/{table}")
    with path.open(encoding="utf-8") as file:
        return [{**row, "path": path.parent / row["file"]} for row in csv.DictReader(file)]


@cache
def song(species="Cisticola juncidis"):
    """Five seconds of a real training recording that the starter names surely."""
    from monitor.settings import Settings
    from tests.toys import analyse

    rate_hz = 48_000
    for row in corpus_rows("species/train.csv"):
        if row["scientific_name"] == species:
            samples, own_hz, _ = read_audio(row["path"])
            wave = padded(resample(samples[:, 0], own_hz, rate_hz), 5 * rate_hz)
            wave = wave * np.float32(0.5 / np.abs(wave).max())
            parts = [np.roll(wave, shift * rate_hz) for shift in range(3)]
            reports = analyse(np.concatenate(parts), rate_hz, Settings(min_confidence=0.93))
            if all(
                [each.scientific_name for each in report.detections] == [species]
                for report in reports
            ):
                return wave
    raise AssertionError(f"the starter is sure of no recording of {species}")


def write(path, wave, rate_hz=48_000, subtype="PCM_16", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, wave, rate_hz, subtype, **options)
    return path
