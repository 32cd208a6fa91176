"""How often each species was found right, and the thresholds that follow from that."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from monitor.common.config import Config
from monitor.common.errors import UsageError
from monitor.evaluation.thresholds import offer_threshold
from monitor.models.labels import Label, canonical, read_thresholds
from monitor.models.threshold_file import change_threshold
from monitor.models.translation import Translation
from monitor.pipeline.analyser import Analyser
from monitor.store import species, thresholds, verdicts
from monitor.store.database import Db, Row, Store
from monitor.store.query import Thresholds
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
    return {
        "reviewed": len(reviews),
        "precision": round(float(is_right.mean()), 3) if reviews else None,
        "offered": offer.threshold,
        "offered_low": lowest,
        "offered_high": highest,
        "no_offer": offer.reason,
        "confirmed": int(is_right.sum()),
        "confirmed_kept": int((is_right & (confidences >= (offer.threshold or 0))).sum()),
    }


class ThresholdsFile:
    """The file that gives some species a threshold of their own, and the thresholds in force."""

    def __init__(self, path: Path, labels: Sequence[Label], translation: Translation) -> None:
        self._path = path
        self._labels = labels
        self._names = translation.names(labels)

    def _in_force(self, column: int) -> float:
        """Infinite for a species that is never reported."""
        raise NotImplementedError

    def _obey(self) -> None:
        """Put the file in force as it now stands, or say what is wrong with it."""
        raise NotImplementedError

    def _columns_in_file(self) -> set[int]:
        """Nothing while the file has an error."""
        try:
            names = read_thresholds(self._path) if self._path.exists() else {}
            return {column for column in map(self._names.find, names) if column is not None}
        except UsageError:
            return set()

    def precision(self, listed: ReviewList, wanted: str | None, goal: float) -> list[Row]:
        """For each species that was reviewed, or has a threshold of its own."""
        reviews = defaultdict(list)
        for row in verdicts.reviewed(listed.db, *listed.stations):
            reviews[row["scientific_name"]].append(row)
        in_file = self._columns_in_file()
        table = []
        for label in listed.names():
            name = label["scientific_name"]
            column = self._names.column(name)
            is_wanted = wanted is None or canonical(wanted) == name
            if is_wanted and (name in reviews or column in in_file):
                threshold = np.inf if column is None else self._in_force(column)
                own = {
                    "threshold": None if np.isinf(threshold) else round(threshold, 4),
                    "is_own_threshold": column in in_file,
                }
                table.append(label | _figures(reviews[name], goal) | own)
        return table

    def change(self, change: Threshold) -> float | None:
        """Write it to the file, and put it in force. Gives the one that the file had."""
        names = self._names
        column = names.find(change.species)
        if column is None:
            hint = names.hint(change.species)
            raise UsageError(f"the model does not know {change.species!r}{hint}")
        self._obey()  # a file with an error is left alone
        before = change_threshold(
            self._path,
            self._labels[column].scientific_name,
            change.threshold,
            lambda name: names.find(name) == column,
        )
        self._obey()
        return before


class StationThresholds(ThresholdsFile):
    """They decide what a station reports from now on."""

    def __init__(self, analyser: Analyser) -> None:
        self._filter = analyser.species_filter
        assert self._filter.path
        super().__init__(self._filter.path, analyser.manifest.labels, analyser.translation)

    def _in_force(self, column: int) -> float:
        return float(self._filter.thresholds[column])

    def _obey(self) -> None:
        self._filter.refresh()
        if self._filter.problem:
            raise UsageError(self._filter.problem)


class SurveyThresholds(ThresholdsFile):
    """They decide which of a survey's stored scores count."""

    def __init__(self, store: Store, db: Db, in_force: Thresholds) -> None:
        labels = species.labels(db, untranslated=True)
        super().__init__(store.folder / thresholds.REVIEWED, [*labels.values()], store.translation)
        self._by_column = [in_force.of(species_id) for species_id in labels]

    def _in_force(self, column: int) -> float:
        return self._by_column[column]

    def _obey(self) -> None:
        """The file is read whenever the survey is."""
