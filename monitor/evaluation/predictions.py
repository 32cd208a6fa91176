"""Scores beside the truth, interval by interval, for Songpost or for another program's table."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.audio.files import printable
from monitor.audio.samples import Floats
from monitor.common.errors import SongpostError
from monitor.evaluation.annotations import Annotations, Event
from monitor.evaluation.ranking import Bools, Doubles
from monitor.models.labels import Label, Names, canonical
from monitor.pipeline.cascade import Scored
from monitor.replay.job import Replay

CHUNK = 32


class GroundTruth:
    """Annotations in terms of one list of labels."""

    def __init__(
        self, annotations: Annotations, labels: Sequence[Label], codes: dict[str, str]
    ) -> None:
        self.annotations, self.labels, self.names = annotations, labels, Names(labels)
        self.by_file = {
            printable(str(path)): events for path, events in annotations.recordings.items()
        }
        counts = Counter(
            event.name for events in self.by_file.values() for event in events if event.name
        )
        self.meanings = {name: codes.get(name.casefold(), name) for name in counts}
        self._columns = {name: self.names.find(meaning) for name, meaning in self.meanings.items()}
        self.unknown: Counter[str] = Counter()
        # A plain list of `file, label` in which no label is a species is a list of other sounds.
        self._has_birds = not annotations.labels_are_sounds or any(
            c is not None for c in self._columns.values()
        )
        unnamed = sum(
            not event.name and bool(event.span_s) for own in self.by_file.values() for event in own
        )
        self.unknown += Counter({"(no name)": unnamed})
        for name, count in counts.items():
            if self._columns[name] is None and self._has_birds:
                self.unknown[self.meanings[name]] += count

    def events(self, file: str, start_s: float, end_s: float) -> list[Event]:
        """The birds in a stretch of a recording. An untimed label holds for all of it."""

        def overlaps(span_s: tuple[float, float] | None) -> bool:
            return span_s is None or (
                span_s[0] < end_s and (span_s[1] > start_s or span_s[0] >= start_s)
            )

        return [event for event in self.by_file[file] if self._has_birds and overlaps(event.span_s)]

    def vector(self, events: Iterable[Event]) -> Bools:
        present = np.zeros(len(self.labels), bool)
        present[
            [column for event in events if (column := self._columns.get(event.name)) is not None]
        ] = True
        return present

    def of(self, item: Scored) -> Bools:
        interval = item.interval
        return self.vector(
            self.events(
                interval.origin.file or "",
                interval.offset_s,
                interval.offset_s + interval.duration_s,
            )
        )


@dataclass(frozen=True)
class Grid:
    """The intervals of the recordings that were read, in order."""

    files: list[str]
    recording: NDArray[np.intp]  # (intervals,) into `files`
    spans_s: Doubles  # (intervals, 2)

    @cached_property
    def firsts(self) -> NDArray[np.intp]:
        """(recordings,): where each one's intervals begin."""
        return np.searchsorted(self.recording, np.arange(len(self.files)))


@dataclass(frozen=True)
class Predictions:
    grid: Grid
    truth: GroundTruth
    scores: Floats  # (intervals, labels), 0 where nothing was scored
    reported: Bools  # (intervals, labels)
    presence: Floats | None = None  # (intervals,)
    members_run: NDArray[np.intp] | None = None  # (intervals,)

    @cached_property
    def _events(self) -> list[list[Event]]:
        return [
            self.truth.events(self.grid.files[at], *span)
            for at, span in zip(self.grid.recording, self.grid.spans_s.tolist(), strict=True)
        ]

    @cached_property
    def present(self) -> Bools:
        """(intervals, labels), background species included."""
        return np.stack([self.truth.vector(events) for events in self._events])

    @cached_property
    def has_bird(self) -> Bools:
        return np.array([bool(events) for events in self._events])

    @cached_property
    def foreground(self) -> Bools:
        """(recordings, labels)"""
        return np.stack(
            [
                self.truth.vector(
                    e for e in self.truth.events(file, 0, math.inf) if not e.background
                )
                for file in self.grid.files
            ]
        )


