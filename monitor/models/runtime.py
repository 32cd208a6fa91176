"""What the pipeline needs of a runtime: ONNX Runtime on a CPU or on CUDA, or LiteRT."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from monitor.audio.samples import Floats


class Port(NamedTuple):
    """An input or output of a graph. A free dimension is None."""

    name: str
    shape: tuple[int | None, ...]


class Arrays(NamedTuple):
    """An array library, and its way to allocate host memory that it can read quickly."""

    xp: Any  # NumPy or CuPy
    host_empty: Callable[..., Any]


NUMPY = Arrays(np, np.empty)


class Session(Protocol):
    """A loaded graph."""

    arrays: Arrays  # the kind that it reads without a copy
    inputs: list[Port]
    outputs: list[Port]

    def run(self, inputs: Sequence[Floats]) -> Floats:
        """Arrays (batch, ...) in the order of `inputs` -> (batch, outputs)"""
