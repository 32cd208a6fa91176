"""What each augmentation of a spectrogram does to a known one."""

import numpy as np
import pytest
import torch
from PIL import Image

from monitor.models.frontend import FrontEnd, filterbank, lanczos
from tests.support.training import CPU
from tests.train.signals import RATE_HZ
from train.augment.interpolation import FILTERS, resampling_matrices
from train.augment.warping import Warping, warp


def warped(image, **options):
    spec = FrontEnd(bands=image.shape[0], resize=image.shape, reference="background")
    spectrograms = torch.tensor(image, dtype=torch.float32).expand(40, -1, -1)
    return warp(
        spectrograms,
        np.full(40, float(image.shape[1])),
        spec,
        Warping(**{"filter": "bilinear", **options}),
        np.random.default_rng(0),
    ).numpy()


ROWS, COLUMNS = np.indices((200, 300))


def test_cut_bands_come_off_the_bottom_and_the_top():
    edges = warped(ROWS, cut_bands=(10, 6))[:, [0, -1], 0].round()
    assert (edges.min(axis=0).tolist(), edges.max(axis=0).tolist()) == ([0, 193], [10, 199])


@pytest.mark.parametrize(
    ("option", "image", "axis"), [("time_pieces", COLUMNS, 2), ("band_pieces", ROWS, 1)]
)
def test_piecewise_stretch_changes_the_pace_piece_by_piece(option, image, axis):
    out = warped(image, **{option: {"probability": 1, "factor": (0.8, 1.2), "piece": (30, 60)}})
    pace = np.diff(np.moveaxis(out, axis, 1)[:, 2:-2:8, 0]) / 8
    assert 0.65 < pace.min() < pace.max() < 1.5
    assert np.median(np.ptp(pace, axis=1)) > 0.15
    np.testing.assert_allclose(out[:, -1, -1], image[-1, -1], atol=0.5)


def test_pitch_shift_moves_a_tone_by_up_to_its_share():
    centres_hz = filterbank(FrontEnd(bands=200)) @ np.fft.rfftfreq(1024, 1 / RATE_HZ)
    moved = centres_hz[warped(ROWS == 150, pitch=0.05)[:, :, 0].argmax(axis=1)] / centres_hz[150]
    assert (moved.min(), moved.max()) == pytest.approx((0.95, 1.05), abs=0.012)


def test_shift_stretch_and_lost_treble():
    assert np.ptp(warped(ROWS, shift=0.05)[:, 100, 0]) == pytest.approx(20, abs=2)
    assert np.ptp(warped(COLUMNS, stretch=0.1)[:, 0, 250]) == pytest.approx(20, abs=3)
    kept = warped(ROWS + 1, narrow_probability=1)[:, :, 0] > 0
    assert kept[:, :160].all()
    assert not kept[:, -1].all()


def test_a_mask_hides_one_run_of_bands():
    hidden = warped(np.ones((100, 20)), mask=0.2)[:, :, 0] == 0
    assert 15 < hidden.sum(axis=1).max() <= 21
    assert (np.diff(hidden, axis=1).sum(axis=1) <= 2).all()


def test_colour_jitter_scales_brightness_or_contrast():
    bright, contrasted = warped(ROWS, brightness=0.3), warped(ROWS, contrast=0.3)
    assert np.ptp(bright.mean(axis=(1, 2))) / ROWS.mean() == pytest.approx(0.55, abs=0.05)
    np.testing.assert_allclose(contrasted.mean(axis=(1, 2)), ROWS.mean(), rtol=1e-4)
    assert np.ptp(contrasted.std(axis=(1, 2))) / ROWS.std() == pytest.approx(0.55, abs=0.05)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("new", [29, 77])
def test_each_interpolation_filter_is_pillows(name, new):
    row = np.random.default_rng(0).random((1, 52), np.float32)
    expected = np.array(Image.fromarray(row).resize((new, 1), Image.Resampling[name.upper()]))[0]
    ours = (
        resampling_matrices(
            np.linspace(0, 52, new + 1)[None], 52, np.array([FILTERS.index(name)]), CPU
        )[0].numpy()
        @ row[0]
    )
    assert (
        np.mean(np.abs(ours - expected) > 0.01) < 0.04
    )  # a pixel exactly on an edge may go either way
    if name == "lanczos":
        np.testing.assert_allclose(lanczos(52, new) @ row[0], expected, atol=1e-5)


def test_other_filters_are_chosen_at_random():
    assert (
        len(
            {
                out.tobytes()
                for out in warped(
                    np.random.default_rng(0).random((20, 30)),
                    shift=1e-9,
                    cut_bands=(1, 0),
                    other_filter_probability=1,
                )
            }
        )
        >= 5
    )
