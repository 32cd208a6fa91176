"""The part of the API behind Find similar. What it needs is imported on first use."""

import re
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response

from monitor.audio.decode import read_audio
from monitor.common.config import Config, validated
from monitor.common.errors import UsageError
from monitor.dashboard import responses
from monitor.dashboard.clips import CACHED, clip_file
from monitor.formats import spectrogram
from monitor.settings import ClipSettings
from monitor.store import embeddings, examples
from monitor.store.database import Db, Row, Store

if TYPE_CHECKING:
    from monitor.search.moments import Hit
    from monitor.search.workbench import Workbench
    from monitor.station.station import Station

WINDOW = "window-"  # begins the id of a hit's clip
SHOWN = 12
MOST_SHOWN = 240
SPARE_HITS = 200  # a station has no audio of many moments, and those cannot be judged
MOST_MARKS = 1000


class SimilarQuery(Config):
    clip: str = Field(pattern=rf"^([0-9a-f]{{32}}|{WINDOW}\d{{1,18}})$")
    limit: int = Field(default=SHOWN, ge=1, le=MOST_SHOWN)


class Marked(Config):
    id: str = Field(pattern=rf"^{WINDOW}\d{{1,18}}$")
    right: bool


class Sound(Config):
    sound: str


class Teaching(Sound):
    """The body of `POST /api/teach`."""

    marks: tuple[Marked, ...] = Field(default=(), max_length=MOST_MARKS)


class SearchApi:
    def __init__(self, store: Store, station: "Station | None") -> None:
        self._store = store
        self._usual_model = station.settings.model if station else "starter"

    @cached_property
    def _workbench(self) -> "Workbench":
        from monitor.search.workbench import Workbench

        return Workbench(self._store, self._usual_model)

    def _clip_file(self, clip_id: str) -> Path:
        from monitor.dashboard.cut_clips import cut_clips
        from monitor.search.hits import clip_of

        folder = self._store.folder
        if not clip_id.startswith(WINDOW):
            return clip_file(folder, clip_id)

        def cut(db: Db, _: str, settings: ClipSettings) -> bytes | None:
            found = embeddings.windows(db, [int(clip_id.removeprefix(WINDOW))])
            return clip_of(db, folder, found[0], settings) if found else None

        if path := cut_clips(folder).file(clip_id, cut):
            return path
        raise LookupError("This moment has been analysed again since; search once more.")

    def _clip(self, request: Request) -> Response:
        number, kind = request.path_params["number"], request.path_params["kind"]
        if not re.fullmatch(r"[0-9]{1,18}", number) or kind not in ("flac", "svg"):
            raise LookupError("there is no such clip")
        path = self._clip_file(WINDOW + number)
        if kind == "flac":
            return FileResponse(path, media_type="audio/flac", headers=CACHED)
        audio = read_audio(path)
        picture = spectrogram.svg(audio.samples, audio.rate_hz, (0, audio.duration_s))
        return Response(picture, media_type="image/svg+xml", headers=CACHED)

    def _rows(self, db: Db, hits: list["Hit"], limit: int, score: str | None = None) -> list[Row]:
        """The first hits that can be listened to."""
        from monitor.search.hits import described

        def row(hit: "Hit") -> Row:
            own = described(db, self._store.folder, hit.window)
            own["file"] = own["file"] and Path(own["file"]).name
            return (
                own
                | {"id": f"{WINDOW}{hit.window.id}"}
                | ({score: round(hit.score, 4)} if score else {})
            )

        return list(islice((each for each in map(row, hits) if each["file"]), limit))

    def _similar(self, request: Request) -> Response:
        given = {
            key: value
            for key, value in request.query_params.items()
            if key in SimilarQuery.model_fields
        }
        query = validated(SimilarQuery, given, "the query")
        clip = read_audio(self._clip_file(query.clip))
        hits = self._workbench.similar(clip, query.limit + SPARE_HITS)
        with closing(self._store.reader()) as db:
            content = {
                "hits": self._rows(db, hits, query.limit, "similarity"),
                "sounds": examples.marked_sounds(db),
            }
        return responses.json_or_csv(content, request.query_params.get("csv"))

    def _teach(self, body: Any) -> Response:
        from monitor.search.teaching import advice

        teaching = validated(Teaching, body, "the marks")
        marked = {int(mark.id.removeprefix(WINDOW)): mark.right for mark in teaching.marks}
        taught = self._workbench.teach(teaching.sound, marked, SHOWN + SPARE_HITS)
        with closing(self._store.reader()) as db:
            content = {
                "sound": taught.sound,
                "bundle": str(taught.bundle.folder.resolve()),
                "figures": [each._asdict() | {"advice": advice(each)} for each in taught.figures],
                "hits": self._rows(db, taught.unsure, SHOWN),
                "sounds": examples.marked_sounds(db),
            }
        return JSONResponse(content)

    def _forget(self, body: Any) -> Response:
        sound = validated(Sound, body, "the sound").sound
        with self._store.transaction() as db:
            if not examples.forget_marks(db, sound):
                raise UsageError("No sound of that name has been marked.")
            return JSONResponse({"sounds": examples.marked_sounds(db)})

    def reads(self) -> dict[str, Callable[[Request], Response]]:
        """The handlers of GET, by path."""
        return {
            "/api/similar": self._similar,
            f"/api/clips/{WINDOW}{{number}}.{{kind}}": self._clip,
        }

    def changes(self) -> dict[str, Callable[[Any], Response]]:
        """The handlers of POST, by path. Each takes the body."""
        return {"/api/teach": self._teach, "/api/teach/forget": self._forget}
