"""Telling birds from background in a recording, by median clipping and morphology."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from monitor.audio.samples import Floats
from monitor.evaluation.ranking import Bools
from monitor.models.frontend import FrontEnd, power_spectrum, spectrogram

Method = Literal["lasseck", "fazekas"]
FRAME_SIZE = 512  # samples that one mark stands for
HOP_SIZE, FFT_SIZE = 128, 512
SOUND_FACTOR, NOISE_FACTOR, FACTOR_STEP = 3.0, 2.5, 0.1
LEAST_SOUND_SIZE = 32_768
ATMOSPHERE_S = 1.0
SMALLEST_ELEMENT = 50  # pixels
BIRDS, NOISE, ATMOSPHERE = 1, 2, 4  # bits of a mark


def salience(wave: Floats, rate_hz: int) -> Floats:
    """(frames,): how far each frame's strongest band stands clear of its background."""
    spec = FrontEnd(
        rate_hz=rate_hz,
        hop_size=FRAME_SIZE,
        bands=32,
        low_hz=300,
        high_hz=min(10_300, rate_hz / 2),
        corner_hz=1750,
        reference="background",
    )
    above = spectrogram(power_spectrum(wave, spec), spec).max(axis=0)
    return np.asarray(np.square(np.square(above)) + 1e-6, np.float32)


def _contrast(wave: Floats) -> Floats:
    """(columns, bins): magnitude over the greater of its row's and its column's median."""
    magnitude = np.sqrt(power_spectrum(wave, FrontEnd(fft_size=FFT_SIZE, hop_size=HOP_SIZE)))
    medians = np.maximum(np.median(magnitude, axis=0), np.median(magnitude, axis=1, keepdims=True))
    # The floor keeps rounding noise in a band that a codec emptied from counting as sound.
    return np.asarray(magnitude / np.maximum(medians, 1e-4 * magnitude.max() + 1e-12), np.float32)


def _pixels(contrast: Floats, factor: float) -> Bools:
    """Median clipping, then erosion and dilation by 4 x 4."""
    return np.asarray(ndimage.grey_opening((contrast > factor).view(np.uint8), size=4), np.bool_)


def _frames(pixels: Bools, count: int) -> Bools:
    columns = ndimage.binary_dilation(pixels.any(axis=1), np.ones(4), iterations=2)
    per_frame = FRAME_SIZE // HOP_SIZE
    return np.asarray(columns[: count * per_frame].reshape(count, per_frame).any(axis=1))


def marks(wave: Floats, rate_hz: int, method: Method) -> NDArray[np.uint8]:
    """(frames,) of BIRDS, NOISE and ATMOSPHERE bits. Fazekas leaves doubtful frames unmarked."""
    contrast, count = _contrast(wave), wave.size // FRAME_SIZE
    birds = _frames(_pixels(contrast, SOUND_FACTOR), count)
    noise = ~birds
    if method == "fazekas":
        factor = SOUND_FACTOR
        while (
            birds.sum() * FRAME_SIZE < min(LEAST_SOUND_SIZE, count * FRAME_SIZE)
            and factor > FACTOR_STEP
        ):
            factor -= FACTOR_STEP
            birds = _frames(_pixels(contrast, factor), count)
        noise = ~_frames(_pixels(contrast, factor - SOUND_FACTOR + NOISE_FACTOR), count)
    atmosphere = ndimage.binary_opening(
        noise, np.ones(int(ATMOSPHERE_S * rate_hz / FRAME_SIZE) + 1)
    )
    return np.asarray(birds * BIRDS + noise * NOISE + atmosphere * ATMOSPHERE, np.uint8)


def elements(wave: Floats) -> Floats:
    """(elements, 4): first and last sample, and lowest and highest frequency over Nyquist's."""
    pixels = ndimage.maximum_filter(_pixels(_contrast(wave), SOUND_FACTOR), size=5)
    regions, _ = ndimage.label(pixels)
    sizes = np.bincount(regions.ravel())[1:]
    boxes = [
        (
            time.start * HOP_SIZE,
            time.stop * HOP_SIZE,
            2 * band.start / FFT_SIZE,
            2 * band.stop / FFT_SIZE,
        )
        for (time, band), size in zip(ndimage.find_objects(regions), sizes, strict=True)
        if size >= SMALLEST_ELEMENT
    ]
    return np.array(boxes, np.float32).reshape(-1, 4)
