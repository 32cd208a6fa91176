"""Rounding a network's convolutions to 7 bits with little harm.

Plain rounding shifts each channel's mean, and in a deep network those shifts add up. The mean
error on real spectrograms is therefore taken back out through the bias.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from monitor.audio.samples import Floats

STEPS = 64  # on either side of zero, as the quantiser will store them


def _rounded(weights: Tensor) -> Tensor:
    step = weights.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-30) / STEPS
    return (weights / step).round() * step


def _round_layer(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    """Round a convolution that is about to read `inputs`, and keep its mean output on them."""
    assert isinstance(layer, nn.Conv2d)
    rounded = _rounded(layer.weight)
    mean_input = inputs[0].mean(dim=0, keepdim=True)
    error = nn.functional.conv2d(
        mean_input,
        rounded - layer.weight,
        stride=layer.stride,
        padding=layer.padding,
        dilation=layer.dilation,
        groups=layer.groups,
    )
    bias = 0 if layer.bias is None else layer.bias
    layer.weight.copy_(rounded)
    layer.bias = nn.Parameter(bias - error.mean(dim=(0, 2, 3)))


@torch.no_grad()
def round_weights(network: nn.Module, inputs: Sequence[Floats]) -> None:
    """Round in place, layer by layer, so that each is corrected for the rounded ones before it."""
    convolutions = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    hooks = [layer.register_forward_pre_hook(_round_layer) for layer in convolutions]
    network(*map(torch.from_numpy, inputs))
    for hook in hooks:
        hook.remove()
