"""Which recordings an example is drawn from."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from monitor.evaluation.ranking import Bools, Doubles
from train.data.recording import Recording

# listed: a species to name. other: any other bird. bird: either. same: the foreground's species.
# neighbour: another species within a degree of it. hiss: generated noise of random colour.
# stranger: any bird, played at a speed that makes it no listed species.
# unlabelled: audio that a teacher has scored.
Pool = Literal[
    "listed",
    "other",
    "bird",
    "stranger",
    "same",
    "neighbour",
    "noise",
    "speech",
    "site",
    "hiss",
    "unlabelled",
]
NEIGHBOUR_DEGREES = 1.0


def weighted_index(cumulative_weights: Doubles, rng: np.random.Generator) -> int:
    """A random index, with a chance in proportion to its weight."""
    point = rng.uniform(0, cumulative_weights[-1])
    return int(np.searchsorted(cumulative_weights, point, "right"))


def _balanced_weights(columns: NDArray[np.int64], is_listed: Bools, balance: float) -> Doubles:
    """(recordings,), such that a species' total weight is its count to the power `balance`."""
    counts = np.bincount(columns[is_listed])
    weights = np.zeros(len(columns))
    weights[is_listed] = counts[columns[is_listed]] ** (balance - 1.0)
    return weights


class Pools:
    """Picks recordings at random, and only those that are marked `usable`."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        columns: NDArray[np.int64],
        backgrounds: Sequence[list[int]],
        usable: Bools,
        balance: float,
        unlabelled_weights: Doubles | None = None,
    ) -> None:
        self.columns = columns
        self.backgrounds = backgrounds
        self.kinds = np.array([recording.kind for recording in recordings])
        nowhere = (np.nan, np.nan)
        self._coordinates = np.array(
            [recording.place[:2] if recording.place else nowhere for recording in recordings]
        )
        self._listed = usable & (columns >= 0)
        self._birds = usable & (self.kinds == "bird")
        weights_by_pool: dict[str, NDArray[np.generic]] = {
            "listed": _balanced_weights(columns, self._listed, balance),
            "other": self._birds & ~self._listed,
            "bird": self._birds,
            "stranger": self._birds,
            "noise": usable & (self.kinds == "noise"),
            "speech": usable & (self.kinds == "speech"),
            "site": usable & (self.kinds == "site"),
        }
        if unlabelled_weights is not None:
            weights_by_pool["unlabelled"] = usable * unlabelled_weights
        self._cumulative_weights = {
            pool: np.cumsum(weights, dtype=float)
            for pool, weights in weights_by_pool.items()
            if weights.any()
        }

    def has(self, pool: Pool) -> bool:
        """Whether the pool can supply a foreground."""
        return pool == "hiss" or pool in self._cumulative_weights

    def pick(self, pool: Pool, foreground: int | None, rng: np.random.Generator) -> int | None:
        """A recording's index, or None where the pool is empty."""
        if pool in self._cumulative_weights:
            return weighted_index(self._cumulative_weights[pool], rng)
        if foreground is None or pool not in ("same", "neighbour"):
            return None
        is_same_species = self.columns == self.columns[foreground]
        if pool == "same":
            candidates = np.flatnonzero(self._listed & is_same_species)
        else:
            degrees_apart = np.abs(self._coordinates - self._coordinates[foreground]).max(axis=1)
            is_near = degrees_apart <= NEIGHBOUR_DEGREES
            candidates = np.flatnonzero(self._birds & is_near & ~is_same_species)
        return int(rng.choice(candidates)) if candidates.size else None
