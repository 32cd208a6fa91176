"""HTTP downloads that resume, and that appear under their name only when whole.

A URL's query may hold an API key, so no error and no log line repeats one.
"""

import json
import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, MaxRetryError, ProtocolError, ReadTimeoutError, SSLError

from monitor.common.errors import SongpostError
from monitor.common.files import PARTIAL_SUFFIX, move_into_place

TIMEOUT_S = 30
PIECE_BYTES = 1 << 18
BUSY = (429, 500, 502, 503, 504)
RETRY = urllib3.Retry(
    total=None,
    connect=4,
    read=4,
    status=4,
    other=4,
    redirect=10,
    status_forcelist=BUSY,
    backoff_factor=1,
    retry_after_max=120,
    raise_on_status=False,
)

OnProgress = Callable[[int], object]  # is given the bytes that the file has so far

logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # its warnings quote the query


def _without_query(url: str) -> str:
    return url.partition("?")[0]


class Refused(SongpostError):
    """The server's final answer was no."""

    def __init__(self, url: str, status: int) -> None:
        super().__init__(f"{_without_query(url)} answered {status}")
        self.status = status


class Unreachable(SongpostError):
    """Every retry failed."""

    def __init__(self, url: str, cause: str) -> None:
        super().__init__(f"cannot get {_without_query(url)} ({cause}); the same command resumes")


class ChecksumMismatch(SongpostError):
    """A download is not the file that was promised."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path.name} does not match the checksum that its publisher states, and was removed; "
            "pull it again"
        )


def _cause(error: HTTPError) -> str:
    """The system's words for a failure, or else its kind: urllib3's own text holds the URL."""
    reason = error.reason if isinstance(error, MaxRetryError) and error.reason else error
    return getattr(reason.__cause__, "strerror", None) or type(reason).__name__


def _proxy_for(url: str) -> str | None:
    """From `https_proxy`, `no_proxy` and the like, which urllib3 does not read."""
    parts = urlsplit(url)
    return None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)


def _new_pool(proxy: str | None) -> urllib3.PoolManager:
    if proxy is None:
        return urllib3.PoolManager()
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    login = urllib3.util.parse_url(proxy).auth
    headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
    return urllib3.ProxyManager(proxy, proxy_headers=headers)


class Client:
    """Leaves `pause_s` between requests, and backs off when a server is busy."""

    def __init__(self, pause_s: float = 0.0, retry: urllib3.Retry = RETRY) -> None:
        self._pause_s = pause_s
        self._retry = retry
        self._next_request_s = 0.0
        self._pools: dict[str | None, urllib3.PoolManager] = {}  # by proxy

    def _get(self, url: str, *, stream: bool, first_byte: int = 0) -> urllib3.BaseHTTPResponse:
        if urlsplit(url).scheme not in ("http", "https"):
            raise Refused(url, HTTPStatus.BAD_REQUEST)
        time.sleep(max(0, self._next_request_s - time.monotonic()))
        self._next_request_s = time.monotonic() + self._pause_s
        headers = {"User-Agent": "Songpost"}
        if first_byte:
            headers["Range"] = f"bytes={first_byte}-"
        proxy = _proxy_for(url)
        try:
            if proxy not in self._pools:
                self._pools[proxy] = _new_pool(proxy)
            response = self._pools[proxy].request(
                "GET",
                url,
                headers=headers,
                retries=self._retry,
                timeout=TIMEOUT_S,
                preload_content=not stream,
            )
        except HTTPError as error:
            raise Unreachable(url, _cause(error)) from None
        if response.status < HTTPStatus.MULTIPLE_CHOICES:
            return response
        response.close()
        if response.status in BUSY:
            raise Unreachable(url, f"it answers {response.status}")
        raise Refused(url, response.status)

    def json(self, url: str) -> Any:
        try:
            return json.loads(self._get(url, stream=False).data)
        except ValueError:
            raise SongpostError(f"{_without_query(url)} did not answer with JSON") from None

    def _fetch_rest(self, url: str, partial: Path, on_progress: OnProgress | None) -> None:
        """Add to `partial` what it lacks, or begin it again if the server cannot resume."""
        saved_bytes = partial.stat().st_size if partial.exists() else 0
        try:
            response = self._get(url, stream=True, first_byte=saved_bytes)
        except Refused as error:
            if error.status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
            response = self._get(url, stream=True)
        mode = "ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb"
        with response, partial.open(mode) as file:
            while piece := response.read1(PIECE_BYTES, decode_content=False):
                file.write(piece)
                if on_progress:
                    on_progress(file.tell())

    def _complete_partial(self, url: str, path: Path, on_progress: OnProgress | None) -> Path:
        """The whole download, under a name beside `path` by which a later run finds it too."""
        partial = path.with_name(path.name + PARTIAL_SUFFIX)
        path.parent.mkdir(parents=True, exist_ok=True)
        retry = self._retry
        while True:
            try:
                self._fetch_rest(url, partial, on_progress)
                return partial
            except (ProtocolError, ReadTimeoutError, SSLError) as error:  # it broke off part-way
                try:
                    retry = retry.increment("GET", error=error)
                except MaxRetryError:
                    raise Unreachable(url, "the download keeps breaking off") from None
                retry.sleep()

    def save(self, url: str, path: Path, on_progress: OnProgress | None = None) -> None:
        move_into_place(self._complete_partial(url, path, on_progress), path)

    def save_checked(
        self, url: str, path: Path, checksum: str, on_progress: OnProgress | None = None
    ) -> None:
        """Make `path` the file whose checksum is `algorithm:hex`, downloading only if it is not."""
        import pooch  # type: ignore[import-untyped]

        def download(url: str, target: Any, _: object, **__: object) -> None:
            move_into_place(self._complete_partial(url, path, on_progress), Path(target))

        pooch.get_logger().setLevel(logging.WARNING)
        try:
            pooch.retrieve(url, checksum, path.name, path.parent, downloader=download)
        except ValueError:
            raise ChecksumMismatch(path) from None
