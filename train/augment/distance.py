"""Distance: close recordings are given the echo and the dull treble of a far bird."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from monitor.common.config import Config
from monitor.evaluation.ranking import Doubles
from train.augment.filtering import filtered

PATHS = 128  # in the bank from which each distant example gets one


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


def reverberation(
    config: Distance, count: int, rate_hz: int, size: int, rng: np.random.Generator
) -> Doubles:
    """(count, size) impulse responses: the direct sound, then noise that decays exponentially."""
    time_s = np.arange(size) / rate_hz
    noise = rng.normal(size=(count, size))
    decay_s = rng.uniform(*config.decay_s, (count, 1))
    responses: Doubles = noise * 10 ** (-3 * time_s / decay_s)  # -60 dB after decay_s
    echo_gains = 10 ** (rng.uniform(*config.echo_db, (count, 1)) / 20)
    responses *= echo_gains / np.linalg.norm(responses, axis=1, keepdims=True)
    responses[:, 0] = 1
    return responses


def air_absorption(
    config: Distance, count: int, rate_hz: int, size: int, rng: np.random.Generator
) -> Doubles:
    """(count, size // 2 + 1) frequency responses that fall towards the treble."""
    frequency_khz = np.fft.rfftfreq(size, 1000 / rate_hz)
    loss_db = frequency_khz * rng.uniform(*config.loss_db_per_khz, (count, 1))
    return np.asarray(10 ** (-loss_db / 20))


class Propagation:
    """A fixed bank of sound paths, applied to a batch in the frequency domain."""

    def __init__(self, config: Distance, rate_hz: int, size: int, device: torch.device) -> None:
        self._probability = config.probability
        rng = np.random.default_rng(0)
        count = PATHS if config.probability else 1
        echoes = reverberation(config, count, rate_hz, size, rng)
        absorption = air_absorption(config, count, rate_hz, size, rng)
        paths = np.fft.rfft(echoes) * absorption
        self._paths = torch.from_numpy(paths).to(device, torch.complex64)

    def __call__(self, waves: Tensor, rng: np.random.Generator) -> Tensor:
        """(batch, samples), with some rows sent along a random path. Each keeps its energy."""
        is_distant = rng.random(len(waves)) < self._probability
        if not is_distant.any():
            return waves
        rows = torch.from_numpy(np.flatnonzero(is_distant))
        chosen_paths = torch.from_numpy(rng.integers(len(self._paths), size=len(rows)))
        near = waves[rows]
        far = filtered(near, self._paths[chosen_paths])
        far *= near.norm(dim=1, keepdim=True) / (far.norm(dim=1, keepdim=True) + 1e-9)
        return waves.index_copy(0, rows.to(waves.device), far)
