"""Serving the dashboard from a thread, so that no client can hold up the pipeline."""

import logging
import socket
import ssl
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from monitor.common.backoff import Backoff
from monitor.common.errors import SongpostError, UsageError
from monitor.common.network import environment_allows_cleartext, is_loopback
from monitor.dashboard.api import Api
from monitor.dashboard.guard import NO_CLEARTEXT, Guard
from monitor.settings import DashboardSettings
from monitor.store.database import Store

if TYPE_CHECKING:
    from monitor.mqtt.subscriber import Subscriber
    from monitor.station.station import Station

log = logging.getLogger(__name__)

PASSWORD_VARIABLE = "SONGPOST_DASHBOARD_PASSWORD"
STATIC = Path(__file__).parent / "static"
MOST_CONNECTIONS = 200
RESTART = Backoff(first_s=0.5, longest_s=60.0)


def _check_certificate(settings: DashboardSettings) -> None:
    if settings.key_file and not settings.cert_file:
        raise UsageError("dashboard has a key_file but no cert_file; give both")
    if settings.cert_file:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
        except OSError as error:
            raise UsageError(f"cannot load dashboard's cert_file or key_file: {error}") from None


def turns_others_away(settings: DashboardSettings) -> bool:
    """Whether it listens to the network, but has no way to ask for the password there."""
    is_allowed = settings.allow_cleartext or environment_allows_cleartext("dashboard")
    return not (is_loopback(settings.host) or settings.cert_file or is_allowed)


def check_access(settings: DashboardSettings) -> None:
    """Refuse a dashboard that would lack a password or a certificate that it should have."""
    if not settings.enabled:
        return
    _check_certificate(settings)
    if not settings.secret(PASSWORD_VARIABLE) and not is_loopback(settings.host):
        raise UsageError(
            f"a dashboard on {settings.host} needs a password; set {PASSWORD_VARIABLE} or dashboard.password_file"
        )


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


def _keep_serving(config: uvicorn.Config, listener: socket.socket) -> None:
    """A server that dies is started again. It closes its socket, so each is given a copy."""
    for _ in RESTART.attempts(lambda: False, time.sleep):
        try:
            with listener.dup() as copy:
                uvicorn.Server(config).run([copy])
        except (Exception, SystemExit) as error:
            log.error("the dashboard failed with %r; starting it again", error)


def serve(
    settings: DashboardSettings,
    store: Store,
    station: "Station | None" = None,
    subscriber: "Subscriber | None" = None,
) -> threading.Thread:
    """Serve until the process ends. A fleet's dashboard has a `subscriber`, and no `station`."""
    check_access(settings)
    routes = [
        *Api(store, station, subscriber).routes(),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    is_local_only = turns_others_away(settings)
    password = settings.secret(PASSWORD_VARIABLE)
    app = Guard(Starlette(routes=routes), password, is_local_only=is_local_only)
    listener = _listen(settings.host, settings.port)
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        ssl_certfile=settings.cert_file,
        ssl_keyfile=settings.key_file,
        limit_concurrency=MOST_CONNECTIONS,
    )
    thread = threading.Thread(
        target=_keep_serving, args=(config, listener), name="dashboard", daemon=True
    )
    thread.start()
    host = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
    scheme = "https" if settings.cert_file else "http"
    log.info("the dashboard is at %s://%s:%d/", scheme, host, listener.getsockname()[1])
    if is_local_only:
        log.warning(NO_CLEARTEXT)
    return thread
