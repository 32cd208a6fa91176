"""The scores that a bundle is fitted on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.evaluation.ranking import Bools
from monitor.pipeline.cascade import Scored


@dataclass
class CalibrationSet:
    """The gate's and every member's scores for some intervals, and their ground truth if known."""

    presence: Floats  # (intervals,), the gate's score
    member_scores: Floats  # (intervals, members, labels)
    ground_truth: Bools | None  # (intervals, labels)

    @classmethod
    def gather(cls, items: Iterable[tuple[Scored, Bools | None]]) -> Self:
        """From intervals that were scored exhaustively, each with its ground truth (labels,).

        Intervals that no member scored are left out. A species that the filter excludes scores 0.
        """
        presence = []
        member_scores = []
        ground_truth = []
        for item, present in items:
            if not item.member_scores or item.thresholds is None:
                continue
            excluded = np.isinf(item.thresholds)
            presence.append(item.presence)
            member_scores.append(np.where(excluded, np.float32(0), item.member_scores))
            if present is not None:
                ground_truth.append(present)
        if not member_scores:
            raise SongpostError("there is no usable audio to fit on")
        return cls(
            presence=np.array(presence, np.float32),
            member_scores=np.stack(member_scores),
            ground_truth=np.stack(ground_truth) if ground_truth else None,
        )
