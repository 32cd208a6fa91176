"""The outbox: a message stays on disk, with what it reports, until its delivery is confirmed.

A message is *pending* until the broker acknowledges it, and is then *acked*. A broker acknowledges
before it saves or forwards, so an acked message is kept until the publisher *confirms* that the
broker outlived it. If the connection ends first, it is *requeued*. If that happens twice, it is
*deferred* until a connection lasts. Nothing is deleted unconfirmed.

While the disk is full, entries wait in memory and are published from there.
"""

import json
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Self

from monitor.messages import Report, Sighting, Summary
from monitor.store import effort, ingest
from monitor.store.database import Db, Store, StoreUnavailable
from monitor.store.sightings import FollowUp, assess

log = logging.getLogger(__name__)

MOST_IN_MEMORY = 20_000


@dataclass
class Message:
    topic: str
    payload: str
    seq: int = 0  # its row, or 0 while it is only in memory
    delivered: bool = False

    @classmethod
    def of(cls, content: Report | Summary | Sighting) -> Self:
        return cls(content.topic, content.model_dump_json())

    @property
    def key(self) -> int:
        return self.seq or id(self)


class _Acked(NamedTuple):
    at_s: float  # on the monotonic clock
    message: Message


@dataclass
class _Entry:
    """A write to the store, and the messages that tell of it."""

    # Returns further messages to send. None means that it was stored before, so none is sent.
    write: Callable[[Db], list[Message] | None]
    messages: list[Message] = field(default_factory=list)


