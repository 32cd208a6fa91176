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
WHITE_AT, BLACK_AT = 0.15, 2.0


def shades(samples: Floats, rate_hz: int) -> NDArray[np.uint8]:
    """(frames, channels) of audio -> (rows from the highest down, columns), 255 for the loudest."""
    wave = resample(np.nan_to_num(mono(samples), posinf=0, neginf=0), rate_hz, SHOWN.rate_hz)
    above = spectrogram(power_spectrum(wave, SHOWN), SHOWN)[::-1]
    return np.asarray(255 * np.clip((above - WHITE_AT) / (BLACK_AT - WHITE_AT), 0, 1), np.uint8)


def png(samples: Floats, rate_hz: int) -> bytes:
    """Warm light on a dark ground, which suits a light page and a dark one."""
    from PIL import Image

    stops = np.array([(18, 30, 27), (32, 78, 66), (196, 138, 60), (255, 214, 140), (255, 250, 232)])
    palette = np.stack(
        [np.interp(np.arange(256), (0, 50, 130, 200, 255), colour) for colour in stops.T], axis=1
    )
    image, file = Image.fromarray(shades(samples, rate_hz)), io.BytesIO()
    image.putpalette(palette.astype(np.uint8).tobytes())
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
