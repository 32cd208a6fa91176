"""Spectrograms for people to look at."""

import io

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats, mono, resample
from monitor.models.frontend import FrontEnd, power_spectrum, spectrogram

SHOWN = FrontEnd(
    fft_size=512,
    hop_size=256,
    bands=160,
    low_hz=100,
    high_hz=11_000,
    scale="linear",
    reference="background",
)
# The front end's values that get the first and the last colour.
QUIETEST = 0.15
LOUDEST = 2.0
# Red, green and blue at some shades. Warm light on a dark ground suits a light page and a dark one.
COLOURS = {
    0: (18, 30, 27),
    50: (32, 78, 66),
    130: (196, 138, 60),
    200: (255, 214, 140),
    255: (255, 250, 232),
}


def shades(samples: Floats, rate_hz: int) -> NDArray[np.uint8]:
    """(frames, channels) of audio -> (rows from the highest down, columns), 255 for the loudest."""
    wave = resample(np.nan_to_num(mono(samples), posinf=0, neginf=0), rate_hz, SHOWN.rate_hz)
    levels = spectrogram(power_spectrum(wave, SHOWN), SHOWN)[::-1]
    loudness = np.clip((levels - QUIETEST) / (LOUDEST - QUIETEST), 0, 1)
    return np.asarray(255 * loudness, np.uint8)


def _palette() -> bytes:
    """Red, green and blue for each of 256 shades."""
    primaries = zip(*COLOURS.values(), strict=True)
    columns = [np.interp(np.arange(256), list(COLOURS), primary) for primary in primaries]
    return np.stack(columns, axis=1).astype(np.uint8).tobytes()


def png(samples: Floats, rate_hz: int) -> bytes:
    """(frames, channels) of audio -> an image file."""
    from PIL import Image

    image = Image.fromarray(shades(samples, rate_hz))
    image.putpalette(_palette())
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
