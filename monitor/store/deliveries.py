"""What waits to be sent to an outside service: alerts, and uploads to BirdWeather.

Each service has a queue of its own. A delivery stays in it until the service has taken it.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from monitor.store.database import Db, Store, StoreUnavailable

MOST_IN_MEMORY = 1000


class Delivery(NamedTuple):
    seq: int  # its row, or a negative number if it is only in memory
    added_s: float
    body: str


class DeliveryQueue:
    """It goes on working in memory while the disk is full, since an alert must tell of that."""

    def __init__(self, store: Store, service: str) -> None:
        self.store = store
        self.service = service  # a name that holds no secret
        self._unsaved: list[Delivery] = []
        self._last_unsaved_seq = 0
        self._finished_rows: set[int] = set()  # that could not be deleted yet
        self._lock = threading.Lock()

    def add(self, db: Db, body: str, now_s: float) -> None:
        """Within the transaction that stores what the delivery tells of."""
        db.execute("INSERT INTO deliveries VALUES (NULL, ?, ?, ?)", (self.service, now_s, body))

    def add_alone(self, body: str, now_s: float) -> None:
        try:
            with self.store.transaction() as db:
                self.add(db, body, now_s)
        except StoreUnavailable:
            with self._lock:
                self._last_unsaved_seq -= 1
                self._unsaved.append(Delivery(self._last_unsaved_seq, now_s, body))
                del self._unsaved[:-MOST_IN_MEMORY]

    def _catch_up_on_disk(self) -> None:
        if not self._unsaved and not self._finished_rows:
            return
        with suppress(StoreUnavailable):
            with self.store.transaction() as db:
                finished = [(seq,) for seq in self._finished_rows]
                db.executemany("DELETE FROM deliveries WHERE seq = ?", finished)
                for delivery in self._unsaved:
                    self.add(db, delivery.body, delivery.added_s)
            self._finished_rows.clear()
            self._unsaved.clear()

    def oldest(self, count: int) -> list[Delivery]:
        """Only one thread may take deliveries and finish them."""
        with self._lock:
            self._catch_up_on_disk()
            rows = []
            with suppress(StoreUnavailable), self.store.transaction() as db:
                rows = db.execute(
                    "SELECT seq, added_s, body FROM deliveries WHERE service = ? ORDER BY seq LIMIT ?",
                    (self.service, count + len(self._finished_rows)),
                ).fetchall()
            stored = [Delivery(*row) for row in rows if row[0] not in self._finished_rows]
            return [*stored, *self._unsaved][:count]

    def finish(self, deliveries: Sequence[Delivery]) -> None:
        """Forget deliveries that were sent, or that never will be."""
        with self._lock:
            self._unsaved = [each for each in self._unsaved if each not in deliveries]
            self._finished_rows.update(each.seq for each in deliveries if each.seq > 0)
            self._catch_up_on_disk()

    def move_to_end(self, delivery: Delivery) -> None:
        with suppress(StoreUnavailable), self.store.transaction() as db:
            if db.execute("DELETE FROM deliveries WHERE seq = ?", (delivery.seq,)).rowcount:
                self.add(db, delivery.body, delivery.added_s)


def waiting(db: Db) -> dict[str, int]:
    """The number of deliveries, by service."""
    return dict(db.execute("SELECT service, count(*) FROM deliveries GROUP BY service"))


def discard(db: Db, service: str) -> None:
    db.execute("DELETE FROM deliveries WHERE service = ?", (service,))


def take_all(db: Db, prefix: str) -> list[str]:
    """Empty the queues whose names begin so. Gives the bodies."""
    taken = db.execute(
        "DELETE FROM deliveries WHERE instr(service, ?) = 1 RETURNING body", (prefix,)
    )
    return [body for (body,) in taken]
