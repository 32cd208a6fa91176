"""Rounding convolutions to 7 bits."""

import torch
from torch import nn

from export.rounding import STEPS, round_weights


def test_weights_land_on_steps_and_each_channel_keeps_its_mean():
    torch.manual_seed(0)
    layer = nn.Conv2d(8, 4, 3, stride=2, padding=2, dilation=2, groups=2, bias=False)
    maps = 5 + torch.randn(6, 8, 9, 9)
    before = layer(maps).mean(dim=(0, 2, 3))
    round_weights(layer, [maps.numpy()])
    steps = STEPS * layer.weight / layer.weight.abs().amax(dim=(1, 2, 3), keepdim=True)
    torch.testing.assert_close(steps, steps.round(), atol=1e-4, rtol=0)
    torch.testing.assert_close(layer(maps).mean(dim=(0, 2, 3)), before, atol=1e-5, rtol=0)
