"""Segmentation, and what each augmentation of the audio does to a known signal."""

from datetime import UTC, datetime

import numpy as np
import pytest
import torch

from monitor.common.place import Place, context, part_of_day
from monitor.models.frontend import FrontEnd, filterbank
from monitor.models.labels import Label
from tests.support import write
from train.augment.blending import blend
from train.data import segmentation
from train.data.audio_cache import AudioCache, through_mp3
from train.data.contexts import Contexts
from train.data.dataset import Recording
from train.engine.batches import Batches
from train.models.optimiser import UNKNOWN
from train.recipe import MemberRecipe, Recipe
from train.run import Plan, Run

RATE_HZ, CPU = 24_000, torch.device("cpu")
TIME_S = np.arange(6 * RATE_HZ) / RATE_HZ
CALLS_S = (0.5, 1.5, 4.5)


def calls(pitch_hz, noise=0.003):
    """Three warbles of 0.3 s in six seconds of hiss."""
    sounding = sum((start_s <= TIME_S) & (start_s + 0.3 > TIME_S) for start_s in CALLS_S)
    warble = np.sin(2 * np.pi * pitch_hz * TIME_S + 2 * np.sin(2 * np.pi * 30 * TIME_S))
    return (
        0.5 * sounding * warble + np.random.default_rng(0).normal(0, noise, TIME_S.size)
    ).astype(np.float32)


def level(waves, pitch_hz):
    """(batch,): the amplitude within 200 Hz of a pitch."""
    spectrum = np.abs(np.fft.rfft(waves))
    return np.linalg.norm(
        spectrum[:, np.abs(np.fft.rfftfreq(waves.shape[1], 1 / RATE_HZ) - pitch_hz) < 200], axis=1
    )


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    """The listed species sings at 3 kHz; a neighbour at 5 kHz, a far bird at 7; speech is 1 kHz, the site 9."""
    folder = tmp_path_factory.mktemp("sounds")
    kinds = {
        3000: ("bird", "A a", 0),
        5000: ("bird", "B b", 0.9),
        7000: ("bird", "C c", 3),
        1000: ("speech", "", 0),
        9000: ("site", "", 0),
    }
    recordings = [
        Recording(
            write(folder / f"{hz}.wav", calls(hz), RATE_HZ),
            kind,
            name,
            place=Place(north, 0),
            background=("A",),
        )
        for hz, (kind, name, north) in kinds.items()
    ]
    recordings.append(
        Recording(write(folder / "ramp.wav", np.linspace(0.01, 0.9, TIME_S.size), RATE_HZ), "noise")
    )

    def make(**sections):
        member = MemberRecipe(
            **{"name": "m", "front_end": {"window_s": 6}, "network": {}, **sections}
        )
        plan = Plan(
            recipe=Recipe(members=[member]),
            labels=[Label(scientific_name="A a", common_name="A")],
            recordings=recordings,
        )
        return Batches(Run(folder, plan), member, np.ones(len(recordings), bool), CPU)

    return make


@pytest.fixture
def mixed(batches):
    def make(distance=None, **mixing):
        own, rng = (
            batches(mixing={"levelling": "file", **mixing}, distance=distance or {}),
            np.random.default_rng(0),
        )
        draw = own.draw(12, rng)
        return own.waves(draw, rng).numpy(), draw

    return make


@pytest.mark.parametrize("method", ["lasseck", "fazekas"])
def test_segmentation_finds_known_calls_in_noise(method):
    marks = segmentation.marks(np.tile(calls(3000, noise=0.05), 2), RATE_HZ, method)
    seconds = (np.arange(marks.size) + 0.5) * segmentation.FRAME_SIZE / RATE_HZ % 6
    distance_s = np.min([np.abs(seconds - start_s - 0.15) for start_s in CALLS_S], axis=0)
    assert (marks[distance_s < 0.14] == segmentation.BIRDS).all()
    assert (marks[distance_s > 0.25] & segmentation.NOISE > 0).mean() > 0.9
    atmosphere = marks & segmentation.ATMOSPHERE > 0
    assert atmosphere[(seconds > 2.1) & (seconds < 4.2)].mean() > 0.7
    assert not atmosphere[(seconds > 0.8) & (seconds < 1.5)].any()  # a pause under a second


def test_fazekas_lowers_the_threshold_until_there_is_enough_sound():
    hiss = np.random.default_rng(0).normal(0, 0.1, TIME_S.size).astype(np.float32)
    found = [
        (segmentation.marks(hiss, RATE_HZ, method) & segmentation.BIRDS).sum()
        * segmentation.FRAME_SIZE
        for method in ("lasseck", "fazekas")
    ]
    assert found[0] < 32_768 <= found[1]


