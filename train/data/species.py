"""The species that a run learns to name, and each one's column among a network's outputs."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from monitor.common.config import suggestion
from monitor.common.errors import UsageError
from monitor.evaluation.annotations import spelt_out
from monitor.evaluation.audio_index import folded
from monitor.models.labels import Label, Names
from monitor.models.written_names import is_scientific, names_in, without_call_type
from train.data.recording import Recording

log = logging.getLogger(__name__)


def species_in(cell: str, code: str, codes: dict[str, str]) -> list[str]:
    """Each name in a cell, with any code spelt out.

    There are no labels yet to tell one name from a list, so a list mark always parts them.
    """
    names = names_in(cell, lambda name: folded(name) in codes)
    if len(names) == 1:
        parts = (without_call_type(part.strip()) for part in re.split(r"[,;|]", names[0]))
        names = names if folded(names[0]) in codes else list(filter(None, parts)) or names
    own_code = code if len(names) == 1 else ""
    return list(dict.fromkeys(spelt_out(name, own_code, codes) for name in names))


def all_labels(birds: Sequence[Recording]) -> list[Label]:
    """In the order of their scientific names, with a common name if any recording gives one."""
    common_names = {bird.species: bird.species for bird in birds}
    for bird in birds:
        if bird.common_name != bird.species:
            common_names[bird.species] = bird.common_name
    return [
        Label(scientific_name=species, common_name=common_names[species])
        for species in sorted(common_names)
    ]


def _wanted_labels(labels: list[Label], wanted: Sequence[str]) -> list[Label]:
    names = Names(labels)
    columns = set()
    for line in wanted:
        found = {name: names.column(name) for name in names.split(line)}
        for name, column in found.items():
            if column is not None:
                columns.add(column)
            elif len(found) > 1 and not is_scientific(name):  # perhaps a translation, or a note
                log.warning("the data has no recording of %r", name)
            else:
                known = [label.scientific_name for label in labels]
                hint = suggestion(name.partition("_")[0], known)
                raise UsageError(f"the data has no recording of {name!r}{hint}")
    return [labels[column] for column in sorted(columns)]


def choose_labels(
    recordings: Sequence[Recording], wanted: Sequence[str] | None, min_recordings: int
) -> list[Label]:
    """The species to name: those wanted, or else all that have enough recordings."""
    birds = [recording for recording in recordings if recording.kind == "bird"]
    known = all_labels(birds)
    if wanted:
        return _wanted_labels(known, wanted)
    counts = Counter(bird.species for bird in birds)
    labels = [label for label in known if counts[label.scientific_name] >= min_recordings]
    if not labels:
        raise UsageError(
            f"no species has {min_recordings} recordings; name the species with --species-list"
        )
    if len(labels) < len(known):
        log.info(
            "%d species with under %d recordings count as other birds",
            len(known) - len(labels),
            min_recordings,
        )
    return labels


def label_columns(recordings: Sequence[Recording], labels: Sequence[Label]) -> NDArray[np.int64]:
    """(recordings,): each one's place among the labels, or -1."""
    columns = {label.scientific_name: column for column, label in enumerate(labels)}
    return np.array([columns.get(recording.species, -1) for recording in recordings])


def _unqualified(name: str) -> str:
    """An English name without what differs between lists, such as Common or Eurasian."""
    return re.sub(r"^(common|eurasian|european|northern) ", "", name.casefold())


def background_columns(recordings: Sequence[Recording], labels: Sequence[Label]) -> list[list[int]]:
    """For each recording, the places among the labels of the species in its background."""
    exact = Names(labels)
    loose = Names(
        [
            label.model_copy(update={"common_name": _unqualified(label.common_name)})
            for label in labels
        ]
    )
    columns_by_name = {}
    for name in {name for recording in recordings for name in recording.background}:
        matches = (exact.find(name), loose.find(_unqualified(name)))
        columns_by_name[name] = [column for column in matches if column is not None]
    return [
        sorted({column for name in recording.background for column in columns_by_name[name]})
        for recording in recordings
    ]
