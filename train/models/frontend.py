"""The daemon's front end for whole batches, on the training device."""

import torch
import torchaudio
from torch import Tensor

from monitor.models import frontend
from monitor.models.frontend import DB_PER_UNIT, PEAK_FLOOR, PEAKS, SILENT_POWER, FrontEnd


class BatchFrontEnd:
    def __init__(self, spec: FrontEnd, device: torch.device) -> None:
        self.spec = spec
        self._window = torch.from_numpy(frontend.window_function(spec)).to(device)
        self._filterbank = torch.from_numpy(frontend.filterbank(spec)).to(device)

    def _bands(self, power: Tensor) -> Tensor:
        spec, energy = self.spec, self._filterbank @ power
        peak = energy.amax(dim=(1, 2), keepdim=True).clamp(min=SILENT_POWER)
        level_db = 10 * (energy / peak).clamp(min=10 ** (-spec.range_db / 10)).log10()
        if spec.reference == "peak":
            return (level_db + spec.range_db / 2) / DB_PER_UNIT
        heard = energy.amax(dim=1, keepdim=True) > SILENT_POWER
        background_db = level_db.where(heard, torch.nan).nanmedian(dim=2, keepdim=True).values
        return (level_db - background_db.nan_to_num(0)).clamp(min=0) / DB_PER_UNIT

    def _peaks(self, power: Tensor) -> Tensor:
        bins = frontend.peak_bins(self.spec)
        power = power[:, bins]
        magnitude = (power / power.amax(dim=(1, 2), keepdim=True).clamp(min=SILENT_POWER)).sqrt()
        below, centre, above = magnitude[:, :-2], magnitude[:, 1:-1], magnitude[:, 2:]
        is_peak = (
            (centre > below)
            & (centre >= above)
            & (centre > PEAK_FLOOR * magnitude.amax(dim=1, keepdim=True))
        )
        shift = (above - below) / (2 * (2 * centre - below - above)).clamp(min=1e-12)
        height, strongest = ((centre + (above - below) * shift / 4) * is_peak).topk(PEAKS, dim=1)
        place = (bins.start + 1 + strongest + shift.gather(1, strongest)) / bins.stop
        return torch.cat([place * (height > 0), height], dim=1)

    def unresized(self, waves: Tensor) -> Tensor:
        """(batch, samples) -> (batch, rows, frames)"""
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
        power = spectrum.real.square().addcmul_(spectrum.imag, spectrum.imag)
        makers = {"bands": self._bands, "peaks": self._peaks}
        return torch.cat([makers[name](power) for name in spec.features.split("+")], dim=1)

    def __call__(self, waves: Tensor) -> Tensor:
        """(batch, samples) -> (batch, *spec.shape)"""
        spectrograms = self.unresized(waves)
        if not self.spec.resize:
            return spectrograms
        sizes = zip(spectrograms.shape[1:], self.spec.resize, strict=True)
        rows, columns = (
            torch.from_numpy(frontend.lanczos(old, new)).to(spectrograms) for old, new in sizes
        )
        return rows @ spectrograms @ columns.T