class Outbox:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.pending = threading.Event()  # wakes the publisher
        self.write_error: str | None = None  # why the last write failed
        self._dropped = 0  # entries that memory could not hold either
        self._unsaved: deque[_Entry] = deque()
        self._acked: deque[_Acked] = deque()
        self._requeued_keys: set[int] = set()
        self._deferred_keys: set[int] = set()
        self._last_deferred_row = 0
        self._passed_row = 0  # every row up to this one is sent or deferred
        self._confirmed_rows: set[int] = set()  # that could not be deleted yet
        self._lock = threading.RLock()

    def problems(self) -> list[str]:
        found = []
        if self.write_error:
            found.append(
                "the disk is full or failing, so reports are published without being stored"
            )
        if self._dropped:
            found.append(f"{self._dropped} reports and summaries were never stored")
        if deferred := len(self._deferred_keys):
            found.append(
                f"the connection to the broker keeps breaking, so {deferred} messages that it "
                "acknowledged may be lost there; they are kept, and will be sent again"
            )
        return found

    def _add(self, entry: _Entry) -> None:
        with self._lock:
            if len(self._unsaved) >= MOST_IN_MEMORY:
                self._unsaved.popleft()
                self._dropped += 1
            self._unsaved.append(entry)

    def add_report(
        self, report: Report, copies: Sequence[Message] = (), follow_up: FollowUp | None = None
    ) -> None:
        """`copies` tell of the same report in other formats."""
        received_s = time.time()
        translation = self.store.translation

        def write(db: Db) -> list[Message] | None:
            assessment = assess(db, report, received_s)
            if not ingest.add_report(db, report, received_s):
                return None
            if follow_up:
                follow_up(db, assessment)
            return [Message.of(translation.of(sighting)) for sighting in assessment.sightings()]

        self._add(_Entry(write, [Message.of(translation.of_report(report)), *copies]))

    def add_summary(self, summary: Summary) -> None:
        def write(db: Db) -> list[Message] | None:
            is_new = effort.add_summary(db, summary)
            return [] if is_new else None

        self._add(_Entry(write, [Message.of(summary)]))

    def add_write(self, write: Callable[[Db], None]) -> None:
        """Something that must reach the disk together with what was added before it."""
        self._add(_Entry(write))

    def _delete_confirmed(self, db: Db) -> None:
        db.executemany("DELETE FROM outbox WHERE seq = ?", [(seq,) for seq in self._confirmed_rows])

    @staticmethod
    def _save(db: Db, entry: _Entry) -> None:
        further = entry.write(db)
        if further is None:
            return
        undelivered = [each for each in (*entry.messages, *further) if not each.delivered]
        db.executemany(
            "INSERT INTO outbox VALUES (NULL, ?, ?)",
            [(message.topic, message.payload) for message in undelivered],
        )

    def commit(self) -> None:
        """Store all that was added, in one transaction. If that fails, it stays in memory."""
        with self._lock:
            if not (self._unsaved or self._confirmed_rows):
                return
            has_new_entries = bool(self._unsaved)
            try:
                with self.store.transaction() as db:
                    self._delete_confirmed(db)
                    for entry in self._unsaved:
                        self._save(db, entry)
            except StoreUnavailable as error:
                if not self.write_error:
                    log.error("%s; reports are published from memory until there is room", error)
                self.write_error = str(error)
            else:
                if self.write_error:
                    log.info("the store can be written again")
                self.write_error = None
                self._unsaved.clear()
                self._confirmed_rows.clear()
            if has_new_entries:
                self.pending.set()

    def _pending_in_memory(self) -> list[Message]:
        """Nothing is published from memory unless the disk has refused it."""
        if not self.write_error:
            return []
        acked_keys = {acked.message.key for acked in self._acked}
        messages = (message for entry in self._unsaved for message in entry.messages)
        return [each for each in messages if not each.delivered and each.key not in acked_keys]

    def _sent_rows(self) -> list[int]:
        acked_rows = (acked.message.seq for acked in self._acked if acked.message.seq)
        return [*self._confirmed_rows, *acked_rows]

    def oldest(
        self, count: int, not_topics: Collection[str] = (), not_rows: Collection[int] = ()
    ) -> list[Message]:
        """The first pending messages, in order."""
        with self._lock:
            skipped_rows = [
                *not_rows,
                *(row for row in self._sent_rows() if row > self._passed_row),
            ]
            rows = []
            with suppress(StoreUnavailable), self.store.transaction() as db:
                rows = db.execute(
                    """SELECT topic, payload, seq FROM outbox
                       WHERE seq > ? AND topic NOT IN (SELECT value FROM json_each(?))
                       AND seq NOT IN (SELECT value FROM json_each(?)) ORDER BY seq LIMIT ?""",
                    (
                        self._passed_row,
                        json.dumps(list(not_topics)),
                        json.dumps(skipped_rows),
                        count,
                    ),
                ).fetchall()
            stored = [Message(*row) for row in rows]
            if stored and not not_topics and not not_rows:
                self._passed_row = stored[0].seq - 1
            unsaved = (
                each
                for each in self._pending_in_memory()
                if each.topic not in not_topics and each.key not in self._deferred_keys
            )
            return [*stored, *islice(unsaved, count - len(stored))]

    def acknowledge(self, messages: Sequence[Message]) -> None:
        with self._lock:
            self._acked.extend(_Acked(time.monotonic(), message) for message in messages)

    def has_acked(self, until_s: float = math.inf) -> bool:
        """Whether a message that was acked by then is still not confirmed."""
        with self._lock:
            return bool(self._acked) and self._acked[0].at_s <= until_s

    def _forget(self, messages: Sequence[Message]) -> None:
        for message in messages:
            message.delivered = True
            self._requeued_keys.discard(message.key)
        self._confirmed_rows.update(message.seq for message in messages if message.seq)
        if self._confirmed_rows and not self.write_error:
            with suppress(StoreUnavailable):
                with self.store.transaction() as db:
                    self._delete_confirmed(db)
                self._confirmed_rows.clear()

    def confirm(self, until_s: float) -> None:
        """Forget the messages that were acked by then."""
        with self._lock:
            messages = []
            while self.has_acked(until_s):
                messages.append(self._acked.popleft().message)
            self._forget(messages)

    def requeue(self) -> None:
        """Make the acked messages pending again, after a connection has ended.

        Those that were requeued before are deferred. Otherwise a link that always drops before a
        confirmation would repeat the same messages for ever, and never reach the later ones.
        """
        with self._lock:
            for _, message in self._acked:
                if message.key in self._requeued_keys:
                    self._deferred_keys.add(message.key)
                    self._last_deferred_row = max(self._last_deferred_row, message.seq)
                self._requeued_keys.add(message.key)
            self._acked.clear()
            self._passed_row = self._last_deferred_row

    def resume_deferred(self) -> None:
        with self._lock:
            if self._deferred_keys:
                self._deferred_keys.clear()
                self._last_deferred_row = 0
                self._passed_row = 0

    @property
    def backlog(self) -> int:
        """The number of pending messages."""
        with self._lock:
            stored = 0
            with suppress(StoreUnavailable), self.store.transaction() as db:
                (rows,) = db.execute("SELECT count(*) FROM outbox").fetchone()
                stored = rows - len(self._sent_rows())
            return stored + len(self._pending_in_memory())
