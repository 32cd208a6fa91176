"""Proof of progress: told to systemd, and enforced here too, for stations without it."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

log = logging.getLogger(__name__)

HUNG_S = 60.0
HUNG_STATUS = 70
CHECKS = 20  # for progress, within HUNG_S
LONGEST_START_S = 900  # a GPU's first start compiles kernels, which can take minutes
USUAL_START_S = 90  # systemd's default


def is_service() -> bool:
    """Whether systemd started this process."""
    return bool(os.environ.get("NOTIFY_SOCKET"))


def notify(state: str) -> None:
    """Tell systemd, if it started this process."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):  # in Linux's abstract namespace
        address = "\0" + address[1:]
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.setblocking(False)
        sender.sendto(state.encode(), address)


@contextmanager
def extended_start_timeout() -> Iterator[None]:
    """Ask systemd to wait for a slow step of the start. One that hangs still times out."""
    notify(f"EXTEND_TIMEOUT_USEC={LONGEST_START_S * 10**6}")
    yield
    notify(f"EXTEND_TIMEOUT_USEC={USUAL_START_S * 10**6}")


class Watchdog:
    """Ends the process if the analysis loop stops turning. The broker then publishes `offline`."""

    def __init__(self) -> None:
        systemd_limit_s = int(os.environ.get("WATCHDOG_USEC", 20_000_000)) / 1e6
        self._notify_every_s = systemd_limit_s / 4
        self._fed_s = time.monotonic()
        self._notified_s = 0.0
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def feed(self) -> None:
        self._fed_s = time.monotonic()
        if self._fed_s - self._notified_s > self._notify_every_s:
            self._notified_s = self._fed_s
            notify("WATCHDOG=1")

    def _watch(self) -> None:
        # Counts checks, not seconds, so that a process that was suspended is not called hung.
        checks_without_progress = 0
        last_fed_s = self._fed_s
        while not self._stopped.wait(HUNG_S / CHECKS):
            if self._fed_s == last_fed_s:
                checks_without_progress += 1
            else:
                checks_without_progress = 0
                last_fed_s = self._fed_s
            if checks_without_progress >= CHECKS:
                log.error(
                    "analysis has made no progress for %.0f s; exiting, so as to be restarted",
                    HUNG_S,
                )
                logging.shutdown()  # waits only briefly for the line to be written
                os._exit(HUNG_STATUS)
