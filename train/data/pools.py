"""Which recordings an example is drawn from."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from monitor.evaluation.ranking import Bools
from train.data.dataset import Recording

# listed: a species to name. other: any other bird. bird: either. same: the foreground's species.
# neighbour: another species within a degree of it. hiss: generated noise of random colour.
# stranger: any bird, played at a speed that makes it no listed species.
Pool = Literal[
    "listed", "other", "bird", "stranger", "same", "neighbour", "noise", "speech", "site", "hiss"
]
NEIGHBOUR_DEGREES = 1.0


class Pools:
    def __init__(
        self,
        recordings: Sequence[Recording],
        columns: NDArray[np.int64],
        backgrounds: Sequence[list[int]],
        usable: Bools,
        balance: float,
    ) -> None:
        self.columns, self.backgrounds = columns, backgrounds
        self.kinds = np.array([row.kind for row in recordings])
        self._places = np.array(
            [row.place[:2] if row.place else (np.nan, np.nan) for row in recordings]
        )
        self._listed = usable & (columns >= 0)
        self._birds = usable & (self.kinds == "bird")
        counts = np.maximum(np.bincount(columns[self._listed], minlength=columns.max() + 2), 1)
        weights: dict[str, NDArray[np.generic]] = {
            "listed": self._listed * counts[columns] ** (balance - 1.0),
            "other": self._birds & ~self._listed,
            "bird": self._birds,
            "stranger": self._birds,
            **{kind: usable & (self.kinds == kind) for kind in ("noise", "speech", "site")},
        }
        self._running = {
            pool: np.cumsum(own, dtype=float) for pool, own in weights.items() if own.any()
        }

    def has(self, pool: Pool) -> bool:
        return pool == "hiss" or pool in self._running

    def pick(self, pool: Pool, foreground: int | None, rng: np.random.Generator) -> int | None:
        """A recording's index, or None where the pool is empty."""
        if pool in self._running:
            running = self._running[pool]
            return int(np.searchsorted(running, rng.uniform(0, running[-1]), "right"))
        if foreground is None or pool not in ("same", "neighbour"):
            return None
        same = self.columns == self.columns[foreground]
        if pool == "same":
            rows = np.flatnonzero(self._listed & same)
        else:
            near = np.abs(self._places - self._places[foreground]).max(axis=1) <= NEIGHBOUR_DEGREES
            rows = np.flatnonzero(self._birds & near & ~same)
        return int(rng.choice(rows)) if rows.size else None
