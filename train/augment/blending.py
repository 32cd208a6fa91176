"""Adavanne's mixing of features: blocks mixing, and test mixing with a site's own audio."""

import torch
from pydantic import Field
from torch import Tensor

from monitor.common.config import Config
from monitor.models.frontend import PEAKS, FrontEnd


class Blending(Config):
    """Blending an example's spectrogram with another one, which keeps the greater energy in each
    band.
    """

    blocks: float = Field(default=0.0, ge=0, le=1)
    """Blocks mixing: the share of examples that are blended with another example of the batch, and
    take on its labels too.
    """
    site: float = Field(default=0.0, ge=0, le=1)
    """Test mixing: the share of examples with a bird that are blended with audio from `--site`."""
    site_quiet: float = Field(default=0.0, ge=0, le=1)
    """The share of examples without a bird that are blended with the quiet parts of the audio from
    `--site`.
    """


def blend(first: Tensor, second: Tensor, spec: FrontEnd) -> Tensor:
    """(batch, rows, frames): the greater energy in each band, and the strongest of both's peaks."""
    if "peaks" not in spec.features:
        return torch.maximum(first, second)
    split = first.shape[1] - 2 * PEAKS
    peaks = torch.cat(
        [torch.unflatten(own[:, split:], 1, (2, PEAKS)) for own in (first, second)], dim=2
    )
    strongest = peaks[:, 1:].topk(PEAKS, dim=2).indices.expand(-1, 2, -1, -1)
    bands = torch.maximum(first[:, :split], second[:, :split])
    return torch.cat([bands, peaks.gather(2, strongest).flatten(1, 2)], dim=1)
