"""How often each species was found right, and the thresholds that follow from that."""

from collections import defaultdict

import numpy as np
from pydantic import Field

from monitor.common.config import Config
from monitor.common.errors import UsageError
from monitor.evaluation.thresholds import offer_threshold
from monitor.models.labels import canonical, read_thresholds
from monitor.models.threshold_file import change_threshold
from monitor.pipeline.analyser import Analyser
from monitor.store import verdicts
from monitor.store.database import Row
from monitor.store.review_lists import ReviewList


class Threshold(Config):
    """The body of `POST /api/thresholds`."""

    species: str
    threshold: float | None = Field(ge=0, le=1)  # None gives it the usual one again


def _figures(reviews: list[Row], goal: float) -> Row:
    confidences = np.array([row["confidence"] for row in reviews], np.float32)
    is_right = np.array([row["is_right"] for row in reviews], bool)
    offer = offer_threshold(confidences, is_right, goal)
    lowest, highest = offer.interval or (None, None)
    kept = int((is_right & (confidences >= (offer.threshold or 0))).sum())
    return {
        "reviewed": len(reviews),
        "precision": round(float(is_right.mean()), 3) if reviews else None,
        "offered": offer.threshold,
        "offered_low": lowest,
        "offered_high": highest,
        "no_offer": offer.reason,
        "confirmed": int(is_right.sum()),
        "confirmed_kept": kept,
    }


class StationThresholds:
    """Those in force, and the file that gives some species one of their own."""

    def __init__(self, analyser: Analyser) -> None:
        self._filter = analyser.species_filter
        self._labels = analyser.manifest.labels
        self._names = analyser.translation.names(self._labels)
        assert self._filter.path
        self._path = self._filter.path

    def _in_force(self, column: int | None) -> float | None:
        """None for a species that is never reported."""
        if column is None:
            return None
        threshold = float(self._filter.thresholds[column])
        return None if np.isinf(threshold) else round(threshold, 4)

    def _columns_in_file(self) -> set[int]:
        """None while the file has an error, of which health tells."""
        try:
            names = read_thresholds(self._path) if self._path.exists() else {}
            return {column for column in map(self._names.find, names) if column is not None}
        except UsageError:
            return set()

    def precision(self, listed: ReviewList, species: str | None, goal: float) -> list[Row]:
        """For each species that was reviewed, or has a threshold of its own."""
        reviews = defaultdict(list)
        for row in verdicts.reviewed(listed.db, listed.station):
            reviews[row["scientific_name"]].append(row)
        in_file = self._columns_in_file()
        table = []
        for label in listed.names():
            name = label["scientific_name"]
            column = self._names.column(name)
            is_wanted = species is None or canonical(species) == name
            if is_wanted and (name in reviews or column in in_file):
                own = {"threshold": self._in_force(column), "is_own_threshold": column in in_file}
                table.append(label | _figures(reviews[name], goal) | own)
        return table

    def change(self, change: Threshold) -> float | None:
        """Write it to the file, and put it in force. Gives the one that the file had."""
        names = self._names
        column = names.find(change.species)
        if column is None:
            hint = names.hint(change.species)
            raise UsageError(f"the model does not know {change.species!r}{hint}")
        self._filter.refresh()
        if self._filter.problem:  # a change would not come into force
            raise UsageError(self._filter.problem)
        before = change_threshold(
            self._path,
            self._labels[column].scientific_name,
            change.threshold,
            lambda name: names.find(name) == column,
        )
        self._filter.refresh()
        return before
