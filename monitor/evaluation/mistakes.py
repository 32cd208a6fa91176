"""An evaluation's mistakes: which species were confused, and the worst cases with their audio."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.audio.decode import AudioFile, Block
from monitor.common.errors import SongpostError
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.predictions import Predictions

MOST_MISTAKES = 6  # of each kind
SHORTEST_S = 0.5  # an interval that is no longer shows nothing


@dataclass(frozen=True)
class Mistake:
    """One species in one interval, reported falsely or missed."""

    common_name: str
    confidence: float
    annotated: str
    where: str
    audio: Block


def _annotated(predictions: Predictions, row: int) -> str:
    """The foreground birds of an interval, in words."""
    ground_truth = predictions.ground_truth
    names = set()
    for event in predictions.events[row]:
        if event.background:
            continue
        column = ground_truth.column(event)
        if column is None:
            names.add(event.name or "a bird")
        else:
            names.add(ground_truth.labels[column].common_name)
    return ", ".join(sorted(names)) or "no bird"


def confusions(predictions: Predictions) -> Counter[tuple[str, str]]:
    """False detections, by what was annotated and what was reported."""
    labels = predictions.ground_truth.labels
    return Counter(
        (_annotated(predictions, row), labels[column].common_name)
        for row, column in np.argwhere(predictions.false_detections).tolist()
    )


def _excerpt(path: Path, start_s: float, end_s: float) -> Block | None:
    """As much of a stretch of a recording as can be read, in one channel."""
    parts = []
    position_s = 0.0
    with suppress(SongpostError), AudioFile(path) as file:
        for samples, rate_hz, gap_s in file.blocks():
            position_s += gap_s
            first = max(0, round((start_s - position_s) * rate_hz))
            end = max(0, round((end_s - position_s) * rate_hz))
            part = samples[first:end]
            if len(part):
                parts.append(Block(part.mean(axis=1, keepdims=True), rate_hz))
            position_s += len(samples) / rate_hz
            if position_s >= end_s:
                break
    if not parts:
        return None
    return Block(np.concatenate([part.samples for part in parts]), parts[0].rate_hz)


def _first_mistakes(predictions: Predictions, cells: NDArray[np.intp]) -> list[Mistake]:
    """The first of `cells` (count, row and column), at most one a recording and species."""
    chosen: dict[tuple[str, int], Mistake] = {}
    for row, column in cells:
        if len(chosen) == MOST_MISTAKES:
            break
        file, start_s, end_s = predictions.intervals.locate(row)
        if (file, column) in chosen or end_s - start_s <= SHORTEST_S:
            continue
        if audio := _excerpt(Path(file), start_s, end_s):
            chosen[file, column] = Mistake(
                common_name=predictions.ground_truth.labels[column].common_name,
                confidence=predictions.scores[row, column],
                annotated=_annotated(predictions, row),
                where=f"{Path(file).name}, {start_s:g} to {end_s:.4g} s",
                audio=audio,
            )
    return list(chosen.values())


def worst_false_detections(predictions: Predictions) -> list[Mistake]:
    """The most confident first."""
    cells = np.argwhere(predictions.false_detections)
    scores = predictions.scores[predictions.false_detections]
    return _first_mistakes(predictions, cells[np.argsort(-scores, kind="stable")])


def worst_misses(metrics: Metrics) -> list[Mistake]:
    """The least confident first. A recording without times is shown by its first interval."""
    predictions = metrics.predictions
    rows, columns = np.nonzero(metrics.expected & ~metrics.reported)
    if not metrics.is_timed:
        rows = predictions.intervals.first_rows[rows]
    cells = np.column_stack([rows, columns])
    scores = predictions.scores[rows, columns]
    return _first_mistakes(predictions, cells[np.argsort(scores, kind="stable")])
