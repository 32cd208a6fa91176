"""Choosing chunks, and laying others over them."""

import numpy as np
import pytest

from tests.train.signals import RATE_HZ, level
from train.models.losses import UNKNOWN


def test_chunks_start_anywhere_and_wrap_round(mixed):
    waves, _ = mixed(foreground={"noise": 1})
    assert ((np.diff(waves) < -0.1).sum(axis=1) == 1).all()
    assert len(set(waves.argmin(axis=1))) == len(waves)


def test_time_interval_dropout_skips_ahead(mixed):
    waves, _ = mixed(foreground={"noise": 1}, skip_probability=1)
    jumps = np.diff(waves)
    assert (((np.abs(jumps) > 1e-3) & (jumps > -0.69)).sum(axis=1) == 1).all()


def test_a_cyclic_shift_only_rotates(mixed):
    (plain, _), (shifted, plan) = mixed(), mixed(shift_probability=1)
    assert plan.shifts.all()
    np.testing.assert_array_equal(
        shifted, [np.roll(wave, -by) for wave, by in zip(plain, plan.shifts, strict=True)]
    )


def test_duration_jitter_and_short_windows(mixed, batches):
    for options, shortest_s, longest_s in (
        ({"jitter_s": 0.5}, 5.5, 6.5),
        ({"short_probability": 1}, 0.9, 6),
    ):
        lengths_s = np.count_nonzero(mixed(foreground={"noise": 1}, **options)[0], axis=1) / RATE_HZ
        assert shortest_s <= lengths_s.min() < lengths_s.max() - 0.3 < longest_s - 0.3
    assert batches(mixing={"jitter_s": 0.5}).make(2, np.random.default_rng(0)).inputs[0].shape == (
        2,
        128,
        282,
    )


def test_the_sets_hold_birds_only_and_noise_only(mixed):
    whole = level(mixed()[0], 3000).mean()
    assert level(mixed(parts={"birds_only": 1})[0], 3000).min() > 1.8 * whole
    for part in ("noise_only", "atmos_only"):
        waves, plan = mixed(parts={part: 1})
        assert level(waves, 3000).max() < 0.02 * whole
        assert not (plan.targets["species"] == 1).any()


def test_overlays_come_from_their_pool_at_their_level_and_are_labelled(mixed):
    waves, plan = mixed(
        overlays=[
            {"pool": "neighbour", "level_db": (-20, -20)},
            {"pool": "speech", "level_db": (-6, -6)},
        ]
    )
    ratios = [level(waves, hz) / level(waves, 3000) for hz in (5000, 1000, 7000)]
    np.testing.assert_allclose(ratios, np.repeat([[0.1], [0.5], [0]], 12, axis=1), atol=0.01)
    assert all(plan.targets[role].all() for role in ("species", "gate", "speech"))
    waves, plan = mixed(
        overlays=[
            {"pool": "same", "count": 2, "level_db": (0, 0)},
            {"pool": "speech", "level_db": (0, 0)},
        ],
        label_overlays=False,
    )
    assert np.median(level(waves, 3000) / level(waves, 1000)) == pytest.approx(3**0.5, rel=0.15)
    assert not plan.targets["speech"].any()


def test_a_background_species_is_unknown_unless_it_is_also_mixed_in(mixed):
    def targets(**mixing):
        return set(mixed(foreground={"other": 1}, **mixing)[1].targets["species"].ravel())

    layers = [{"pool": pool, "level_db": (0, 0)} for pool in ("listed", "other")]
    assert targets(excuse_background=False) == {0}
    assert targets() == {UNKNOWN}
    assert targets(overlays=layers) == {1}


def test_a_stranger_is_a_bird_at_another_pitch_and_of_no_species(mixed):
    waves, plan = mixed(foreground={"stranger": 1}, speeds={"stranger": (1.4,)})
    moved, unmoved = (sum(level(waves, hz) for hz in own) for own in ((4200, 9800), (3000, 5000)))
    assert moved.sum() > 20 * unmoved.sum()
    assert plan.targets["gate"].all() and not plan.targets["species"].any()
    with pytest.raises(ValueError, match="other than 1"):
        mixed(foreground={"stranger": 1}, speeds={"noise": (2,)})


def test_a_negative_speed_plays_backwards(mixed):
    forwards, backwards = (mixed(speeds={"listed": (speed,)})[0] for speed in (2, -2))
    np.testing.assert_array_equal(forwards[:, ::-1], backwards)
    assert (level(forwards, 6000) > 20 * level(forwards, 3000)).all()
