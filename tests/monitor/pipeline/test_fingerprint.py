"""Telling recordings apart by their audio."""

import numpy as np

from monitor.audio.decode import Block
from monitor.pipeline.fingerprint import fingerprint_of

RATE_HZ = 8000
NOISE = np.random.default_rng(0).uniform(-1, 1, (20 * RATE_HZ, 2)).astype(np.float32)


def test_the_size_of_blocks_changes_nothing():
    block = Block(np.pad(NOISE, [(5000, 9000), (0, 0)]), RATE_HZ)
    whole = fingerprint_of([block])
    assert (whole.sound_s, whole.duration_s) == (20.625, 21.75)
    assert fingerprint_of(block.pieces(0.317)) == whole


def test_a_copy_with_holes_is_the_same_recording_but_less_full():
    whole = fingerprint_of([Block(NOISE, RATE_HZ)])
    holed = NOISE.copy()
    holed[: 3 * RATE_HZ] = 0
    holed.reshape(20, RATE_HZ, 2)[8:18, 1000:1512] = 0
    partial = fingerprint_of(Block(holed, RATE_HZ).pieces(0.317))
    assert partial == fingerprint_of([Block(holed, RATE_HZ)])
    assert whole.agrees_with(partial) and whole.goes_beyond(partial)
    assert whole.fills_holes_in(partial) and not partial.fills_holes_in(whole)
    assert not fingerprint_of([Block(NOISE[::-1], RATE_HZ)]).agrees_with(partial)


def test_a_copy_with_a_gap_is_the_same_recording_and_one_that_only_begins_alike_is_not():
    whole = fingerprint_of([Block(NOISE, RATE_HZ)])
    beginning = Block(NOISE[: 4 * RATE_HZ], RATE_HZ)
    after_gap = Block(NOISE[4 * RATE_HZ + 800 :], RATE_HZ, gap_s=0.1)
    assert fingerprint_of([beginning, after_gap]).agrees_with(whole)
    assert not fingerprint_of([beginning, Block(NOISE[::-1], RATE_HZ)]).agrees_with(whole)
