"""The part of the API that the Review page uses."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from monitor.common.config import Config, validated
from monitor.dashboard import responses, reviews
from monitor.dashboard.precision import StationThresholds, Threshold
from monitor.dashboard.training_set import training_set
from monitor.pipeline.analyser import Analyser
from monitor.store import review_lists, species, stations
from monitor.store.database import Db, Row, Store
from monitor.store.review_lists import Batch, Cursor, ReviewList, Shown
from monitor.store.stations import StationRow

if TYPE_CHECKING:
    from monitor.station.station import Station

UNKNOWN_SPECIES = -1  # an id that matches no row


class ReviewQuery(Config):
    """The parameters of these endpoints. Each heeds those that apply to it."""

    station: str | None = None
    replay: bool = False
    species: str | None = None
    min_confidence: float = Field(default=0, ge=0, le=1)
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


def _batch(listed: ReviewList, query: ReviewQuery) -> Batch:
    if query.clip:
        found = review_lists.of_reports(listed.db, listed.station, [query.clip])
        return Batch(found, len(found), 0)
    after = Cursor(*map(int, query.before.split("_"))) if query.before else None
    return listed.batch(query.verdict, query.limit, after)


class ReviewApi:
    def __init__(self, store: Store, station: "Station | None") -> None:
        self._store = store
        self._station = station
        self._thresholds_lock = threading.Lock()

    @property
    def _analyser(self) -> Analyser:
        if self._station is None:
            raise LookupError("this is only on a station's own dashboard")
        return self._station.analyser

    @cached_property
    def _thresholds(self) -> StationThresholds:
        return StationThresholds(self._analyser)

    def _own_station(self, db: Db) -> StationRow:
        return stations.find_or_add(db, self._analyser.settings.station)

    @contextmanager
    def _listed(self, query: ReviewQuery) -> Iterator[ReviewList]:
        own_name = self._station.settings.station if self._station else None
        with closing(self._store.reader()) as db:
            station = stations.chosen(db, query.station or own_name, replay=query.replay)
            named = (species.find(db, query.species) or UNKNOWN_SPECIES) if query.species else None
            yield ReviewList(db, station, named, query.min_confidence)

    def _queue(self, request: Request) -> Response:
        query = ReviewQuery.of(request)
        with self._listed(query) as listed:
            queue, total, later = _batch(listed, query)
            report_ids = {row["id"] for row in queue}
            content = {
                "queue": queue,
                "total": total,
                "later": later,
                "detections": review_lists.of_reports(listed.db, listed.station, report_ids),
                "named": listed.names(),
            }
        return responses.json_or_csv(content, query.csv)

    def _precision(self, request: Request) -> Response:
        query = ReviewQuery.of(request)
        with self._listed(query) as listed:
            content = {
                "precision": self._thresholds.precision(listed, query.species, query.precision),
                "training_set": listed.reviewed_clips(),
            }
        return responses.json_or_csv(content, query.csv)

    def _labels(self, request: Request) -> Response:
        analyser = self._analyser
        with closing(self._store.reader()) as db:
            labels = analyser.translation.of_labels(reviews.known_labels(db, analyser))
        return responses.json_or_csv(
            {"labels": list(map(dict, labels))}, ReviewQuery.of(request).csv
        )

    def _training_set(self, request: Request) -> Response:
        with self._listed(ReviewQuery.of(request)) as listed:
            archive = training_set(listed, self._store.folder)
        return responses.zip_download(archive, "reviewed")

    def _as_stored(
        self, station: StationRow, items: Iterable[reviews.ReviewedDetection]
    ) -> list[Row]:
        """All the detections in the reports of some items."""
        with closing(self._store.reader()) as db:
            return review_lists.of_reports(db, station, {item.id for item in items})

    def _review(self, body: Any) -> Response:
        review = validated(reviews.Review, body, "the review")
        with self._store.transaction() as db:
            station = self._own_station(db)
            undo = reviews.store_review(db, station, review, self._analyser)
        detections = self._as_stored(station, review.items)
        return JSONResponse({"stored": len(review.items), "detections": detections, "undo": undo})

    def _undo(self, body: Any) -> Response:
        undo = validated(reviews.Undo, body, "the undo")
        with self._store.transaction() as db:
            station = self._own_station(db)
            reviews.undo_review(db, station, undo)
        detections = self._as_stored(station, undo.items)
        return JSONResponse({"stored": len(undo.items), "detections": detections})

    def _set_threshold(self, body: Any) -> Response:
        change = validated(Threshold, body, "the threshold")
        with self._thresholds_lock:
            before = self._thresholds.change(change)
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
