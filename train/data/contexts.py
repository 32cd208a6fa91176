"""Place and time for the networks that read them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.ranking import Bools
from monitor.models.context import CONTEXT_SIZE, context
from train.data.recording import Recording

# For the place, the elevation and the part of the day: where a context has the flag that says
# whether it is known, and where it has the values.
FIELDS = ((0, slice(1, 3)), (3, slice(4, 5)), (5, slice(6, 7)))


class Contexts:
    """The contexts of a run's recordings."""

    def __init__(
        self, recordings: Sequence[Recording], columns: NDArray[np.int64], usable: Bools
    ) -> None:
        self._stated = np.stack([context(each.place, each.when) for each in recordings])
        self._columns = columns
        self._usable = usable

    def for_training(
        self, indices: Sequence[int | None], dropout: float, rng: np.random.Generator
    ) -> Floats:
        """(batch, 7). Missing values are sampled from the species' own; then any may be hidden.

        Filling in from the species gives the label away, so only training may do it. Hiding
        keeps the flags from giving it away too.
        """
        batch = np.zeros((len(indices), CONTEXT_SIZE), np.float32)
        for example, index in zip(batch, indices, strict=True):
            if index is None:
                continue
            stated = self._stated[index]
            of_species = self._stated[self._usable & (self._columns == self._columns[index])]
            for flag, values in FIELDS:
                known = of_species[of_species[:, flag] > 0, values]
                if rng.random() < dropout or not len(known):
                    continue
                sampled = rng.normal(known.mean(axis=0), known.std(axis=0)).clip(0, 1)
                example[flag] = 1
                example[values] = stated[values] if stated[flag] else sampled
        return batch
