"""An evaluation's mistakes: which species were confused, and the worst cases with their audio."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monitor.audio.decode import AudioFile, Block
from monitor.common.errors import SongpostError
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.predictions import CELL, Cells, Predictions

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
    call_s: tuple[float, float] | None  # of an annotated call, within `audio`


def confusions(predictions: Predictions) -> Counter[tuple[str, str]]:
    """False detections, by what was annotated and what was reported."""
    ground_truth = predictions.ground_truth
    intervals = predictions.intervals
    cells = predictions.false_detections
    by_file = np.split(cells, np.searchsorted(cells["row"], intervals.first_rows[1:]))
    counts: Counter[tuple[str, str]] = Counter()
    for file, own in zip(intervals.files, by_file, strict=True):
        if len(own):
            annotated = ground_truth.in_words(file, intervals.spans_s[own["row"]])
            reported = [ground_truth.labels[column].common_name for column in own["column"]]
            counts.update(zip(annotated, reported, strict=True))
    return counts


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


def _first_mistakes(predictions: Predictions, cells: Cells, *, are_misses: bool) -> list[Mistake]:
    """The first of `cells`, at most one a recording and species."""
    chosen: dict[tuple[str, int], Mistake] = {}
    for row, column, score, _ in cells:
        if len(chosen) == MOST_MISTAKES:
            break
        file, start_s, end_s = predictions.intervals.locate(row)
        if (file, column) in chosen or end_s - start_s <= SHORTEST_S:
            continue
        if audio := _excerpt(Path(file), start_s, end_s):
            (annotated,) = predictions.ground_truth.in_words(file, np.array([[start_s, end_s]]))
            call_s = predictions.ground_truth.longest_call(
                file, (start_s, end_s), column if are_misses else None
            )
            chosen[file, column] = Mistake(
                common_name=predictions.ground_truth.labels[column].common_name,
                confidence=score,
                annotated=annotated,
                where=f"{Path(file).name}, {start_s:g} to {end_s:.4g} s",
                audio=audio,
                call_s=call_s and (call_s[0] - start_s, call_s[1] - start_s),
            )
    return list(chosen.values())


def worst_false_detections(predictions: Predictions) -> list[Mistake]:
    """The most confident first."""
    cells = predictions.false_detections
    return _first_mistakes(
        predictions, cells[np.argsort(-cells["score"], kind="stable")], are_misses=False
    )


def worst_misses(metrics: Metrics) -> list[Mistake]:
    """The least confident first. A recording without times is shown by its first interval."""
    predictions = metrics.predictions
    rows, places = np.nonzero(metrics.expected & ~metrics.reported)
    if not metrics.is_timed:
        rows = predictions.intervals.first_rows[rows]
    cells = np.zeros(len(rows), CELL)
    cells["row"] = rows
    cells["column"] = predictions.ground_truth.columns[places]
    cells["score"] = predictions.scores[rows, places]
    return _first_mistakes(
        predictions, cells[np.argsort(cells["score"], kind="stable")], are_misses=True
    )
