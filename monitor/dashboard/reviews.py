"""Reviews: verdicts on clips, and the thresholds that they suggest."""

from itertools import groupby
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from monitor.common.config import Config
from monitor.common.errors import UsageError
from monitor.common.text import tidy
from monitor.dashboard.views import View
from monitor.evaluation.ranking import threshold_for
from monitor.models.labels import Label, Names, read_thresholds, write_thresholds
from monitor.pipeline.analyser import Analyser
from monitor.store import species, stations, verdicts
from monitor.store.database import Db, Row


class ReviewedDetection(Config):
    id: str  # of its report
    model_name: str  # the scientific name that the model gave


class Review(Config):
    """The body of `POST /api/review`."""

    items: tuple[ReviewedDetection, ...] = Field(min_length=1, max_length=1000)
    verdict: verdicts.Verdict | None  # None takes a verdict back
    relabel: str | None = Field(default=None, max_length=200)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.verdict == "relabelled") != bool(self.relabel):
            raise ValueError("`relabel` goes with the verdict `relabelled`")
        return self


class Threshold(Config):
    """The body of `POST /api/thresholds`."""

    species: str
    threshold: float = Field(ge=0, le=1)


def _is_scientific_name(name: str) -> bool:
    words = name.split()
    is_two_or_three_words = len(words) in (2, 3) and all(word.isalpha() for word in words)
    return is_two_or_three_words and name == name.capitalize()


def _find_label(db: Db, name: str, analyser: Analyser) -> Label:
    """A species that the store or the model knows, or a new one: `Genus species_Common name`."""
    known = [*species.labels(db).values(), *analyser.manifest.labels]
    names = Names(known)
    if (column := names.find(name)) is not None:
        return known[column]
    scientific, _, common = map(tidy, name.partition("_"))
    hint = names.hint(name)
    may_be_misspelt = bool(hint) and not common
    if may_be_misspelt or not _is_scientific_name(scientific):
        raise UsageError(
            f"{name!r} is not known{hint or '.'} Write a new species as `Genus species_Common name`"
        )
    return Label(scientific_name=scientific, common_name=common or scientific)


def store_review(db: Db, review: Review, analyser: Analyser) -> None:
    station = stations.find_or_add(db, analyser.settings.station)
    relabel = _find_label(db, review.relabel, analyser) if review.relabel else None
    for item in review.items:
        verdicts.set_verdict(db, station, item.id, item.model_name, review.verdict, relabel)


def _threshold_in_force(analyser: Analyser, column: int | None) -> float | None:
    """None for a species that is never reported."""
    if column is None:
        return None
    threshold = float(analyser.species_filter.thresholds[column])
    return None if np.isinf(threshold) else round(threshold, 4)


def precision(view: View, analyser: Analyser) -> Row:
    """For each reviewed species: how often it was right, and the threshold that reaches the goal."""
    names = Names(analyser.manifest.labels)
    by_species = groupby(
        verdicts.reviewed(view.db, view.station),
        lambda row: (row["scientific_name"], row["common_name"]),
    )
    table = []
    for (scientific_name, common_name), group in by_species:
        rows = list(group)
        confidences = np.array([row["confidence"] for row in rows], np.float32)
        is_right = np.array([row["is_right"] for row in rows], bool)
        offered = threshold_for(confidences, is_right, view.query.precision)
        table.append(
            {
                "scientific_name": scientific_name,
                "common_name": common_name,
                "reviewed": len(rows),
                "precision": round(float(is_right.mean()), 3),
                "threshold": _threshold_in_force(analyser, names.find(scientific_name)),
                "offered": offered,
                "confirmed": int(is_right.sum()),
                "confirmed_kept": int((is_right & (confidences >= offered)).sum()),
            }
        )
    return {"precision": table}


def set_threshold(change: Threshold, analyser: Analyser) -> None:
    """Write one species' threshold to the thresholds file, and put it in force."""
    path = analyser.species_filter.path
    assert path
    labels = analyser.manifest.labels
    names = Names(labels)
    column = names.find(change.species)
    if column is None:
        raise UsageError(f"the model does not know {change.species!r}{names.hint(change.species)}")
    before = read_thresholds(path) if path.exists() else {}
    thresholds = {name: value for name, value in before.items() if names.find(name) != column}
    thresholds[labels[column].scientific_name] = change.threshold
    write_thresholds(path, thresholds)
    analyser.species_filter.refresh()
