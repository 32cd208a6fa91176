"""Telling a failed microphone from those beside it, by one stretch of their sound.

Working microphones side by side have much the same steady noise, and are all kept. Where the noise
differs, one is left out only if it hears far less clearly than another, and nothing of its own.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats

FRAME_S = 0.064  # three cycles of mains hum, so that hum is steady from frame to frame
FEWEST_FRAMES = 8
STEADY_QUANTILE = 0.2  # of the frames' powers: the noise that is always there
BAND_BINS = 16  # 250 Hz
LOWEST_BIN = 8  # 125 Hz
MOST_BANDS = 48  # up to 12 kHz
# Ratios of power:
UNEVEN_NOISE = 5.0  # between two microphones
STANDS_OUT = 6.0  # of a sound to the noise in its band; steady noise hardly ever reaches it
FAR_CLEARER = 8.0
LEAKAGE = 2e-7  # of all the steady noise, which spills into every band
CHANCE_SOUNDS = 2  # so many frames and bands may stand out by chance
SLIGHT_CORRELATION = 0.1
CLEAR_CORRELATION = 0.3
TINY = np.float32(1e-20)


class _Hearing(NamedTuple):
    contrast: Floats  # (frames, bands): the power of each over its band's steady noise
    sounds: NDArray[np.bool_]  # (frames, bands): where something stands out
    clarity: float  # the power of what stands out, over that of all the steady noise


def _steady(powers: Floats) -> Floats:
    """(frames, ...) -> (...)"""
    rank = int(STEADY_QUANTILE * len(powers))
    steady: Floats = np.partition(powers, rank, axis=0)[rank]
    return steady


def _spectra(frames: Floats) -> NDArray[np.complex64]:
    """One channel's (frames, samples) -> (frames, bands, bins)"""
    spectra = np.fft.rfft(frames * np.hanning(frames.shape[1]).astype(np.float32))
    count = min((spectra.shape[1] - LOWEST_BIN) // BAND_BINS, MOST_BANDS)
    in_bands = spectra[:, LOWEST_BIN : LOWEST_BIN + count * BAND_BINS]
    return in_bands.reshape(len(frames), count, BAND_BINS).astype(np.complex64, copy=False)


def _hearing(frames: Floats) -> _Hearing:
    """From one channel's (frames, samples), which have no offset."""
    spectra = _spectra(frames)
    bands = np.vecdot(spectra, spectra).real
    noise = _steady(np.vecdot(frames, frames)) * frames.shape[1] + TINY  # on the scale of `bands`
    contrast = bands / (_steady(bands) + LEAKAGE * noise + TINY)
    # A crackle or a swell of hiss lifts every band at once, which a bird does not.
    sounds = contrast > STANDS_OUT * np.maximum(np.median(contrast, axis=1, keepdims=True), 1)
    return _Hearing(contrast, sounds, float(bands[sounds].sum()) / float(noise))


def _is_outdone(own: _Hearing, best: _Hearing) -> bool:
    own_sounds = own.sounds & (own.contrast > 2 * best.contrast)
    adds_sounds = own_sounds.sum() > CHANCE_SOUNDS
    return own.clarity * FAR_CLEARER < best.clarity and not adds_sounds


def _working(frames: Floats, slopes: Floats) -> NDArray[np.bool_]:
    """Hum shows in the noise of `frames`, and hiss in that of their `slopes`."""
    powers = np.stack([np.vecdot(each, each).T for each in (frames, slopes)], axis=2)
    noises = _steady(powers) + TINY  # (channels, 2)
    if (noises.max(axis=0) < UNEVEN_NOISE * noises.min(axis=0)).all():
        return np.ones(len(frames), bool)
    hearings = [_hearing(channel) for channel in frames]
    best = int(np.argmax([each.clarity for each in hearings]))
    is_uneven = np.abs(np.log(noises) - np.log(noises[best])).max(axis=1) >= np.log(UNEVEN_NOISE)
    is_outdone = np.array([_is_outdone(each, hearings[best]) for each in hearings])
    return np.asarray(~(is_uneven & is_outdone))


def _correlation(one: Floats, other: Floats) -> float:
    power = float(np.vdot(one, one)) * float(np.vdot(other, other))
    return float(np.vdot(one, other)) / (math.sqrt(power) + float(TINY))


def _is_inverted(frames: Floats, slopes: Floats, channel: int, reference: int) -> bool:
    """Microphones set apart may be opposed at a song's pitch, but still agree on low sounds."""
    overall = min(_correlation(each[channel], each[reference]) for each in (frames, slopes))
    if overall > -SLIGHT_CORRELATION:
        return False
    own = _spectra(frames[channel])
    other = _spectra(frames[reference])
    # Spectra as pairs of real numbers have the correlation of the sounds in their band.
    by_band = [
        _correlation(own[:, band].view(np.float32), other[:, band].view(np.float32))
        for band in range(own.shape[1])
    ]
    return by_band[0] < -CLEAR_CORRELATION or max(by_band) < CLEAR_CORRELATION


def channel_signs(samples: Floats, rate_hz: int) -> Floats:
    """(frames, channels) -> (channels,) of 1, or 0 for a failed channel, or -1 for an inverted one."""
    size = round(FRAME_S * rate_hz)
    count = len(samples) // size
    channels = samples.shape[1]
    if channels == 1 or count < FEWEST_FRAMES:
        return np.ones(channels, np.float32)
    frames = samples[: count * size].T.copy().reshape(channels, count, size)
    frames -= frames.mean(axis=2, keepdims=True)
    slopes = np.diff(frames)
    signs = _working(frames, slopes).astype(np.float32)
    first, *others = np.flatnonzero(signs).tolist()
    for channel in others:
        if _is_inverted(frames, slopes, channel, first):
            signs[channel] = -1
    return signs
