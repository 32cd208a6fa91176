"""The species that a student learns from its teacher."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from monitor.common.errors import UsageError
from monitor.models.labels import Label, Names
from monitor.pipeline.species_filter import listed_columns
from train.data.recording import Recording
from train.data.soft_labels import NO_COLUMN, SCORED_KINDS, teacher_columns
from train.data.species import all_labels, choose_labels
from train.data.teacher import Teacher, TeacherCache, likely_columns

log = logging.getLogger(__name__)


def _detections(
    teacher: Teacher, cache: TeacherCache, recordings: Sequence[Recording]
) -> Counter[str]:
    """By scientific name, in how many intervals the teacher reports each species."""
    labels = cache.bundle.manifest.labels
    counts = np.zeros(len(labels), int)
    files = cache.scores(each.path for each in recordings if each.kind in SCORED_KINDS)
    for columns, scores in files.values():
        np.add.at(counts, columns[scores >= teacher.min_confidence], 1)
    return Counter({labels[at].scientific_name: int(counts[at]) for at in np.flatnonzero(counts)})


def _joined(own: Sequence[Label], of_teacher: Sequence[Label]) -> list[Label]:
    """Where both have a species, the data's spelling stands."""
    is_new = teacher_columns(of_teacher, own) == NO_COLUMN
    labels = [*own, *(label for label, new in zip(of_teacher, is_new, strict=True) if new)]
    return sorted(labels, key=lambda label: label.scientific_name)


def undamaged(
    teacher: Teacher, recordings: Sequence[Recording], device: str | None
) -> list[Recording]:
    """Have the teacher score the recordings, and leave out those that it cannot read."""
    paths = (each.path for each in recordings if each.kind in SCORED_KINDS)
    faults = TeacherCache(teacher, device).fill(paths)
    for fault in faults.values():
        log.warning("left out: %s", fault)
    return [each for each in recordings if each.path not in faults]


def check_species_can_be_chosen(teacher: Teacher, wanted: Sequence[str] | None) -> None:
    """For unlabelled audio, before the hours that scoring it may take."""
    if teacher.bundle().manifest.range_model and not (teacher.place or wanted):
        raise UsageError(
            "say where the audio is from, with --latitude and --longitude, or give --species-list"
        )


def taught_labels(
    teacher: Teacher, recordings: Sequence[Recording], wanted: Sequence[str] | None, fewest: int
) -> tuple[list[Label], Teacher]:
    """The labels, and the teacher with those of them that it hears too seldom to teach.

    They are the species wanted. Otherwise they are the data's own, and for unlabelled audio those
    that the teacher's range model allows, or that it hears.
    """
    if not any(each.kind == "unlabelled" for each in recordings):
        return choose_labels(recordings, wanted, fewest), teacher
    cache = TeacherCache(teacher)
    manifest = cache.bundle.manifest
    birds = [each for each in recordings if each.kind == "bird"]
    heard = _detections(teacher, cache, recordings)
    named = Counter(bird.species for bird in birds)
    own = all_labels(birds)
    if wanted:
        known = _joined(own, manifest.labels)
        columns = set().union(*listed_columns(Names(known), wanted, "--species-list").values())
        labels = [known[column] for column in sorted(columns)]
    else:
        local = [label for label in manifest.labels if heard[label.scientific_name] >= fewest]
        if manifest.range_model and teacher.place:
            local = [manifest.labels[at] for at in likely_columns(cache.bundle, teacher.place)]
        labels = _joined([label for label in own if named[label.scientific_name] >= fewest], local)

    unheard = tuple(
        name
        for name in (label.scientific_name for label in labels)
        if heard[name] < fewest and not named[name]
    )
    if len(unheard) == len(labels):
        raise UsageError(
            f"{teacher.name} hears no species {fewest} times in this audio; give more, from dawn"
        )
    log.info("%s has enough of %d species to teach", teacher.name, len(labels) - len(unheard))
    return labels, teacher.model_copy(update={"unheard": unheard})
