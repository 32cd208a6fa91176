"""Spectrograms for people to look at."""

import base64
import io
from collections.abc import Iterator
from html import escape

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
# The plot's place in a picture with axes, in per cent. The dashboard's playhead follows it.
LEFT = 9
WIDTH = 88
TOP = 12
HEIGHT = 73
KHZ_TICKS = (2, 4, 6, 8, 10)
TIME_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 60, 300)
MOST_TIME_STEPS = 8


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


def _x(time_s: float, duration_s: float) -> str:
    return f"{LEFT + WIDTH * min(max(time_s / duration_s, 0), 1):.2f}%"


def _frequency_axis() -> Iterator[str]:
    yield '<text x="1%" y="8%">kHz</text>'
    for khz in KHZ_TICKS:
        share = (SHOWN.high_hz - 1000 * khz) / (SHOWN.high_hz - SHOWN.low_hz)
        y = f"{TOP + HEIGHT * share:.2f}%"
        yield f'<line x1="{LEFT - 1}%" x2="{LEFT}%" y1="{y}" y2="{y}"/>'
        yield f'<text x="{LEFT - 2}%" y="{y}" dy="4" text-anchor="end">{khz}</text>'


def _time_axis(duration_s: float) -> Iterator[str]:
    least_step_s = duration_s / MOST_TIME_STEPS
    step_s = next((step for step in TIME_STEPS_S if step >= least_step_s), least_step_s)
    bottom = TOP + HEIGHT
    for number in range(int(duration_s / step_s + 1e-6) + 1):
        x = _x(number * step_s, duration_s)
        label = f"{number * step_s:.4g}" if number else "0 s"
        yield f'<line x1="{x}" x2="{x}" y1="{bottom}%" y2="{bottom + 3}%"/>'
        yield f'<text x="{x}" y="{bottom + 3}%" dy="11" text-anchor="middle">{label}</text>'


def _mark(marked_s: tuple[float, float], duration_s: float, caption: str) -> Iterator[str]:
    begin, end = (_x(time_s, duration_s) for time_s in marked_s)
    middle = _x(sum(marked_s) / 2, duration_s)
    yield f'<line class="mark" x1="{begin}" x2="{end}" y1="{TOP - 1}%" y2="{TOP - 1}%"/>'
    for x in (begin, end):
        yield f'<line class="edge" x1="{x}" x2="{x}" y1="{TOP - 2}%" y2="{TOP + HEIGHT}%"/>'
    yield f'<text x="{middle}" y="8%" text-anchor="middle">{escape(caption)}</text>'


def svg(
    samples: Floats,
    rate_hz: int,
    marked_s: tuple[float, float] | None = None,
    caption: str = "detected",
) -> str:
    """(frames, channels) of audio -> a picture with axes, and with a mark on a span of it.

    It fills whatever size it is shown at, while its lettering stays the same.
    """
    duration_s = max(len(samples), 1) / rate_hz
    image = base64.b64encode(png(samples, rate_hz)).decode()
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="100%">',
        "<style>text { fill: #c5d2c8; font: 11px sans-serif } line { stroke: #c5d2c8 }",
        ".mark { stroke: #7fd4ff; stroke-width: 3 }",
        ".edge { stroke: #7fd4ff; stroke-dasharray: 3 3 }</style>",
        f'<rect width="100%" height="100%" fill="rgb{COLOURS[0]}"/>',
        f'<image x="{LEFT}%" y="{TOP}%" width="{WIDTH}%" height="{HEIGHT}%"',
        f' preserveAspectRatio="none" href="data:image/png;base64,{image}"/>',
        *_frequency_axis(),
        *_time_axis(duration_s),
        *(_mark(marked_s, duration_s, caption) if marked_s else ()),
        "</svg>",
    ]
    return "".join(parts)
