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
HOP_SIZE = 128
FFT_SIZE = 512
SOUND_FACTOR = 3.0  # a pixel is sound if it is this many times its row's and its column's median
NOISE_FACTOR = 2.5  # for Fazekas, a frame is noise if it has no sound even by this factor
FACTOR_STEP = 0.1
LEAST_SOUND_SIZE = 32_768  # samples; Fazekas lowers both factors until there is this much sound
ATMOSPHERE_S = 1.0  # noise that lasts longer is atmosphere too
SMALLEST_ELEMENT = 50  # pixels

# The bits of a frame's mark.
BIRDS = 1
NOISE = 2
ATMOSPHERE = 4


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


def _sound_pixels(contrast: Floats, factor: float) -> Bools:
    """Median clipping, then erosion and dilation by 4 x 4."""
    clipped = (contrast > factor).view(np.uint8)
    return np.asarray(ndimage.grey_opening(clipped, size=4), np.bool_)


def _sound_frames(contrast: Floats, factor: float, count: int) -> Bools:
    """(count,): the frames that have a pixel of sound, or lie just beside one."""
    columns = _sound_pixels(contrast, factor).any(axis=1)
    columns = ndimage.binary_dilation(columns, np.ones(4), iterations=2)
    per_frame = FRAME_SIZE // HOP_SIZE
    return np.asarray(columns[: count * per_frame].reshape(count, per_frame).any(axis=1))


def _lasseck(contrast: Floats, count: int) -> tuple[Bools, Bools]:
    """The frames of birds, and those of noise: all the others."""
    birds = _sound_frames(contrast, SOUND_FACTOR, count)
    return birds, ~birds


def _fazekas(contrast: Floats, count: int) -> tuple[Bools, Bools]:
    """The frames of birds, and those of noise. A doubtful frame is neither."""
    wanted_size = min(LEAST_SOUND_SIZE, count * FRAME_SIZE)
    factor = SOUND_FACTOR
    birds = _sound_frames(contrast, factor, count)
    while birds.sum() * FRAME_SIZE < wanted_size and factor > FACTOR_STEP:
        factor -= FACTOR_STEP
        birds = _sound_frames(contrast, factor, count)
    noise_factor = factor - SOUND_FACTOR + NOISE_FACTOR
    return birds, ~_sound_frames(contrast, noise_factor, count)


def marks(wave: Floats, rate_hz: int, method: Method) -> NDArray[np.uint8]:
    """(frames,) of BIRDS, NOISE and ATMOSPHERE bits."""
    count = wave.size // FRAME_SIZE
    separate = _fazekas if method == "fazekas" else _lasseck
    birds, noise = separate(_contrast(wave), count)
    atmosphere_frames = int(ATMOSPHERE_S * rate_hz / FRAME_SIZE) + 1
    atmosphere = ndimage.binary_opening(noise, np.ones(atmosphere_frames))
    bits = np.zeros(count, np.uint8)
    bits[birds] |= BIRDS
    bits[noise] |= NOISE
    bits[atmosphere] |= ATMOSPHERE
    return bits


def elements(wave: Floats) -> Floats:
    """(elements, 4): the first and last sample, and lowest and highest frequency, of each sound.

    Frequencies are shares of the Nyquist frequency.
    """
    pixels = ndimage.maximum_filter(_sound_pixels(_contrast(wave), SOUND_FACTOR), size=5)
    regions, _ = ndimage.label(pixels)
    sizes = np.bincount(regions.ravel())[1:]
    nyquist_bin = FFT_SIZE // 2
    boxes = []
    for (columns, bins), size in zip(ndimage.find_objects(regions), sizes, strict=True):
        if size >= SMALLEST_ELEMENT:
            samples = (columns.start * HOP_SIZE, columns.stop * HOP_SIZE)
            frequencies = (bins.start / nyquist_bin, bins.stop / nyquist_bin)
            boxes.append((*samples, *frequencies))
    return np.array(boxes, np.float32).reshape(-1, 4)
