"""Who may use the dashboard: this machine, or anyone with the password; never another site."""

import base64
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from monitor.common.network import how_to_allow_cleartext, is_loopback

MAX_BODY_BYTES = 1 << 20
NO_CLEARTEXT = (
    "other machines cannot open the dashboard, since its password would cross the network in "
    f"clear; set dashboard.cert_file and key_file, or {how_to_allow_cleartext('dashboard')}"
)
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def _given_password(headers: Headers) -> bytes:
    """From HTTP's basic authentication, whatever the user's name."""
    _, _, encoded = headers.get("authorization", "").partition(" ")
    try:
        login = base64.b64decode(encoded)
    except ValueError:
        return b""
    return login.partition(b":")[2]


def _body_refusal(headers: Headers) -> Response | None:
    if not headers.get("content-type", "").startswith("application/json"):
        return PlainTextResponse("Send application/json.", 415)
    length = headers.get("content-length")
    if length is None or int(length) > MAX_BODY_BYTES:
        return PlainTextResponse("Send at most 1 MB, with a Content-Length.", 413)
    return None


class Guard:
    """Wraps an app, and answers in its place any request that may not reach it."""

    def __init__(self, app: ASGIApp, password: str | None, *, is_local_only: bool) -> None:
        self._app = app
        self._is_local_only = is_local_only
        self._password = password.encode() if password else None

    def _site_refusal(self, scope: Scope, headers: Headers) -> Response | None:
        """For a request that another site's page has made the browser send."""
        host = headers.get("host", "")
        try:
            host_name = urlsplit(f"//{host}").hostname or ""
            origin = urlsplit(headers.get("origin", f"//{host}")).netloc
        except ValueError:
            return PlainTextResponse("The Host or Origin is malformed.", 400)
        # Another site can point a name of its own at this machine, but not `localhost`.
        if not self._password and not is_loopback(host_name):
            return PlainTextResponse(
                "Open the dashboard as localhost, or set dashboard.password.", 403
            )
        is_link = scope["path"] == "/" and scope["method"] == "GET" and "origin" not in headers
        fetch_site = headers.get("sec-fetch-site", "none")
        is_same_site = origin == host and fetch_site in ("same-origin", "none")
        if not is_link and not is_same_site:
            return PlainTextResponse("Other sites may not use this dashboard.", 403)
        return None

    def _refusal(self, scope: Scope) -> Response | None:
        peer, _ = scope.get("client") or ("", 0)
        if self._is_local_only and not is_loopback(peer):
            return PlainTextResponse(NO_CLEARTEXT, 403)  # with no challenge, no password is sent
        headers = Headers(scope=scope)
        if refusal := self._site_refusal(scope, headers):
            return refusal
        if self._password and not secrets.compare_digest(_given_password(headers), self._password):
            challenge = {"WWW-Authenticate": 'Basic realm="Songpost", charset="UTF-8"'}
            return PlainTextResponse("A password is needed.", 401, challenge)
        if scope["method"] not in ("GET", "HEAD"):
            return _body_refusal(headers)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        responder = self._refusal(scope) or self._app
        await responder(scope, receive, send_guarded)
