"""What the host hands to the training device for one batch."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from train.augment.elements import Elements
from train.data.audio_cache import Int16Array


@dataclass
class BatchPlan:
    """The chunks of audio that make a batch, how to combine them, and the examples' labels.

    An example is the sum of its chunks: one foreground, and any overlays.
    """

    chunks: Int16Array  # (chunks, samples)

    # For each example:
    durations: NDArray[np.int64]  # the samples that are stretched to fill the window
    sizes: NDArray[np.int64]  # the samples that hold sound; the rest is padding
    shifts: NDArray[np.int64]  # of the cyclic shift, in samples
    targets: dict[str, Floats]  # by role: (batch, outputs)
    foregrounds: list[int | None] = field(default_factory=list)  # the recording, if it has one

    # For each chunk:
    rows: list[int] = field(default_factory=list)  # the example that it belongs to
    are_birds: list[bool] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)

    elements: Elements = field(default_factory=Elements)  # of the chunks that are to be rebuilt

    @property
    def next_chunk(self) -> int:
        """The first row of `chunks` that is not yet in use."""
        return len(self.rows)

    def add_chunk(self, row: int, gain_db: float, *, is_bird: bool) -> None:
        """Make `next_chunk` a part of the example in `row`."""
        self.rows.append(row)
        self.are_birds.append(is_bird)
        self.gains.append(10 ** (gain_db / 20))
