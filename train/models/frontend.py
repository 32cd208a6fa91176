"""The daemon's front end for whole batches, on the training device."""

import torch
import torchaudio
from torch import Tensor

from monitor.models import frontend
from monitor.models.frontend import DB_PER_UNIT, PEAK_FLOOR, PEAKS, SILENT_POWER, FrontEnd


def _over_peak(power: Tensor) -> Tensor:
    """(batch, rows, frames), each example divided by its greatest value."""
    return power / power.amax(dim=(1, 2), keepdim=True).clamp(min=SILENT_POWER)


class BatchFrontEnd:
    """Gives the same spectrograms as `monitor.models.frontend`, to within rounding."""

    def __init__(self, spec: FrontEnd, device: torch.device) -> None:
        self.spec = spec
        self._window = torch.from_numpy(frontend.window_function(spec)).to(device)
        self._filterbank = torch.from_numpy(frontend.filterbank(spec)).to(device)

    def _bands(self, power: Tensor) -> Tensor:
        """(batch, bins, frames) -> (batch, bands, frames) of levels."""
        spec = self.spec
        energy = self._filterbank @ power
        floor = 10 ** (-spec.range_db / 10)
        level_db = 10 * _over_peak(energy).clamp(min=floor).log10()
        if spec.reference == "peak":
            return (level_db + spec.range_db / 2) / DB_PER_UNIT
        # Padding is digital silence, and says nothing about the background.
        has_sound = energy.amax(dim=1, keepdim=True) > SILENT_POWER
        background_db = level_db.where(has_sound, torch.nan).nanmedian(dim=2, keepdim=True).values
        return (level_db - background_db.nan_to_num(0)).clamp(min=0) / DB_PER_UNIT

    def _peaks(self, power: Tensor) -> Tensor:
        """(batch, 2 * PEAKS, frames): the strongest peaks' frequencies, then their magnitudes."""
        bins = frontend.peak_bins(self.spec)
        magnitude = _over_peak(power[:, bins]).sqrt()
        below = magnitude[:, :-2]
        centre = magnitude[:, 1:-1]
        above = magnitude[:, 2:]
        floor = PEAK_FLOOR * magnitude.amax(dim=1, keepdim=True)
        is_peak = (centre > below) & (centre >= above) & (centre > floor)

        # The top of the parabola through each bin and its two neighbours.
        offset = (above - below) / (2 * (2 * centre - below - above)).clamp(min=1e-12)
        top = centre + (above - below) * offset / 4

        height, strongest = top.where(is_peak, 0).topk(PEAKS, dim=1)
        frequency = (bins.start + 1 + strongest + offset.gather(1, strongest)) / bins.stop
        return torch.cat([frequency.where(height > 0, 0), height], dim=1)

    def _power(self, waves: Tensor) -> Tensor:
        """(batch, samples) -> (batch, bins, frames)"""
        spec = self.spec
        spectrum = torchaudio.functional.spectrogram(
            waves,
            pad=0,
            window=self._window,
            n_fft=spec.fft_size,
            hop_length=spec.hop_size,
            win_length=spec.fft_size,
            power=None,  # its own power takes a square root, only to square it again
            normalized=False,
            pad_mode="constant",
        )
        power: Tensor = spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag)
        return power

    def peak_db(self, waves: Tensor) -> Tensor:
        """(batch,): the level of each wave's strongest band, to which its spectrogram is scaled."""
        energy = self._filterbank @ self._power(waves)
        return 10 * energy.amax(dim=(1, 2)).clamp(min=SILENT_POWER).log10()

    def unresized(self, waves: Tensor) -> Tensor:
        """(batch, samples) -> (batch, rows, frames)"""
        spec = self.spec
        power = self._power(waves)
        makers = {"bands": self._bands, "peaks": self._peaks}
        return torch.cat([makers[name](power) for name in spec.features.split("+")], dim=1)

    def __call__(self, waves: Tensor) -> Tensor:
        """(batch, samples) -> (batch, *spec.shape)"""
        spectrograms = self.unresized(waves)
        if not self.spec.resize:
            return spectrograms
        _, rows, frames = spectrograms.shape
        height, width = self.spec.resize
        down = torch.from_numpy(frontend.lanczos(rows, height)).to(spectrograms)
        across = torch.from_numpy(frontend.lanczos(frames, width)).to(spectrograms)
        return down @ spectrograms @ across.T
