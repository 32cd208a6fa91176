"""Verdicts as the API takes them, and the names that a detection can be relabelled as."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from pydantic import Field, model_validator

from monitor.common.config import Config
from monitor.common.errors import UsageError
from monitor.common.text import tidy
from monitor.models.labels import Label, Names
from monitor.models.translation import Translation
from monitor.models.written_names import is_scientific, spelling_key
from monitor.store import species
from monitor.store.database import Db, Row
from monitor.store.stations import StationRow
from monitor.store.verdicts import ReportUnderReview, Verdict, judgement_of

MOST_ITEMS = 1000
_BINOMIAL = re.compile(r"[A-Z][a-z]+(?: [a-z][a-z-]+){1,2}")


class ReviewedDetection(Config):
    id: str  # of its report
    model_name: str  # the scientific name that the model gave


class _Judged(Config):
    verdict: Verdict | None  # None takes a verdict back
    relabel: str | None = Field(default=None, max_length=200)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.verdict == "relabelled") != bool(self.relabel):
            raise ValueError("`relabel` goes with the verdict `relabelled`")
        return self


class Review(_Judged):
    """The body of `POST /api/review`."""

    items: tuple[ReviewedDetection, ...] = Field(min_length=1, max_length=MOST_ITEMS)


class EarlierVerdict(ReviewedDetection, _Judged):
    pass


class Undo(Config):
    """The body of `POST /api/review/undo`: the `undo` of a review's answer."""

    items: tuple[EarlierVerdict, ...] = Field(min_length=1)


@dataclass(frozen=True)
class Vocabulary:
    """The names that a reviewer can give: the model's, where it is loaded, and the store's."""

    model_labels: Sequence[Label]
    translation: Translation

    def labels(self, db: Db) -> list[Label]:
        """Each species once, untranslated."""
        labels = [*self.model_labels, *species.labels(db, untranslated=True).values()]
        return list({label.scientific_name: label for label in labels}.values())


def _new_label(scientific: str, common: str, known: list[Label], names: Names) -> Label:
    """Of a species that is not known, unless it looks like a mistake."""
    if meant := names.meant_by(scientific):
        raise UsageError(f"{scientific!r} is not known; did you mean {meant!r}?")
    if (column := names.column(common)) is not None:
        raise UsageError(f"{common!r} is known already, as {known[column].scientific_name}")
    is_common_name = spelling_key(scientific) == spelling_key(common)
    if not _BINOMIAL.fullmatch(scientific) or (is_common_name and not is_scientific(scientific)):
        raise UsageError(f"{scientific!r} is not a scientific name, such as Strix aluco")
    return Label(scientific_name=scientific, common_name=common)


def _find_label(db: Db, name: str, vocabulary: Vocabulary) -> Label:
    """A known species. Only the full form `Genus species_Common name` makes a new one."""
    known = vocabulary.labels(db)
    names = vocabulary.translation.names(known)
    scientific, _, common = map(tidy, name.partition("_"))
    is_full_form = " " in scientific and bool(common)
    if (column := names.column(scientific if is_full_form else name)) is not None:
        return known[column]
    if is_full_form:
        return _new_label(scientific, common, known, names)
    raise UsageError(
        f"{name!r} is not known{names.hint(name) or '.'} "
        "A new species must be added with both its scientific and its common name."
    )


def _by_report[T: ReviewedDetection](
    db: Db, stations: Sequence[StationRow], items: Iterable[T]
) -> Iterable[tuple[str, ReportUnderReview, list[T]]]:
    in_order = sorted(items, key=lambda item: item.id)
    for report_id, own in groupby(in_order, lambda item: item.id):
        yield report_id, ReportUnderReview.find(db, stations, report_id), list(own)


def store_review(
    db: Db, stations: Sequence[StationRow], review: Review, vocabulary: Vocabulary
) -> list[Row]:
    """Gives the earlier verdict of each detection that it changed, as `Undo` takes them."""
    relabel = _find_label(db, review.relabel, vocabulary) if review.relabel else None
    judgement = judgement_of(db, review.verdict, relabel)
    names = {key: label.scientific_name for key, label in species.labels(db).items()}
    earlier = []
    for report_id, report, items in _by_report(db, stations, review.items):
        before = report.judgements()
        for item in items:
            report.judge(report.named(item.model_name), judgement)
        after = report.judgements()
        earlier += [
            {
                "id": report_id,
                "model_name": names[named],
                "verdict": was.verdict,
                "relabel": was.relabel and names[was.relabel],
            }
            for named, was in before.items()
            if was != after[named]
        ]
    return earlier


def undo_review(db: Db, stations: Sequence[StationRow], undo: Undo) -> None:
    def earlier_label(name: str | None) -> Label | None:
        if name and species.find(db, name) is None:
            raise UsageError(f"no detection was ever relabelled as {name!r}")
        return Label(scientific_name=name, common_name=name) if name else None

    for _, report, items in _by_report(db, stations, undo.items):
        judgements = {
            report.named(item.model_name): judgement_of(
                db, item.verdict, earlier_label(item.relabel)
            )
            for item in items
        }
        report.store(judgements)
