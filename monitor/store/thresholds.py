"""The thresholds that apply when a store is read."""

import logging
from pathlib import Path

from monitor.common.errors import UsageError
from monitor.models.labels import read_thresholds
from monitor.models.translation import UNTRANSLATED, Translation
from monitor.store import analyses, species
from monitor.store.analyses import Analysis
from monitor.store.database import Db
from monitor.store.query import Thresholds

log = logging.getLogger(__name__)

REVIEWED = "thresholds.csv"  # in the data folder: those that were accepted in Review


def _by_species(db: Db, path: Path, translation: Translation) -> dict[int, float]:
    """A species that the store lacks has nothing to leave out, but its name may be a slip."""
    labels = species.labels(db, untranslated=True)
    ids = list(labels)
    names = translation.names(list(labels.values()))
    by_species: dict[int, float] = {}
    unheard = []
    for name, threshold in read_thresholds(path).items():
        column = names.find(name)
        if column is None:
            unheard.append(name)
            if hint := names.hint(name):
                log.warning("%s: the store has no %r%s", path, name, hint)
        elif by_species.setdefault(ids[column], threshold) != threshold:
            raise UsageError(f"{path}: {name} already has another threshold, under another name")
    if unheard:
        log.info(
            "%s: the store lacks %d of its species, such as %r", path, len(unheard), unheard[0]
        )
    return by_species


def in_force(
    db: Db,
    data_folder: Path,
    analysis: Analysis | None,
    *,
    min_confidence: float | None = None,
    file: Path | None = None,
    translation: Translation = UNTRANSLATED,
) -> Thresholds:
    """A survey's own, under those from Review. A live station has applied its own already.

    `min_confidence` replaces the usual threshold, and `file` those of single species.
    None is lower than the scores that a survey kept.
    """
    stored = analyses.thresholds(db, analysis) if analysis else Thresholds()
    usual = stored.usual if min_confidence is None else min_confidence
    by_species = dict(stored.by_species)
    if file:
        by_species = _by_species(db, file, translation)
    elif analysis and (data_folder / REVIEWED).exists():
        by_species |= _by_species(db, data_folder / REVIEWED, translation)
    lowest = analysis.lowest_confidence if analysis else 0.0
    if min([usual, *by_species.values()]) < lowest:
        log.warning("the survey kept no score under %g, so no threshold is lower", lowest)
    raised = {key: max(value, lowest) for key, value in by_species.items()}
    return Thresholds(max(usual, lowest), raised)
