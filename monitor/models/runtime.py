"""What the pipeline needs of a runtime: ONNX Runtime on a CPU or on CUDA, or LiteRT."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from monitor.audio.samples import Floats

EMBEDDING = "embedding"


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
    embeds: bool  # it was asked for its embedding, and has one

    def run(self, inputs: Sequence[Floats]) -> Floats:
        """Arrays (batch, ...) in the order of `inputs` -> (batch, outputs)"""

    def run_all(self, inputs: Sequence[Floats]) -> list[Floats]:
        """As `run`, followed by (batch, width) of embeddings if it `embeds`."""


def embedding_output(outputs: Sequence[str], named: str | None = None) -> str | None:
    """The output that a manifest names, or else one that is called an embedding."""
    if named:
        return named if named in outputs else None
    return next((name for name in outputs if name.casefold().removesuffix("s") == EMBEDDING), None)