def _rows(item: Scored, labels: int) -> tuple[Floats, Bools, int]:
    scores, reported = np.zeros(labels, np.float32), np.zeros(labels, bool)
    if item.confidence is not None and item.thresholds is not None:
        scores = np.where(np.isinf(item.thresholds), np.float32(0), np.nan_to_num(item.confidence))
    reported[item.detected()] = True
    return scores, reported, len(item.member_scores)


def _both_ways(
    job: Replay, names: list[str], with_reference: bool
) -> Iterator[tuple[Scored, Scored]]:
    """Each interval as the settings score it, and as every member does."""
    analyser, members = job.analyser, len(job.analyser.manifest.members) * with_reference
    scored = analyser.scored(job.intervals(names))
    while chunk := list(islice(scored, CHUNK)):
        again = analyser.scored(
            [item.interval for item in chunk if len(item.member_scores) < members], exhaustive=True
        )
        yield from (
            (item, next(again) if len(item.member_scores) < members else item) for item in chunk
        )


def listen(
    job: Replay, truth: GroundTruth, *, with_reference: bool = True
) -> tuple[Predictions, Predictions]:
    """Run the pipeline over the annotated recordings. The second outcome is the exhaustive one."""
    files: dict[str, int] = {}
    places, rows = [], []
    for pair in _both_ways(
        job, [str(path) for path in truth.annotations.recordings], with_reference
    ):
        interval = pair[0].interval
        recording = files.setdefault(interval.origin.file or "", len(files))
        places.append(
            (
                recording,
                interval.offset_s,
                interval.offset_s + interval.duration_s,
                pair[0].presence,
            )
        )
        rows.append([_rows(item, len(truth.labels)) for item in pair])
    if not rows:
        raise SongpostError("none of the annotated recordings could be read")
    table = np.array(places)
    grid = Grid(list(files), table[:, 0].astype(np.intp), table[:, 1:3])

    def predictions(way: int) -> Predictions:
        scores, reported, members_run = (
            np.array(column) for column in zip(*(row[way] for row in rows), strict=True)
        )
        return Predictions(
            grid, truth, scores, reported, table[:, 3].astype(np.float32), members_run
        )

    return predictions(0), predictions(1)


def from_results(
    results: Annotations, grid: Grid, truth: GroundTruth, threshold: float
) -> Predictions:
    """Each of another program's detections counts for the interval that holds its centre."""
    scores = np.zeros((len(grid.recording), len(truth.labels)), np.float32)
    by_file = {path.resolve(): events for path, events in results.recordings.items()}
    columns = {
        name: truth.names.find(name)
        for name in {event.name for events in by_file.values() for event in events}
    }
    for file, first, end in zip(
        grid.files, grid.firsts, [*grid.firsts[1:], len(scores)], strict=True
    ):
        for event in by_file.get(Path(file).resolve(), []):
            if event.span_s and (column := columns[event.name]) is not None:
                row = first + max(
                    0,
                    np.searchsorted(grid.spans_s[first:end, 0], sum(event.span_s) / 2, "right") - 1,
                )
                scores[row, column] = max(scores[row, column], event.confidence)
    return Predictions(grid, truth, scores, (scores >= np.float32(threshold)) & (scores > 0))


def own_labels(results: Annotations, truth: GroundTruth) -> list[Label]:
    """The model's species, then each other one that is in a program's results or is annotated."""
    labels, names = list(truth.labels), truth.names
    reported = {
        (each.name, each.common_name) for events in results.recordings.values() for each in events
    }
    for pairs in (reported, {(name, "") for name in truth.meanings.values()}):
        new = {}
        for name, common_name in sorted(pairs):
            scientific, _, common = name.partition("_")
            if name and names.find(name) is None:
                label = Label(
                    scientific_name=canonical(scientific), common_name=common_name or common or name
                )
                new[label.scientific_name.casefold()] = label
        labels += new.values()
        names = Names(labels)
    return labels
