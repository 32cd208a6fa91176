"""The part of the API that the Review page uses."""

import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from monitor.common.config import validated
from monitor.dashboard import responses, reviews
from monitor.dashboard.training_set import training_set
from monitor.dashboard.views import View
from monitor.pipeline.analyser import Analyser
from monitor.store.database import Row, Store

if TYPE_CHECKING:
    from monitor.station.station import Station


class ReviewApi:
    def __init__(
        self, store: Store, station: "Station | None", open_view: Callable[[Request], View]
    ) -> None:
        self._store = store
        self._station = station
        self._open_view = open_view
        self._thresholds_lock = threading.Lock()

    @property
    def _analyser(self) -> Analyser:
        if self._station is None:
            raise LookupError("this is only on a station's own dashboard")
        return self._station.analyser

    def _page(self, make_content: Callable[[View], Row], request: Request) -> Response:
        view = self._open_view(request)
        with closing(view.db):
            return responses.json_or_csv(make_content(view), view.query.csv)

    def _precision(self, view: View) -> Row:
        return reviews.precision(view, self._analyser)

    def _labels(self, _: View) -> Row:
        return {"labels": [dict(label) for label in self._analyser.manifest.labels]}

    def _training_set(self, request: Request) -> Response:
        view = self._open_view(request)
        with closing(view.db):
            archive = training_set(view.selected, self._store.folder)
        return responses.zip_download(archive, "reviewed")

    def _review(self, body: Any) -> Response:
        review = validated(reviews.Review, body, "the review")
        with self._store.transaction() as db:
            reviews.store_review(db, review, self._analyser)
        return JSONResponse({"stored": len(review.items)})

    def _set_threshold(self, body: Any) -> Response:
        change = validated(reviews.Threshold, body, "the threshold")
        with self._thresholds_lock:
            reviews.set_threshold(change, self._analyser)
        return JSONResponse({"stored": 1})

    def reads(self) -> dict[str, Callable[[Request], Response]]:
        """The handlers of GET, by path."""
        return {
            "/api/review": partial(self._page, View.review_queue),
            "/api/precision": partial(self._page, self._precision),
            "/api/labels": partial(self._page, self._labels),
            "/api/training-set": self._training_set,
        }

    def changes(self) -> dict[str, Callable[[Any], Response]]:
        """The handlers of POST, by path. Each takes the body."""
        return {"/api/review": self._review, "/api/thresholds": self._set_threshold}
