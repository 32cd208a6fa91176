"""Another program's table of results, such as BirdNET's, as predictions on Songpost's intervals."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from monitor.audio.files import printable
from monitor.audio.samples import Floats
from monitor.common.errors import UsageError
from monitor.common.files import real_path
from monitor.common.text import first_few
from monitor.evaluation.annotations import Annotations, read_annotations
from monitor.evaluation.collector import Collector, Outcome
from monitor.evaluation.coverage import check_times
from monitor.evaluation.events import Events
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.predictions import IntervalTable, Predictions
from monitor.evaluation.ranking import Doubles
from monitor.models.labels import Label, Names, canonical
from monitor.models.written_names import spelling_key

log = logging.getLogger(__name__)


def read_results(path: Path, audio: Path, annotations: Annotations) -> Annotations:
    """The timed results for the annotated recordings, under the annotations' paths for them."""
    results = read_annotations(path, audio, results=True)
    annotated = {real_path(file): file for file in annotations.recordings}
    own_path = {file: annotated.get(real_path(file)) for file in results.recordings}
    results = replace(
        results,
        recordings={own: results.recordings[file] for file, own in own_path.items() if own},
        table_of={own: results.table_of[file] for file, own in own_path.items() if own},
    )
    if not results.timed or not results.recordings:
        raise UsageError(f"{path} has no timed result for any of the annotated recordings")
    check_times(results)
    if missing := [file.name for file in annotations.recordings if file not in results.recordings]:
        log.warning(
            "%s does not mention %d of the recordings, so it counts as finding no bird there: %s",
            path,
            len(missing),
            first_few(missing),
        )
    return results


def _scores(events: Events, named: GroundTruth, starts_s: Doubles) -> Iterator[Floats]:
    """(labels,) for each interval. A detection counts for the one that holds its centre."""
    rows = np.maximum(np.searchsorted(starts_s, events.spans_s.mean(axis=1), "right") - 1, 0)
    pairs = [np.zeros((2, 0), np.intp)]  # an event, and the column of a species that it names
    for bird, places in events.by_bird():
        for _, column in named.species_of(bird):
            if column is not None:
                pairs.append(np.stack([places, np.full_like(places, column)]))
    places, columns = np.concatenate(pairs, axis=1)
    order = np.argsort(rows[places])
    firsts = np.searchsorted(rows[places[order]], np.arange(1, len(starts_s)))
    for own in np.split(order, firsts):
        scores = np.zeros(len(named.labels), np.float32)
        np.maximum.at(scores, columns[own], events.confidences[places[own]])
        yield scores


def as_predictions(
    results: GroundTruth, intervals: IntervalTable, ground_truth: GroundTruth, threshold: float
) -> Predictions:
    """`results` must be in terms of the same labels as `ground_truth`."""
    by_file = {printable(str(path)): own for path, own in results.annotations.recordings.items()}
    collector = Collector(ground_truth)
    for file, spans_s in intervals.by_file():
        all_scores = _scores(by_file.get(file, Events()), results, spans_s[:, 0])
        for (start_s, end_s), scores in zip(spans_s.tolist(), all_scores, strict=True):
            reported = (scores >= np.float32(threshold)) & (scores > 0)
            collector.add(Outcome(file, start_s, end_s, scores, reported))
    return collector.finish(has_gate=False)


def _missing_labels(labels: list[Label], named: GroundTruth) -> list[Label]:
    """A label for each species that has none. A name may be `Scientific_Common`."""
    known = Names(labels)
    missing: dict[str, Label] = {}
    birds = {bird for events in named.annotations.recordings.values() for bird in events.birds}
    for bird in sorted(birds):
        for name, column in named.species_of(bird):
            if column is not None or name in missing or known.column(name) is not None:
                continue
            scientific, _, common = name.partition("_")
            if " " not in scientific:
                scientific, common = name.replace("_", " "), ""
            common_name = bird.common_name or common or name
            missing[name] = Label(scientific_name=canonical(scientific), common_name=common_name)
    return list({spelling_key(each.scientific_name): each for each in missing.values()}.values())


def all_labels(results: GroundTruth, ground_truth: GroundTruth) -> list[Label]:
    """The model's species, then the others in the results, then the others that are annotated."""
    labels = list(ground_truth.untranslated_labels)
    labels += _missing_labels(labels, results)
    labels += _missing_labels(labels, ground_truth)
    return labels
