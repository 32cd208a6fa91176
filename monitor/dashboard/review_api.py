"""The part of the API that the Review page uses."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from monitor.common.config import Config, validated
from monitor.dashboard import responses, reviews
from monitor.dashboard.precision import (
    StationThresholds,
    SurveyThresholds,
    Threshold,
    ThresholdsFile,
)
from monitor.dashboard.training_set import training_set
from monitor.dashboard.views import Query, View
from monitor.store import analyses, stations
from monitor.store.database import Db, Row, Store
from monitor.store.review_lists import Batch, Cursor, ReviewList, Shown
from monitor.store.stations import StationRow

if TYPE_CHECKING:
    from monitor.station.station import Station

NOT_HERE = "this is only on a station's own dashboard, or a survey's"


class ReviewQuery(Config):
    """The parameters of these endpoints. Each heeds those that apply to it."""

    station: str | None = None
    replay: bool = False
    model: str | None = None  # of a survey
    species: str | None = None
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    precision: float = Field(default=0.9, gt=0, le=1)
    verdict: Shown = "unreviewed"
    clip: str | None = None  # a report's id, whose detections are then the whole list
    before: str | None = Field(default=None, pattern=r"^\d{1,18}_-?\d{1,18}$")
    limit: int = Field(default=100, ge=1, le=1000)
    csv: str | None = None

    @classmethod
    def of(cls, request: Request) -> "ReviewQuery":
        given = request.query_params.items()
        own = {key: value for key, value in given if value and key in cls.model_fields}
        return validated(cls, own, "the query")


def _listed(view: View, query: ReviewQuery) -> ReviewList:
    is_survey = view.analysis is not None
    return ReviewList(view.db, view.stations, view.species_id, query.min_confidence or 0, is_survey)


def _batch(view: View, query: ReviewQuery) -> Batch:
    listed = _listed(view, query)
    if query.clip:
        found = listed.of_reports([query.clip])
        return Batch(found, len(found), 0)
    if view.analysis and query.verdict == "unreviewed" and query.min_confidence is None:
        # Most of a survey's stored scores lie far below its threshold.
        listed = replace(listed, min_confidence=view.analysis.min_confidence)
    after = Cursor(*map(int, query.before.split("_"))) if query.before else None
    return listed.batch(query.verdict, query.limit, after)


class ReviewApi:
    def __init__(self, store: Store, station: "Station | None") -> None:
        """Without a `station`, only a survey's store can be reviewed."""
        self._store = store
        self._station = station
        self._own_name = station.settings.station if station else None
        model_labels = station.analyser.manifest.labels if station else ()
        self._vocabulary = reviews.Vocabulary(model_labels, store.translation)
        self._thresholds_lock = threading.Lock()

    @cached_property
    def _station_thresholds(self) -> StationThresholds | None:
        return StationThresholds(self._station.analyser) if self._station else None

    def _thresholds(self, view: View) -> ThresholdsFile:
        if view.analysis:
            return SurveyThresholds(self._store, view.db, view.selected.thresholds)
        if self._station_thresholds is None:
            raise LookupError(NOT_HERE)
        return self._station_thresholds

    def _reviewable(self, db: Db) -> list[StationRow]:
        names = {name for analysis in analyses.every(db) for name in analysis.stations}
        if not names and not self._station:
            raise LookupError(NOT_HERE)
        return [each for each in stations.every(db) if each.name in {*names, self._own_name}]

    @contextmanager
    def _view(self, query: ReviewQuery) -> Iterator[View]:
        shared = query.model_dump(include={"station", "replay", "model", "species"})
        with closing(self._store.reader()) as db:
            yield View(self._store, db, Query(**shared), self._own_name)

    def _queue(self, request: Request) -> Response:
        query = ReviewQuery.of(request)
        with self._view(query) as view:
            listed = _listed(view, query)
            queue, total, later = _batch(view, query)
            content = {
                "queue": queue,
                "total": total,
                "later": later,
                "detections": listed.of_reports({row["id"] for row in queue}),
                "named": listed.names(),
                "survey_threshold": view.analysis and view.analysis.min_confidence,
            }
        return responses.json_or_csv(content, query.csv)

    def _precision(self, request: Request) -> Response:
        query = ReviewQuery.of(request)
        with self._view(query) as view:
            listed = _listed(view, query)
            in_force = self._thresholds(view)
            content = {
                "precision": in_force.precision(listed, query.species, query.precision),
                "training_set": listed.reviewed_clips(),
            }
        return responses.json_or_csv(content, query.csv)

    def _labels(self, request: Request) -> Response:
        with closing(self._store.reader()) as db:
            labels = self._store.translation.of_labels(self._vocabulary.labels(db))
        content = {"labels": [dict(label) for label in labels]}
        return responses.json_or_csv(content, ReviewQuery.of(request).csv)

    def _training_set(self, request: Request) -> Response:
        query = ReviewQuery.of(request)
        with self._view(query) as view:
            archive = training_set(_listed(view, query), self._store.folder)
        return responses.zip_download(archive, "reviewed")

    def _answer(self, items: Sequence[reviews.ReviewedDetection]) -> Row:
        """With all the detections in the items' reports, as they are now stored."""
        with closing(self._store.reader()) as db:
            listed = ReviewList(db, self._reviewable(db), is_survey=self._station is None)
            detections = listed.of_reports({item.id for item in items})
        return {"stored": len(items), "detections": detections}

    def _review(self, body: Any) -> Response:
        review = validated(reviews.Review, body, "the review")
        with self._store.transaction() as db:
            undo = reviews.store_review(db, self._reviewable(db), review, self._vocabulary)
        return JSONResponse(self._answer(review.items) | {"undo": undo})

    def _undo(self, body: Any) -> Response:
        undo = validated(reviews.Undo, body, "the undo")
        with self._store.transaction() as db:
            reviews.undo_review(db, self._reviewable(db), undo)
        return JSONResponse(self._answer(undo.items))

    def _set_threshold(self, body: Any) -> Response:
        change = validated(Threshold, body, "the threshold")
        with self._view(ReviewQuery()) as view:
            in_force = self._thresholds(view)
        with self._thresholds_lock:
            before = in_force.change(change)
        return JSONResponse({"stored": 1, "before": before})

    def reads(self) -> dict[str, Callable[[Request], Response]]:
        """The handlers of GET, by path."""
        return {
            "/api/review": self._queue,
            "/api/precision": self._precision,
            "/api/labels": self._labels,
            "/api/training-set": self._training_set,
        }

    def changes(self) -> dict[str, Callable[[Any], Response]]:
        """The handlers of POST, by path. Each takes the body."""
        return {
            "/api/review": self._review,
            "/api/review/undo": self._undo,
            "/api/thresholds": self._set_threshold,
        }
