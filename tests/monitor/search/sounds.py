"""Sounds that the starter has no name for, and a card of recordings that holds them."""

import numpy as np

from monitor.audio import synthetic
from tests.support import write

RATE_HZ = synthetic.RATE_HZ
TIMES_S = np.arange(round(5 * RATE_HZ)) / RATE_HZ
QUIET_VERSE = 2


def quiet(take):
    return synthetic.verse(QUIET_VERSE + take * len(synthetic.SONGS))[:, 0]


def frog(take):
    """Two rattling croaks."""
    rng = np.random.default_rng(take)
    rattle = np.sin(2 * np.pi * rng.uniform(28, 32) * TIMES_S) > 0.3
    croaks = (TIMES_S - rng.uniform(0.3, 1)) % 2.5 < 0.7
    tone = np.sin(2 * np.pi * rng.uniform(1400, 1600) * TIMES_S)
    return (0.2 * tone * rattle * croaks + quiet(take)).astype(np.float32)


def engine(take):
    """A steady buzz, in which the gate hears no bird."""
    pitch_hz = np.random.default_rng(take).uniform(90, 110)
    return (0.2 * ((pitch_hz * TIMES_S) % 1 - 0.5) + quiet(take)).astype(np.float32)


def song(take):
    return synthetic.verse([0, 3, 4, 5][take % 4] + (1 + take // 4) * len(synthetic.SONGS))[:, 0]


def save(path, *sounds):
    return write(path, np.concatenate(sounds), RATE_HZ)


def write_card(folder):
    """Two sites and three days. Each recording has a frog at 15 s, and the first a bout of three."""
    for number in range(6):
        site = ("Pond", "Oak Wood")[number % 2]
        ending = [frog(20), frog(21)] if number == 0 else []
        sounds = [song(number), quiet(number + 30), song(number + 7), frog(number), *ending]
        save(folder / site / f"2027050{1 + number // 2}_0{4 + number}0000.wav", *sounds)
    return folder


def write_examples(folder, count=4, **labels):
    for label, sound in labels.items():
        for take in range(count):
            save(folder / label / f"{take}.wav", sound(100 + take))
    return folder
