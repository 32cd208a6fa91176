"""What a teacher adds to its student's bundle: its terms, its range model, and in a cascade itself."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from monitor.common.errors import UsageError
from monitor.evaluation.calibration.early_exits import USUAL_ALLOWANCES, Allowances
from monitor.models.bundle import Bundle, Entry, Exit, Graph, Manifest
from monitor.models.labels import Label
from monitor.models.staging import NO_LABEL, copy_graph
from train.data.soft_labels import teacher_columns
from train.data.teacher import Teacher

STUDENT_WEIGHT = 1e-4  # in a cascade, so that the teacher's word stands once it has been asked


def _relabelled[G: Graph](graph: G, old: Sequence[Label], new: Sequence[Label]) -> G:
    """The graph with its outputs' places among `new` labels, in place of the `old` ones."""
    moved = np.array([*teacher_columns(old, new), NO_LABEL])
    columns = moved[list(graph.columns or range(len(old)))]
    return graph.model_copy(update={"columns": tuple(columns.tolist())})


def _borrowed[G: Graph](graph: G, source: Bundle, labels: Sequence[Label], folder: Path) -> G:
    copy_graph(graph, source.folder, folder)
    return _relabelled(graph, source.manifest.labels, labels)


def with_teachers_terms(manifest: Manifest, teachers: Sequence[Teacher]) -> Manifest:
    licences = [f"learnt from {each.name}, so its terms apply: {each.licence}" for each in teachers]
    credits = [
        credit for each in teachers for credit in (f"Model-labelled by {each.name}", *each.credits)
    ]
    return manifest.model_copy(
        update={
            "licence": "; ".join(dict.fromkeys([manifest.licence, *licences])),
            "credits": tuple(dict.fromkeys([*manifest.credits, *credits])),
        }
    )


def as_student(manifest: Manifest, teacher: Teacher, folder: Path, *, cascade: bool) -> Manifest:
    """Alone, it names only the species that it was taught. A cascade keeps all of its labels."""
    source = teacher.bundle()
    labels = tuple(
        label
        for label in manifest.labels
        if cascade or label.scientific_name not in teacher.unheard
    )
    members: list[Entry] = [_relabelled(each, manifest.labels, labels) for each in manifest.members]
    exits = manifest.exits
    if cascade:
        names = {each.name for each in manifest.entries}
        if shared := [each.name for each in source.manifest.members if each.name in names]:
            raise UsageError(f"the teacher too has a member {shared[0]}; rename it in the recipe")
        members = [each.model_copy(update={"weight": STUDENT_WEIGHT}) for each in members]
        behind = [_borrowed(each, source, labels, folder) for each in source.manifest.members]
        # Embeddings come from the network that hears all audio.
        members += [each.model_copy(update={"embedding": None}) for each in behind]
        exits += tuple(Exit(slope=each.slope, bias=each.bias) for each in source.manifest.exits)
    range_model = source.manifest.range_model
    return manifest.model_copy(
        update={
            "labels": labels,
            "members": tuple(members),
            "exits": exits,
            "interval_s": teacher.interval_s,
            "min_confidence": teacher.min_confidence,
            "range_model": range_model and _borrowed(range_model, source, labels, folder),
        }
    )


def cascade_allowances(keep: float) -> Allowances:
    """What is not kept may be lost, and as much added. Only detections count, and not ranks."""
    gate_loss = min(USUAL_ALLOWANCES.gate_loss, 1 - keep)
    exit_loss = 1 - keep - gate_loss
    return Allowances(gate_loss, exit_loss, exit_gain=exit_loss, rank_loss=math.inf)
