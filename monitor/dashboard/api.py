"""The JSON API. Every request reads through a connection of its own, on a worker thread."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from monitor.audio.samples import level_dbfs
from monitor.common.config import Config, validated
from monitor.common.errors import SongpostError, UsageError
from monitor.dashboard import comparison, health, history, listing, responses
from monitor.dashboard.clips import clip_response
from monitor.dashboard.review_api import ReviewApi
from monitor.dashboard.search_api import SearchApi
from monitor.dashboard.views import Query, View
from monitor.formats import spectrogram
from monitor.store import analyses, facts, stations
from monitor.store.database import ReadError, Row, Store

if TYPE_CHECKING:
    from monitor.mqtt.subscriber import Subscriber
    from monitor.station.station import Station

LIVE_S = 12.0  # of audio in a live spectrogram
LEVEL_OVER_S = 0.25
AT_ONCE = 4  # requests at work; more would take the processor from the pipeline


class Retirement(Config):
    station: str
    retired: bool = True


class Api:
    def __init__(
        self, store: Store, station: "Station | None", subscriber: "Subscriber | None"
    ) -> None:
        """A fleet's dashboard has a `subscriber` and no `station`. A survey's has neither."""
        self._subscriber = subscriber
        self._store = store
        self._station = station
        self._own_name = station.settings.station if station else None
        self._turns = threading.Semaphore(AT_ONCE)
        self._reviews = ReviewApi(store, station)
        self._search = SearchApi(store, station)

    @property
    def station(self) -> "Station":
        if self._station is None:
            raise LookupError("this is only on a station's own dashboard")
        return self._station

    def _view(self, request: Request) -> View:
        """The caller closes its `db`."""
        given = {key: value for key, value in request.query_params.items() if value}
        query = validated(Query, given, "the query")
        db = self._store.reader()
        try:
            return View(self._store, db, query, self._own_name)
        except BaseException:
            db.close()
            raise

    def _page(self, make_content: Callable[[View], Row], request: Request) -> Response:
        view = self._view(request)
        with closing(view.db):
            return responses.json_or_csv(make_content(view), view.query.csv)

    def _detections(self, request: Request) -> Response:
        """One page as JSON, or every page as CSV."""
        if not request.query_params.get("csv"):
            return self._page(listing.page, request)
        view = self._view(request)

        def pages() -> Iterator[list[Row]]:
            with closing(view.db):
                yield from listing.every_page(view)

        return responses.csv_download(pages(), "detections")

    def _stations(self, request: Request) -> Response:
        with closing(self._store.reader()) as db:
            surveys = analyses.every(db)
            rows = health.overview(db, self._station, self._subscriber)
            if surveys:
                comparison.add_sites(db, rows, surveys)
        sources = self._station.sources if self._station else []
        content = {
            "stations": rows,
            "own": self._own_name,
            "live": [source.name for source in sources if source.is_live],
            "surveys": [analysis.model_dump() for analysis in surveys],
            "broker_problem": self._subscriber.problem if self._subscriber else None,
            "time_s": time.time(),
        }
        return responses.json_or_csv(content, request.query_params.get("csv"))

    def _retire(self, body: Any) -> Response:
        change = validated(Retirement, body, "the retirement")
        if change.station == self._own_name:
            raise UsageError("a station cannot be retired on its own dashboard")
        with self._store.transaction() as db:
            if stations.find(db, change.station) is None:
                raise LookupError("no such station has been heard from")
            facts.set_retired(db, change.station, change.retired)
        return JSONResponse({"stored": 1})

    def _live(self, request: Request) -> Response:
        """A spectrogram of a source's latest audio, with its level in a header."""
        sources = {source.name: source for source in self.station.sources}
        block = sources[request.path_params["source"]].recent(LIVE_S)
        if block is None:
            return Response(status_code=204)
        latest = block.samples[-round(LEVEL_OVER_S * block.rate_hz) :]
        headers = {
            **responses.NEVER_CACHED,
            "Level-Dbfs": str(level_dbfs(latest)),
            "Share": f"{block.duration_s / LIVE_S:.3f}",  # of the full width
        }
        image = spectrogram.png(block.samples, block.rate_hz)
        return Response(image, media_type="image/png", headers=headers)

    def _metrics(self, _: Request) -> Response:
        from monitor.station.metrics import exposition

        return Response(exposition(self.station), media_type="text/plain; version=0.0.4")

    async def _on_worker[T](self, handler: Callable[[T], Response], given: T) -> Response:
        def in_turn() -> Response:
            # Health never waits behind a slow page, which would make the station seem frozen.
            with nullcontext() if handler == self._stations else self._turns:
                return handler(given)

        try:
            return await run_in_threadpool(in_turn)
        except (SongpostError, LookupError, ReadError, OSError) as error:
            return responses.error_response(error)

    def _get(self, path: str, handler: Callable[[Request], Response]) -> Route:
        async def endpoint(request: Request) -> Response:
            return await self._on_worker(handler, request)

        return Route(path, endpoint, methods=["GET"])

    def _post(self, path: str, handler: Callable[[Any], Response]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                body = await request.json()
            except (ValueError, RecursionError):
                return responses.error_response(UsageError("the body is not JSON"))
            return await self._on_worker(handler, body)

        return Route(path, endpoint, methods=["POST"])

    def routes(self) -> list[Route]:
        return [
            *(self._get(path, handler) for path, handler in self._search.reads().items()),
            *(self._post(path, handler) for path, handler in self._search.changes().items()),
            self._get("/api/stations", self._stations),
            self._get("/api/day", partial(self._page, history.day)),
            self._get("/api/season", partial(self._page, history.season)),
            self._get("/api/species", partial(self._page, history.species)),
            self._get("/api/choices", partial(self._page, history.choices)),
            self._get("/api/sites", partial(self._page, comparison.sites)),
            self._get("/api/detections", self._detections),
            self._get("/api/live/{source}", self._live),
            self._get("/api/clips/{id}.{kind}", partial(clip_response, self._store.folder)),
            self._get("/metrics", self._metrics),
            self._post("/api/retire", self._retire),
            *(self._get(path, handler) for path, handler in self._reviews.reads().items()),
            *(self._post(path, handler) for path, handler in self._reviews.changes().items()),
        ]
