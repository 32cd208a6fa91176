"""Downloads that resume, and that appear under their name only when whole."""

import errno
import json
import time
import urllib.request
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from monitor.common.errors import SongpostError

TIMEOUT_S, TRIES, FIRST_WAIT_S, LONGEST_WAIT_S = 30, 5, 1.0, 120.0
BUSY = (429, 500, 502, 503, 504)
PIECE_BYTES = 1 << 18


class Refused(SongpostError):
    """The server's final answer was no."""

    def __init__(self, url: str, status: int) -> None:
        super().__init__(f"{url.partition('?')[0]} answered {status}")
        self.status = status


class Client:
    """Keeps to a pace, and backs off when told to. No error repeats a query, which may hold a key."""

    def __init__(self, pause_s: float = 0.0) -> None:
        self._pause_s, self._next_s = pause_s, 0.0

    def _exchange(
        self, url: str, headers: Callable[[], dict[str, str]], read: Callable[[HTTPResponse], Any]
    ) -> Any:
        if urlsplit(url).scheme not in ("http", "https"):
            raise Refused(url, HTTPStatus.BAD_REQUEST)
        for attempt in range(TRIES):
            time.sleep(max(0, self._next_s - time.monotonic()))
            self._next_s, wait_s = time.monotonic() + self._pause_s, FIRST_WAIT_S * 2**attempt
            try:
                request = urllib.request.Request(
                    url, headers={"User-Agent": "Songpost", **headers()}
                )
                with urllib.request.urlopen(request, timeout=TIMEOUT_S) as response:
                    return read(response)
            except HTTPError as error:
                if error.code not in BUSY:
                    raise Refused(url, error.code) from None
                asked = error.headers.get("Retry-After", "")
                problem, wait_s = (
                    f"it answers {error.code}",
                    min(int(asked), LONGEST_WAIT_S) if asked.isdigit() else wait_s,
                )
            except (OSError, HTTPException) as error:
                if (
                    getattr(error, "filename", None)
                    or getattr(error, "errno", None) == errno.ENOSPC
                ):  # our own disk
                    raise
                problem = str(getattr(error, "reason", None) or type(error).__name__)
            self._next_s = max(self._next_s, time.monotonic() + wait_s)
        raise SongpostError(
            f"cannot get {url.partition('?')[0]} ({problem}); the same command resumes"
        )

    def json(self, url: str) -> Any:
        try:
            return self._exchange(url, dict, json.load)
        except ValueError:
            raise SongpostError(f"{url.partition('?')[0]} did not answer with JSON") from None

    def save(
        self, url: str, path: Path, on_progress: Callable[[int], None] = lambda _: None
    ) -> None:
        partial = path.with_name(f"{path.name}.partial")
        path.parent.mkdir(parents=True, exist_ok=True)

        def headers() -> dict[str, str]:
            return {"Range": f"bytes={partial.stat().st_size}-"} if partial.exists() else {}

        def read(response: HTTPResponse) -> None:
            with partial.open(
                "ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb"
            ) as file:
                while piece := response.read(PIECE_BYTES):
                    file.write(piece)
                    on_progress(file.tell())
            if response.length:
                raise ConnectionError

        try:
            self._exchange(url, headers, read)
        except Refused as error:
            if error.status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
            partial.unlink()
            self._exchange(url, headers, read)
        partial.replace(path)
