"""Embeddings as they are compared and stored. Stores and taught bundles depend on these forms.

A stored window has a vector of four bits a number, and a sketch of 512 bits. A search reads every
sketch, and then the vectors of the few thousand nearest.
"""

import hashlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats

type Bytes = NDArray[np.uint8]

SKETCH_BYTES = 64
TERMS = 4  # each bit of a sketch says which of two sums of this many numbers is the greater
LEVELS = 15
RANGE_BYTES = 4  # a vector begins with its lowest and highest number, in half precision
TINY = np.float32(1e-12)


class Embedding(NamedTuple):
    """One window, as it is stored."""

    offset_s: float  # where it begins in its recording
    vector: bytes
    sketch: bytes


def unit(vectors: Floats) -> Floats:
    """(..., width), each of length 1."""
    return np.asarray(vectors / np.sqrt(np.vecdot(vectors, vectors) + TINY)[..., None], np.float32)


def normalised(raw: Floats) -> Floats:
    """(windows, width) from a network. The square root keeps a few large numbers from ruling."""
    return unit(np.copysign(np.sqrt(np.abs(raw)), raw))


@cache
def _sketch_columns(width: int) -> NDArray[np.intp]:
    """(2, TERMS, bits), shuffled by a hash, since NumPy's generators may change."""
    count = 2 * TERMS * 8 * SKETCH_BYTES
    keys = np.frombuffer(hashlib.shake_128(b"songpost").digest(8 * count), "<u8")
    return (np.argsort(keys) % width).reshape(2, TERMS, -1)


def sketches(vectors: Floats) -> Bytes:
    """(windows, width) -> (windows, SKETCH_BYTES). Like vectors have many bits in common."""
    sums = vectors.T[_sketch_columns(vectors.shape[1])].sum(axis=1)
    return np.packbits((sums[0] > sums[1]).T, axis=1)


def packed(vectors: Floats) -> Bytes:
    """(windows, width) -> (windows, RANGE_BYTES + half the width)"""
    if vectors.shape[1] % 2:
        vectors = np.column_stack([vectors, vectors[:, -1]])
    low = vectors.min(axis=1, keepdims=True)
    high = vectors.max(axis=1, keepdims=True)
    levels = np.rint((vectors - low) * (LEVELS / (high - low + TINY))).astype(np.uint8)
    ends = np.hstack([low, high]).astype("<f2")
    return np.hstack([ends.view(np.uint8), levels[:, ::2] << 4 | levels[:, 1::2]])


def unpacked(stored: Sequence[bytes], width: int) -> Floats:
    """Rows of `packed` -> (windows, width)"""
    rows = np.frombuffer(b"".join(stored), np.uint8).reshape(-1, RANGE_BYTES + (width + 1) // 2)
    low, high = np.hsplit(rows[:, :RANGE_BYTES].copy().view("<f2").astype(np.float32), 2)
    pairs = rows[:, RANGE_BYTES:]
    levels = np.empty((len(rows), 2 * pairs.shape[1]), np.float32)
    levels[:, ::2] = pairs >> 4
    levels[:, 1::2] = pairs & LEVELS
    return unit(low + levels[:, :width] * ((high - low) / LEVELS))


def for_storing(offsets_s: Sequence[float], vectors: Floats) -> list[Embedding]:
    return [
        Embedding(offset_s, vector.tobytes(), sketch.tobytes())
        for offset_s, vector, sketch in zip(
            offsets_s, packed(vectors), sketches(vectors), strict=True
        )
    ]
