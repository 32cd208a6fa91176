"""Who may use the dashboard: this machine, or anyone with the password; never another site."""

import base64
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1 << 20
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, password: str | None) -> None:
        self._app, self._password = app, password

    def _knows_password(self, headers: Headers) -> bool:
        try:
            given = base64.b64decode(headers.get("authorization", "").partition(" ")[2]).partition(
                b":"
            )[2]
        except ValueError:
            return False
        return secrets.compare_digest(given, (self._password or "").encode())

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        try:
            name, origin = (
                urlsplit(f"//{host}").hostname or "",
                urlsplit(headers.get("origin", f"//{host}")).netloc,
            )
        except ValueError:
            return PlainTextResponse("The Host or Origin is malformed.", 400)
        # Another site can point a name of its own at this machine, but it cannot be called localhost.
        if not self._password and not is_loopback(name):
            return PlainTextResponse(
                "Open the dashboard as localhost, or set dashboard.password.", 403
            )
        is_link = scope["path"] == "/" and scope["method"] == "GET" and "origin" not in headers
        if not is_link and (
            origin != host or headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        ):
            return PlainTextResponse("Other sites may not use this dashboard.", 403)
        if self._password and not self._knows_password(headers):
            return PlainTextResponse(
                "A password is needed.",
                401,
                {"WWW-Authenticate": 'Basic realm="Songpost", charset="UTF-8"'},
            )
        if scope["method"] not in ("GET", "HEAD"):
            if not headers.get("content-type", "").startswith("application/json"):
                return PlainTextResponse("Send application/json.", 415)
            if int(headers.get("content-length", MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
                return PlainTextResponse("Send at most 1 MB, with a Content-Length.", 413)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_guarded)
