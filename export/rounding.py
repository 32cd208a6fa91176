"""Rounding a network's convolutions to 7 bits with little harm.

Plain rounding shifts each channel's mean, and in a deep network those shifts add up. The mean
error on real pictures is therefore taken back out through the bias.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from monitor.audio.samples import Floats

STEPS = 64  # on either side of zero, as the quantiser will store them


def _rounded(weights: Tensor) -> Tensor:
    step = weights.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-30) / STEPS
    return (weights / step).round() * step


@torch.no_grad()
def round_weights(network: nn.Module, inputs: Sequence[Floats]) -> None:
    """In place."""

    def correct(layer: nn.Module, given: tuple[Tensor, ...]) -> None:
        assert isinstance(layer, nn.Conv2d)
        mean, weights = given[0].mean(dim=0, keepdim=True), _rounded(layer.weight)
        shift = layer._conv_forward(mean, weights - layer.weight, None).mean(dim=(0, 2, 3))
        layer.weight.copy_(weights)
        layer.bias = nn.Parameter((0 if layer.bias is None else layer.bias) - shift)

    hooks = [
        layer.register_forward_pre_hook(correct)
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d)
    ]
    network(*map(torch.from_numpy, inputs))
    for hook in hooks:
        hook.remove()
