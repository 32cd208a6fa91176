"""Another program's table of results, such as BirdNET's, as predictions on Songpost's intervals."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from monitor.common.errors import UsageError
from monitor.evaluation.annotations import Annotations, read_annotations
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.predictions import IntervalTable, Predictions
from monitor.models.labels import Label, Names, canonical


def read_results(path: Path, audio: Path, annotations: Annotations) -> Annotations:
    """Raises unless the results are timed, and cover some of the annotated recordings."""
    results = read_annotations(path, audio, results=True)
    covered = {file.resolve() for file in results.recordings}
    annotated = {file.resolve() for file in annotations.recordings}
    if not results.timed or covered.isdisjoint(annotated):
        raise UsageError(f"{path} has no timed result for any of the annotated recordings")
    return results


def as_predictions(
    results: Annotations, intervals: IntervalTable, ground_truth: GroundTruth, threshold: float
) -> Predictions:
    """Each detection counts for the interval that holds its centre."""
    scores = np.zeros((len(intervals.recording), len(ground_truth.labels)), np.float32)
    by_file = {path.resolve(): events for path, events in results.recordings.items()}
    names = {event.name for event in results.events}
    columns = {name: ground_truth.names.find(name) for name in names}
    starts_by_file = np.split(intervals.spans_s[:, 0], intervals.first_rows[1:])
    for file, first_row, starts_s in zip(
        intervals.files, intervals.first_rows, starts_by_file, strict=True
    ):
        for event in by_file.get(Path(file).resolve(), []):
            column = columns[event.name]
            if column is None or not event.span_s:
                continue
            centre_s = sum(event.span_s) / 2
            begun = int(np.searchsorted(starts_s, centre_s, "right"))
            row = first_row + max(0, begun - 1)
            scores[row, column] = max(scores[row, column], event.confidence)
    reported = (scores >= np.float32(threshold)) & (scores > 0)
    return Predictions(intervals, ground_truth, scores, reported)


def _missing_labels(labels: list[Label], species: Iterable[tuple[str, str]]) -> list[Label]:
    """A label for each (name, common name) that has none. A name may be `Scientific_Common`."""
    known = Names(labels)
    missing = {}
    for name, common_name in sorted(species):
        if not name or known.find(name) is not None:
            continue
        scientific, _, common = name.partition("_")
        label = Label(
            scientific_name=canonical(scientific), common_name=common_name or common or name
        )
        missing[label.scientific_name.casefold()] = label
    return list(missing.values())


def all_labels(results: Annotations, ground_truth: GroundTruth) -> list[Label]:
    """The model's species, then the others in the results, then the others that are annotated."""
    labels = list(ground_truth.labels)
    labels += _missing_labels(labels, {(each.name, each.common_name) for each in results.events})
    labels += _missing_labels(labels, {(name, "") for name in ground_truth.full_names.values()})
    return labels