def test_sound_elements_box_each_call():
    boxes = segmentation.elements(calls(3000, noise=0.05))
    np.testing.assert_allclose(
        boxes[:, :2] / RATE_HZ, [(start_s, start_s + 0.3) for start_s in CALLS_S], atol=0.04
    )
    assert ((boxes[:, 2] < 0.25) & (boxes[:, 3] > 0.25) & (boxes[:, 3] - boxes[:, 2] < 0.1)).all()


def test_both_prepared_sets(tmp_path):
    stereo = np.stack([0.1 * np.sin(2 * np.pi * hz * TIME_S) for hz in (500, 6000)], axis=1)
    rows = [Recording(write(tmp_path / "a.wav", stereo, RATE_HZ), "bird")]
    whole = AudioCache(rows, FrontEnd(rate_hz=44_100), keep_channels=True).original(0)
    filtered = AudioCache(rows, FrontEnd(high_pass_hz=2000)).original(0)
    assert (whole.shape, filtered.shape) == ((2, 6 * 44_100), (1, 6 * RATE_HZ))
    assert [20 * np.log10(np.abs(own).max() / 32767) for own in (whole, filtered)] == pytest.approx(
        [-3, -3], abs=0.01
    )
    assert level(filtered, 500) / level(filtered, 6000) == pytest.approx(1 / 16, rel=0.1)


def test_low_quality_is_the_same_sound_with_coding_noise():
    wave = calls(3000, noise=0.05)
    assert 0.01 < np.std(through_mp3(wave, RATE_HZ) - wave) / np.std(wave) < 0.4


def test_chunks_start_anywhere_and_wrap_round(mixed):
    waves, _ = mixed(foreground={"noise": 1})
    assert ((np.diff(waves) < -0.1).sum(axis=1) == 1).all()
    assert len(set(waves.argmin(axis=1))) == len(waves)


def test_time_interval_dropout_skips_ahead(mixed):
    waves, _ = mixed(foreground={"noise": 1}, skip_probability=1)
    jumps = np.diff(waves)
    assert (((np.abs(jumps) > 1e-3) & (jumps > -0.69)).sum(axis=1) == 1).all()


