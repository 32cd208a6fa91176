"""Proof of progress: told to systemd, and enforced here too, for stations without it."""

import logging
import os
import socket
import threading
import time
from contextlib import suppress

log = logging.getLogger(__name__)

HUNG_S = 60.0
HUNG_STATUS = 70


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.setblocking(False)
            line.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)


class Watchdog:
    """Ends the process if the analysis loop stops turning. The broker then publishes `offline`."""

    def __init__(self) -> None:
        self._fed_s, self._told_s = time.monotonic(), 0.0
        self._period_s = int(os.environ.get("WATCHDOG_USEC", 20_000_000)) / 1e6 / 4
        self._over = threading.Event()

    def __enter__(self) -> "Watchdog":
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def feed(self) -> None:
        self._fed_s = time.monotonic()
        if self._fed_s - self._told_s > self._period_s:
            self._told_s = self._fed_s
            notify("WATCHDOG=1")

    def _watch(self) -> None:
        # Counted in looks, so that a process that was stopped and continued is not called hung.
        looks, seen_s = 0, self._fed_s
        while not self._over.wait(HUNG_S / 20):
            looks, seen_s = looks + 1 if self._fed_s == seen_s else 0, self._fed_s
            if looks >= 20:
                log.error(
                    "analysis has made no progress for %.0f s; exiting, so as to be restarted",
                    HUNG_S,
                )
                os._exit(HUNG_STATUS)
