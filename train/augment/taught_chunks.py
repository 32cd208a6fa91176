"""The mixer's use of a teacher's scores: where a chunk begins, and what it is labelled with."""

import numpy as np

from train.augment.batch_plan import BatchPlan
from train.data.pools import Pools
from train.data.soft_labels import AUDIBLE, SoftLabels
from train.models.losses import UNKNOWN

JITTER = 0.1  # of a chunk's length, by which it may miss the teacher's interval


class TaughtChunks:
    """Positions and sizes are in samples. It can be pickled."""

    def __init__(self, soft_labels: SoftLabels, pools: Pools, rate_hz: int) -> None:
        self._soft_labels = soft_labels
        self._pools = pools
        self._rate_hz = rate_hz

    def _is_unlabelled(self, recording: int) -> bool:
        return bool(self._pools.kinds[recording] == "unlabelled")

    def start(
        self, recording: int, wave_size: int, size: int, rng: np.random.Generator
    ) -> int | None:
        """For a focal recording, a chunk that holds its bird. None if the teacher cannot say."""
        column = int(self._pools.columns[recording])
        if column < 0 and not self._is_unlabelled(recording):
            return None
        middle_s = self._soft_labels.choose_middle_s(
            recording, column if column >= 0 else None, rng
        )
        if middle_s is None:
            return None
        start = middle_s * self._rate_hz + size * (rng.uniform(-JITTER, JITTER) - 0.5)
        return int(np.clip(start, 0, max(0, wave_size - size)))

    def label(
        self, plan: BatchPlan, row: int, recording: int, start: int, size: int, wave_size: int
    ) -> None:
        """Add the teacher's scores. What else it hears is no longer labelled as absent."""
        start %= wave_size
        stretches = [(start, min(start + size, wave_size))]
        if start + size > wave_size:  # the chunk goes on from the wave's beginning
            stretches.append((0, min(start + size - wave_size, wave_size)))
        scores = np.max(
            [
                self._soft_labels.scores(recording, first / self._rate_hz, end / self._rate_hz)
                for first, end in stretches
            ],
            axis=0,
        )
        taught, labelled = plan.targets["teacher"][row], plan.targets["species"][row]
        np.maximum(taught, scores, out=taught)
        is_unknown = (scores >= AUDIBLE) | self._is_unlabelled(recording)
        np.maximum(labelled, UNKNOWN * is_unknown, out=labelled)
        column = self._pools.columns[recording]
        if column >= 0 and not self._soft_labels.known[column]:
            self.label_as_recorded(plan, row, recording)

    def label_as_recorded(self, plan: BatchPlan, row: int, recording: int) -> None:
        """Where the teacher has no score, the recording's own label stands in."""
        if (column := self._pools.columns[recording]) >= 0:
            plan.targets["teacher"][row, column] = 1
