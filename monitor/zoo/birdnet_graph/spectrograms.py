"""BirdNET's two spectrograms, without an FFT.

Each takes the real part of an FFT, so framing, window function, FFT and mel bands are one linear
map, which a convolution can apply.
"""

import math
from typing import Any

import numpy as np

from monitor.zoo.birdnet_graph.builder import GraphBuilder
from monitor.zoo.birdnet_graph.tflite_file import TfliteFile

ROUNDING = 1e-7  # of float32
CHANNEL_BLOCK = 8


def _hop_size(file: TfliteFile, fft_at: int) -> int:
    """The file cuts the wave into small blocks, and steps over a number of them a frame."""
    blocks = file.operators[file.previous("GATHER", fft_at)].inputs[0]
    blocks_a_hop = file.parameter(file.previous("RANGE", fft_at) + 1)
    return int(file.shape(blocks)[-1] * blocks_a_hop)


def _filters(file: TfliteFile, fft_at: int) -> Any:
    """(bands, samples of a frame): window function, FFT and mel bands as one matrix."""
    window = file.parameter(file.previous("MUL", fft_at))
    bands = file.parameter(file.next("FULLY_CONNECTED", fft_at))[::-1]
    bins_by_samples = np.outer(np.arange(bands.shape[1]), np.arange(window.size))
    cosines = np.cos(2 * np.pi * bins_by_samples / window.size)
    return bands @ cosines * window


def _basis(pieces: Any) -> Any:
    """(samples, rank): the few directions that span all the pieces, to within rounding."""
    _, strengths, directions = np.linalg.svd(pieces, full_matrices=False)
    rank = np.count_nonzero(strengths > ROUNDING * strengths[0])
    return directions[: math.ceil(rank / CHANNEL_BLOCK) * CHANNEL_BLOCK].T


def _filtered(builder: GraphBuilder, rows: str, pieces: Any) -> str:
    """(batch, 1, rows, hop) -> (batch, bands, 1, frames). `pieces` is (bands, rows a frame, hop).

    Filters that pass only low frequencies have a low rank. Projecting each row first then does
    the same sums in a quarter of the time.
    """
    bands, rows_a_frame, hop = pieces.shape
    basis = _basis(pieces.reshape(-1, hop))
    if basis.size + bands * rows_a_frame * basis.shape[1] < pieces.size:
        rows = builder.node("MatMul", rows, basis)
        pieces = pieces @ basis
    channels_first = builder.node("Transpose", rows, perm=[0, 3, 1, 2])
    return builder.node("Conv", channels_first, pieces.transpose(0, 2, 1)[:, :, None])


def _spectrogram(
    file: TfliteFile, builder: GraphBuilder, wave: str, samples: int, fft_at: int
) -> str:
    """(batch, samples) -> (batch, 1, bands, frames)

    With the wave cut into rows of one hop, a frame is a few rows that follow one another.
    """
    node = builder.node
    hop = _hop_size(file, fft_at)
    filters = _filters(file, fft_at)
    bands, frame_size = filters.shape
    frames = (samples - frame_size) // hop + 1
    rows_a_frame = math.ceil(frame_size / hop)
    row_count = frames + rows_a_frame - 1
    filters = np.pad(filters, ((0, 0), (0, rows_a_frame * hop - frame_size)))
    padded = node("Pad", wave, [0, 0, 0, row_count * hop - samples])
    rows = node("Reshape", padded, [-1, 1, row_count, hop])
    amplitude = _filtered(builder, rows, filters.reshape(bands, rows_a_frame, hop))
    power = node("Mul", amplitude, amplitude)
    exponent = file.parameter(file.next("POW", fft_at))
    compressed = node("Exp", node("Mul", node("Log", power), exponent))
    return node("Reshape", compressed, [-1, 1, bands, frames])


def _normalised(file: TfliteFile, builder: GraphBuilder, wave: str) -> str:
    """The wave, scaled to run from -1 to 1."""
    node = builder.node
    from_zero = node("Sub", wave, node("ReduceMin", wave, axes=[1]))
    epsilon = file.parameter(file.next("ADD", 0))
    height = node("Add", node("ReduceMax", from_zero, axes=[1]), epsilon)
    centred = node("Sub", node("Div", from_zero, height), 0.5)
    return node("Mul", centred, 2.0)


def spectrograms(
    file: TfliteFile, builder: GraphBuilder, wave: str, samples: int
) -> tuple[str, int]:
    """The name of (batch, spectrograms, bands, frames), and the operator that joins them."""
    ffts = [at for at, operator in enumerate(file.operators) if operator.kind == "RFFT2D"]
    wave = _normalised(file, builder, wave)
    names = [_spectrogram(file, builder, wave, samples, fft_at) for fft_at in ffts]
    joined_at = file.next("CONCATENATION", file.next("POW", ffts[-1]))
    return builder.node("Concat", *names, axis=1), joined_at
