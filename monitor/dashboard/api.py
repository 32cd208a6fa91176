"""The JSON API. Every request reads through a connection of its own, on a worker thread."""

import io
import re
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import IO, TYPE_CHECKING, Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from monitor.audio.decode import read_audio
from monitor.common.config import validated
from monitor.common.errors import SongpostError, UsageError
from monitor.dashboard import reviews, views
from monitor.dashboard.views import Query, Row, View
from monitor.formats import spectrogram
from monitor.formats.cells import write_csv
from monitor.station.clips import clip_path
from monitor.station.health import health_of, level_dbfs
from monitor.store.database import Store, reader

if TYPE_CHECKING:
    from monitor.station.station import Station

LIVE_S = 12.0
NEVER_CACHED = {"Cache-Control": "no-store"}
AT_ONCE = 4  # requests at work; more would take the processor from the pipeline


def _csv(pages: Iterable[list[Row]]) -> Iterator[str]:
    columns = None
    for page in pages:
        text = io.StringIO()
        if page and not columns:
            columns = [
                key
                for key, value in page[0].items()
                if key != "cursor" and not isinstance(value, list | dict)
            ]
            write_csv(text, [columns])
        write_csv(text, ([row[key] for key in columns or ()] for row in page))
        yield text.getvalue()


def _download(content: Iterable[str | bytes], name: str, kind: str = "text/csv") -> Response:
    return StreamingResponse(
        content, media_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 1 << 20), b"")


class Api:
    def __init__(self, store: Store, station: "Station | None") -> None:
        self._store, self._station = store, station
        self._turns, self._writing = threading.Semaphore(AT_ONCE), threading.Lock()

    @property
    def station(self) -> "Station":
        if self._station is None:
            raise LookupError("this is only on a station's own dashboard")
        return self._station

    def _view(self, request: Request) -> View:
        query = validated(
            Query, {key: value for key, value in request.query_params.items() if value}, "the query"
        )
        db = reader(self._store.folder)
        try:
            return View(db, query, self._station.settings.station if self._station else None)
        except BaseException:
            db.close()
            raise

    @staticmethod
    def _answer(content: Row, wanted_list: str | None) -> Response:
        if not wanted_list:
            return JSONResponse(content, headers=NEVER_CACHED)
        rows = content.get(wanted_list)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise UsageError("csv must name one of this answer's lists")
        return _download(_csv([rows]), f"{wanted_list}.csv")

    def _page(self, make: Callable[[View], Row], request: Request, _: Any) -> Response:
        view = self._view(request)
        with closing(view.db):
            return self._answer(make(view), view.query.csv)

    def _detections(self, request: Request, _: Any) -> Response:
        if not request.query_params.get("csv"):
            return self._page(View.detections, request, None)
        view = self._view(request)

        def pages() -> Iterator[list[Row]]:
            with closing(view.db):
                yield from view.every_detection()

        return _download(_csv(pages()), "detections.csv")

    def _stations(self, request: Request, _: Any) -> Response:
        with closing(reader(self._store.folder)) as db:
            rows = views.stations(db)
        own = self._station.settings.station if self._station else None
        for row in rows:
            if row["name"] == own and not row["replay"]:
                row |= {"status": "online", "health": health_of(self.station).model_dump()}
            row["problems"] = "; ".join(row["health"]["problems"]) if row["health"] else ""
        live = (
            [each.source.name for each in self.station.channels if each.source.is_live]
            if own
            else []
        )
        return self._answer(
            {"stations": rows, "own": own, "live": live}, request.query_params.get("csv")
        )

    def _live(self, request: Request, _: Any) -> Response:
        sources = {each.source.name: each.source for each in self.station.channels}
        if not (block := sources[request.path_params["source"]].recent(LIVE_S)):
            return Response(status_code=204)
        figures = {
            "Level-Dbfs": str(level_dbfs(block.samples[-block.rate_hz // 4 :])),
            "Share": f"{len(block.samples) / block.rate_hz / LIVE_S:.3f}",
        }
        return Response(
            spectrogram.png(block.samples, block.rate_hz),
            media_type="image/png",
            headers=NEVER_CACHED | figures,
        )

    def _clip(self, request: Request, _: Any) -> Response:
        report_id, kind = request.path_params["id"], request.path_params["kind"]
        if (
            not re.fullmatch("[0-9a-f]{32}", report_id)
            or kind not in ("flac", "png")
            or not (path := clip_path(self._store.folder, report_id)).exists()
        ):
            raise LookupError("there is no such clip")
        kept = {"Cache-Control": "private, max-age=86400"}
        if kind == "flac":
            return FileResponse(path, media_type="audio/flac", headers=kept)
        return Response(
            spectrogram.png(*read_audio(path)[:2]), media_type="image/png", headers=kept
        )

    def _judge(self, _: Request, body: Any) -> Response:
        verdicts = validated(reviews.Verdicts, body, "the review")
        with self._store.transaction() as db:
            reviews.judge(db, verdicts, self.station.analyser)
        return JSONResponse({"stored": len(verdicts.items)})

    def _set_threshold(self, _: Request, body: Any) -> Response:
        with self._writing:
            reviews.set_threshold(
                validated(reviews.Threshold, body, "the threshold"), self.station.analyser
            )
            self.station.analyser.species_filter.refresh()
        return JSONResponse({"stored": 1})

    def _training_set(self, request: Request, _: Any) -> Response:
        view = self._view(request)
        with closing(view.db):
            return _download(
                _pieces(reviews.training_set(view, self._store.folder)),
                "reviewed.zip",
                "application/zip",
            )

    def _metrics(self, *_: Any) -> Response:
        from monitor.station.metrics import exposition

        return Response(exposition(self.station), media_type="text/plain; version=0.0.4")

    def _endpoint(
        self, handler: Callable[[Request, Any], Response]
    ) -> Callable[[Request], Awaitable[Response]]:
        def in_turn(request: Request, body: Any) -> Response:
            with self._turns:
                return handler(request, body)

        async def endpoint(request: Request) -> Response:
            try:
                body = await request.json() if request.method == "POST" else None
            except (ValueError, RecursionError):
                return JSONResponse({"error": "the body is not JSON"}, 400)
            try:
                return await run_in_threadpool(in_turn, request, body)
            except (SongpostError, LookupError, sqlite3.OperationalError, OSError) as error:
                status = (
                    400
                    if isinstance(error, UsageError)
                    else 404
                    if isinstance(error, LookupError)
                    else 503
                )
                return JSONResponse({"error": str(error)}, status)

        return endpoint

    def routes(self) -> list[Route]:
        pages: dict[str, Callable[[View], Row]] = {
            "day": View.day,
            "season": View.season,
            "species": View.species,
            "review": reviews.queue,
            "precision": lambda view: reviews.precision(view, self.station.analyser),
            "labels": lambda _: {
                "labels": [dict(label) for label in self.station.analyser.manifest.labels]
            },
        }
        reading: dict[str, Callable[[Request, Any], Response]] = {
            **{f"/api/{name}": partial(self._page, make) for name, make in pages.items()},
            "/api/stations": self._stations,
            "/api/detections": self._detections,
            "/api/live/{source}": self._live,
            "/api/clips/{id}.{kind}": self._clip,
            "/api/training-set": self._training_set,
            "/metrics": self._metrics,
        }
        writing = {"/api/review": self._judge, "/api/thresholds": self._set_threshold}
        return [
            Route(path, self._endpoint(handler), methods=[method])
            for method, handlers in (("GET", reading), ("POST", writing))
            for path, handler in handlers.items()
        ]