def test_a_cyclic_shift_only_rotates(mixed):
    (plain, _), (shifted, draw) = mixed(), mixed(shift_probability=1)
    assert draw.shifts.all()
    np.testing.assert_array_equal(
        shifted, [np.roll(wave, -by) for wave, by in zip(plain, draw.shifts, strict=True)]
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
        waves, draw = mixed(parts={part: 1})
        assert level(waves, 3000).max() < 0.02 * whole
        assert not draw.targets["species"].any()


def test_overlays_come_from_their_pool_at_their_level_and_are_labelled(mixed):
    waves, draw = mixed(
        overlays=[
            {"pool": "neighbour", "level_db": (-20, -20)},
            {"pool": "speech", "level_db": (-6, -6)},
        ]
    )
    ratios = [level(waves, hz) / level(waves, 3000) for hz in (5000, 1000, 7000)]
    np.testing.assert_allclose(ratios, np.repeat([[0.1], [0.5], [0]], 12, axis=1), atol=0.01)
    assert all(draw.targets[role].all() for role in ("species", "gate", "speech"))
    waves, draw = mixed(
        overlays=[
            {"pool": "same", "count": 2, "level_db": (0, 0)},
            {"pool": "speech", "level_db": (0, 0)},
        ],
        label_overlays=False,
    )
    assert np.median(level(waves, 3000) / level(waves, 1000)) == pytest.approx(3**0.5, rel=0.15)
    assert not draw.targets["speech"].any()


def test_a_background_species_is_unknown_unless_it_is_also_mixed_in(mixed):
    def targets(**mixing):
        return set(mixed(foreground={"other": 1}, **mixing)[1].targets["species"].ravel())

    layers = [{"pool": pool, "level_db": (0, 0)} for pool in ("listed", "other")]
    assert targets() == {0}
    assert targets(excuse_background=True) == {UNKNOWN}
    assert targets(excuse_background=True, overlays=layers) == {1}


def test_a_stranger_is_a_bird_at_another_pitch_and_of_no_species(mixed):
    waves, draw = mixed(foreground={"stranger": 1}, speeds={"stranger": (1.4,)})
    moved, unmoved = (sum(level(waves, hz) for hz in own) for own in ((4200, 9800), (3000, 5000)))
    assert moved.sum() > 20 * unmoved.sum()
    assert draw.targets["gate"].all() and not draw.targets["species"].any()
    with pytest.raises(ValueError, match="other than 1"):
        mixed(foreground={"stranger": 1}, speeds={"noise": (2,)})


def test_a_negative_speed_plays_backwards(mixed):
    forwards, backwards = (mixed(speeds={"listed": (speed,)})[0] for speed in (2, -2))
    np.testing.assert_array_equal(forwards[:, ::-1], backwards)
    assert (level(forwards, 6000) > 20 * level(forwards, 3000)).all()


def test_reconstruction_keeps_the_calls_drops_the_noise_and_moves_or_omits_elements(mixed):
    plain, _ = mixed()
    exact, _ = mixed(reconstruction={"probability": 1, "offset_s": 0, "stretch": 0, "dropout": 0})
    assert np.median(level(exact, 3000) / level(plain, 3000)) == pytest.approx(1, abs=0.03)
    assert np.median(level(exact, 9000) / level(plain, 9000)) < 0.4
    assert np.std(exact[0] - plain[0]) < 0.2 * np.std(plain[0])
    for change in ({"offset_s": 0.2, "stretch": 0}, {"offset_s": 0, "stretch": 0.2}):
        moved, _ = mixed(reconstruction={"probability": 1, "dropout": 0, **change})
        assert np.std(moved[0] - plain[0]) > 0.5 * np.std(plain[0])
    sparse, _ = mixed(reconstruction={"probability": 1, "dropout": 0.99})
    assert np.median(level(sparse, 3000) / level(plain, 3000)) == pytest.approx(3**-0.5, abs=0.06)


def test_distance_adds_an_echo_and_dulls_the_treble(mixed):
    (near, _), (far, _) = (
        mixed(),
        mixed(distance={"probability": 1, "echo_db": (0, 0), "loss_db_per_khz": (2, 2)}),
    )
    assert np.median(level(far, 9000) / level(near, 9000)) == pytest.approx(
        10 ** (-12 / 20), rel=0.35
    )
    assert (
        (np.abs(far) > 0.03).mean(axis=1) > 1.15 * (np.abs(near) > 0.03).mean(axis=1)
    ).mean() > 0.8


def test_blocks_mixing_takes_the_greater_energy_the_strongest_peaks_and_any_bird(batches):
    first, second = (
        torch.tensor([1, 5, 0.1, 0.2, 0.3, 9, 4, 1]),
        torch.tensor([3, 2, 0.4, 0.5, 0.6, 8, 2, 0]),
    )
    assert blend(
        first[None, :, None], second[None, :, None], FrontEnd(features="bands+peaks")
    ).ravel().tolist() == pytest.approx([3, 5, 0.1, 0.4, 0.2, 9, 8, 4])
    shares = [
        batches(
            role="gate",
            mixing={"foreground": {"listed": 1, "speech": 1}},
            blending={"blocks": share},
        )
        .make(32, np.random.default_rng(0))
        .targets.mean()
        for share in (0, 1)
    ]
    assert shares[1] > shares[0] + 0.1


def test_test_mixing_adds_the_site_to_positives_only(batches):
    own = batches(
        role="gate", mixing={"foreground": {"listed": 1, "speech": 1}}, blending={"site": 1}
    )
    (spectrograms,), targets, _ = own.make(12, np.random.default_rng(0))
    band = int(filterbank(FrontEnd())[:, 384].argmax())  # 9 kHz
    assert (spectrograms[:, band].amax(dim=1) > 1.5).tolist() == targets[:, 0].bool().tolist()


def test_the_six_parts_of_the_day_follow_the_sun():
    vienna = Place(48.2, 16.4, 250)
    assert [
        part_of_day(vienna, datetime(2027, 5, 1, hour, 30, tzinfo=UTC))
        for hour in (0, 3, 8, 13, 18, 21)
    ] == list(range(6))
    assert context(vienna, datetime(2027, 5, 1, 13, tzinfo=UTC)).tolist() == pytest.approx(
        [1, 138.2 / 180, 196.4 / 360, 1, 0.05, 1, 0.6]
    )
    assert not context(None, datetime.now(UTC)).any()


def test_missing_metadata_is_drawn_from_the_species_and_any_may_be_hidden(tmp_path):
    rows = [
        Recording(tmp_path, "bird", place=place)
        for place in (None, Place(45, 0), Place(-45, 0), Place(0, 0))
    ]
    contexts = Contexts(rows, np.array([0, 0, 1, 0]), np.array([True, True, True, False]))
    drawn = contexts.for_training([0] * 200, 0.3, np.random.default_rng(0))
    assert set(map(tuple, drawn[:, :4].tolist())) == {(0, 0, 0, 0), (1, 0.75, 0.5, 0)}
    assert drawn[:, 0].mean() == pytest.approx(0.7, abs=0.1)
