"""The low-quality form of a recording: what is left of it after MP3 coding."""

import io

import av
import numpy as np

from monitor.audio.decode import decode
from monitor.audio.samples import Floats, padded, resample

RATE_HZ = 44_100
QUALITY = 7  # LAME's -V
LAMBDA_PER_QUALITY = 118  # FFmpeg's unit of quality


def _encoded(wave: Floats) -> io.BytesIO:
    frame = av.AudioFrame.from_ndarray(wave[None], "fltp", "mono")
    frame.sample_rate = RATE_HZ
    frame.pts = 0
    options = {
        "flags": "+qscale",
        "global_quality": str(QUALITY * LAMBDA_PER_QUALITY),
        "compression_level": "7",
    }
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", RATE_HZ, options=options, layout="mono")
        assert isinstance(stream, av.AudioStream)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    file.seek(0)
    return file


def through_mp3(wave: Floats, rate_hz: int) -> Floats:
    """(samples,) after encoding and decoding, at the same rate and length."""
    file = _encoded(resample(wave, rate_hz, RATE_HZ))
    with av.open(file, "r", format="mp3") as container:
        decoded = np.concatenate([block.samples[:, 0] for block in decode(container, 60)])
    return padded(resample(decoded, RATE_HZ, rate_hz), wave.size)
