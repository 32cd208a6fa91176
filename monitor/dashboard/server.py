"""Serving the dashboard from a thread, so that no client can hold up the pipeline."""

import logging
import socket
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from monitor.common.errors import SongpostError, UsageError
from monitor.dashboard.api import Api
from monitor.dashboard.guard import Guard, is_loopback
from monitor.settings import DashboardSettings
from monitor.store.database import Store

if TYPE_CHECKING:
    from monitor.station.station import Station

log = logging.getLogger(__name__)

PASSWORD_VARIABLE = "SONGPOST_DASHBOARD_PASSWORD"
STATIC = Path(__file__).parent / "static"
MOST_CONNECTIONS = 200


def check_access(settings: DashboardSettings) -> None:
    """Refuse a dashboard that other machines could open without a password."""
    is_exposed = settings.enabled and not is_loopback(settings.host)
    if is_exposed and not settings.secret(PASSWORD_VARIABLE):
        raise UsageError(
            f"a dashboard on {settings.host} needs a password; set {PASSWORD_VARIABLE} or dashboard.password_file"
        )


def _chart_library(_: Request) -> FileResponse:
    """Plotly's script, from its Python package, which is never imported."""
    package = find_spec("plotly")
    assert package and package.origin
    path = Path(package.origin).parent / "package_data" / "plotly.min.js"
    return FileResponse(path, headers={"Cache-Control": "max-age=86400"})


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise SongpostError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    settings: DashboardSettings, store: Store, station: "Station | None" = None
) -> threading.Thread:
    """Serve until the process ends. A fleet's dashboard has no `station`."""
    check_access(settings)
    routes = [
        *Api(store, station).routes(),
        Route("/plotly.js", _chart_library),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    app = Guard(Starlette(routes=routes), settings.secret(PASSWORD_VARIABLE))
    listener = _listen(settings.host, settings.port)
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        limit_concurrency=MOST_CONNECTIONS,
    )
    thread = threading.Thread(
        target=uvicorn.Server(config).run, args=([listener],), name="dashboard", daemon=True
    )
    thread.start()
    host = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
    log.info("the dashboard is at http://%s:%d/", host, listener.getsockname()[1])
    return thread
