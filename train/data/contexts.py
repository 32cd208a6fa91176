"""Place and time for the networks that read them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.audio.samples import Floats
from monitor.evaluation.ranking import Bools
from monitor.models.context import CONTEXT_SIZE, context
from train.data.dataset import Recording

GROUPS = ((0, slice(1, 3)), (3, slice(4, 5)), (5, slice(6, 7)))  # each flag, and its values


class Contexts:
    def __init__(
        self, recordings: Sequence[Recording], columns: NDArray[np.int64], usable: Bools
    ) -> None:
        self.stated = np.stack([context(row.place, row.when) for row in recordings])
        self._columns, self._usable = columns, usable

    def for_training(
        self, indices: Sequence[int | None], dropout: float, rng: np.random.Generator
    ) -> Floats:
        """(batch, 7). Missing values are drawn from the species; then any may be hidden.

        Filling in from the species gives the label away, so only training may do it. Hiding
        keeps the flags from giving it away too.
        """
        batch = np.zeros((len(indices), CONTEXT_SIZE), np.float32)
        for values, index in zip(batch, indices, strict=True):
            if index is None:
                continue
            kin = self.stated[self._usable & (self._columns == self._columns[index])]
            for flag, fields in GROUPS:
                known = kin[kin[:, flag] > 0, fields]
                if rng.random() < dropout or not len(known):
                    continue
                drawn = rng.normal(known.mean(axis=0), known.std(axis=0)).clip(0, 1)
                values[flag], values[fields] = (
                    1,
                    self.stated[index, fields] if self.stated[index, flag] else drawn,
                )
        return batch
