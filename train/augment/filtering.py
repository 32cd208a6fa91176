"""Filtering a batch of waveforms in the frequency domain."""

import torch
from torch import Tensor
from torch.nn import functional


def filtered(waves: Tensor, responses: Tensor) -> Tensor:
    """(rows, samples), each multiplied by its frequency response (rows, samples // 2 + 1)."""
    rows, size = waves.shape
    if waves.is_cuda:  # cuFFT plans anew for each shape, so the rows grow to a power of two
        power_of_two = 2 ** (rows - 1).bit_length()
        padding = (0, 0, 0, power_of_two - rows)
        waves = functional.pad(waves, padding)
        responses = functional.pad(responses, padding)
    result: Tensor = torch.fft.irfft(torch.fft.rfft(waves) * responses, size)
    return result[:rows]
