"""Blending spectrograms with each other, and with a site's."""

import numpy as np
import pytest
import torch

from monitor.models.frontend import FrontEnd, filterbank
from train.augment.blending import blend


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
    (spectrograms,), targets, *_ = own.make(12, np.random.default_rng(0))
    band = int(filterbank(FrontEnd())[:, 384].argmax())  # 9 kHz
    assert (spectrograms[:, band].amax(dim=1) > 1.5).tolist() == targets[:, 0].bool().tolist()
