"""Fetching the parts of an HLS playlist over https, for which FFmpeg forgets whom to trust."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import urllib3

from monitor.audio.feeds import STALL_S
from monitor.common.errors import SongpostError
from monitor.common.network import tls_context

Opener = Callable[[str, int, dict[str, str]], Any]  # PyAV's `io_open`: address, flags and options


def opener(authorities: str) -> Opener:
    retries = urllib3.Retry(connect=0, read=0, other=0)
    pool = urllib3.PoolManager(
        ssl_context=tls_context(authorities), timeout=STALL_S, retries=retries
    )

    def open_part(url: str, *_: object) -> urllib3.BaseHTTPResponse:
        address = urllib3.util.parse_url(url)
        if address.scheme != "https":
            raise SongpostError("the playlist names a part that is not at an https:// address")
        login = urllib3.make_headers(basic_auth=unquote(address.auth)) if address.auth else None
        try:
            response = pool.request("GET", url, headers=login, preload_content=False)
        except urllib3.exceptions.HTTPError:  # its text holds the address
            raise SongpostError(
                "cannot read the playlist; check that its server runs, and the source's ca_file"
            ) from None
        if response.status >= 400:
            raise SongpostError(f"cannot read the playlist: the server answers {response.status}")
        return response

    return open_part
