"""Distance: close recordings are given the echo and the dull treble of a far bird."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from monitor.common.config import Config
from train.augment.filtering import filtered

PATHS = 128


class Distance(Config):
    """Making close recordings sound far away, with an echo and duller treble."""

    probability: float = Field(default=0.0, ge=0, le=1)
    """The share of examples whose birds are made distant. Background noise is left as it is."""
    decay_s: tuple[float, float] = (0.2, 1.2)
    """The range of reverberation times: the seconds that the echo takes to fall by 60 dB."""
    echo_db: tuple[float, float] = (-15.0, 5.0)
    """The range of the echo's energy, relative to the direct sound's."""
    loss_db_per_khz: tuple[float, float] = (0.0, 2.5)
    """The range of air absorption: how many decibels are lost for each kilohertz of frequency."""


class Propagation:
    """A fixed bank of sound paths, applied to a batch in the frequency domain."""

    def __init__(self, config: Distance, rate_hz: int, size: int, device: torch.device) -> None:
        self._probability = config.probability
        rng = np.random.default_rng(0)
        count = PATHS if config.probability else 1
        time_s = np.arange(size) / rate_hz
        echo = rng.normal(size=(count, size)) * 10 ** (
            -3 * time_s / rng.uniform(*config.decay_s, (count, 1))
        )
        echo *= 10 ** (rng.uniform(*config.echo_db, (count, 1)) / 20) / np.linalg.norm(
            echo, axis=1, keepdims=True
        )
        echo[:, 0] = 1
        khz = np.fft.rfftfreq(size, 1000 / rate_hz)
        loss = 10 ** (-khz * rng.uniform(*config.loss_db_per_khz, (count, 1)) / 20)
        self._paths = torch.from_numpy(np.fft.rfft(echo) * loss).to(device, torch.complex64)

    def __call__(self, waves: Tensor, rng: np.random.Generator) -> Tensor:
        """(batch, samples), each row keeping its energy."""
        rows = torch.from_numpy(np.flatnonzero(rng.random(len(waves)) < self._probability))
        if not len(rows):
            return waves
        near = waves[rows]
        paths = self._paths[torch.from_numpy(rng.integers(len(self._paths), size=len(rows)))]
        far = filtered(near, paths)
        far *= near.norm(dim=1, keepdim=True) / (far.norm(dim=1, keepdim=True) + 1e-9)
        return waves.index_copy(0, rows.to(waves.device), far)
