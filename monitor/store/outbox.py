"""The outbox: a message is on disk, with what it reports, until its delivery is settled.

A broker acknowledges before it saves or forwards, so what it has just taken may yet be recalled.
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

from monitor.messages import Report, Summary
from monitor.store import history
from monitor.store.database import Db, Store, StoreUnavailable

log = logging.getLogger(__name__)

MOST_IN_MEMORY = 20_000


@dataclass
class Letter:
    topic: str
    payload: str
    seq: int = 0  # its row, or 0 while it is only in memory
    delivered: bool = False

    @property
    def key(self) -> int:
        return self.seq or id(self)


@dataclass
class _Entry:
    write: Callable[[Db], list[Letter] | None]  # gives further letters, or None for a repeat
    letters: list[Letter] = field(default_factory=list)


class Outbox:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.has_mail = threading.Event()
        self.problem: str | None = None  # why the last write failed
        self.dropped = 0  # entries that memory could not hold either
        self._waiting: deque[_Entry] = deque()
        self._taken: deque[tuple[float, Letter]] = deque()  # acknowledged then, and not settled
        self._recalled: set[int] = set()  # by key
        self._settled: set[int] = set()  # rows that could not be deleted yet
        self._lock = threading.RLock()

    def _add(self, entry: _Entry) -> None:
        with self._lock:
            if len(self._waiting) >= MOST_IN_MEMORY:
                self._waiting.popleft()
                self.dropped += 1
            self._waiting.append(entry)

    def add_report(self, report: Report, copies: Sequence[Letter] = ()) -> None:
        """`copies` tell of the same report in other formats."""
        received_s = time.time()

        def write(db: Db) -> list[Letter] | None:
            new = history.add_report(db, report, received_s)
            return (
                None
                if new is None
                else [Letter(each.topic, each.model_dump_json()) for each in new]
            )

        self._add(_Entry(write, [Letter(report.topic, report.model_dump_json()), *copies]))

    def add_summary(self, summary: Summary) -> None:
        letter = Letter(summary.topic, summary.model_dump_json())
        self._add(_Entry(lambda db: [] if history.add_summary(db, summary) else None, [letter]))

    def add_write(self, write: Callable[[Db], object]) -> None:
        """Something that must reach the disk together with what was added before it."""

        def only_write(db: Db) -> None:
            write(db)

        self._add(_Entry(only_write))

    def _delete_settled(self, db: Db) -> None:
        db.executemany("DELETE FROM outbox WHERE seq = ?", [(seq,) for seq in self._settled])

    def commit(self) -> None:
        with self._lock:
            if not (self._waiting or self._settled):
                return
            added = bool(self._waiting)
            try:
                with self.store.transaction() as db:
                    self._delete_settled(db)
                    for entry in self._waiting:
                        further = entry.write(db)
                        letters = [] if further is None else [*entry.letters, *further]
                        rows = [
                            (letter.topic, letter.payload)
                            for letter in letters
                            if not letter.delivered
                        ]
                        db.executemany("INSERT INTO outbox VALUES (NULL, ?, ?)", rows)
            except StoreUnavailable as error:
                if not self.problem:
                    log.error("%s; reports are published from memory until there is room", error)
                self.problem = str(error)
            else:
                if self.problem:
                    log.info("the store can be written again")
                self.problem = None
                self._waiting.clear()
                self._settled.clear()
            if added:
                self.has_mail.set()

    def _in_memory(self) -> list[Letter]:
        entries = self._waiting if self.problem else ()
        taken = {letter.key for _, letter in self._taken}
        letters = (letter for entry in entries for letter in entry.letters)
        return [letter for letter in letters if not letter.delivered and letter.key not in taken]

    def _sent_rows(self) -> list[int]:
        return [*self._settled, *(letter.seq for _, letter in self._taken if letter.seq)]

    def oldest(
        self, count: int, not_topics: Collection[str] = (), not_rows: Collection[int] = ()
    ) -> list[Letter]:
        with self._lock:
            rows = []
            with suppress(StoreUnavailable), self.store.transaction() as db:
                rows = db.execute(
                    "SELECT topic, payload, seq FROM outbox WHERE topic NOT IN (SELECT value FROM json_each(?)) "
                    "AND seq NOT IN (SELECT value FROM json_each(?)) ORDER BY seq LIMIT ?",
                    (
                        json.dumps(list(not_topics)),
                        json.dumps([*not_rows, *self._sent_rows()]),
                        count,
                    ),
                ).fetchall()
            unsaved = (letter for letter in self._in_memory() if letter.topic not in not_topics)
            return [Letter(*row) for row in rows] + list(islice(unsaved, count - len(rows)))

    def acknowledge(self, letters: Sequence[Letter]) -> None:
        with self._lock:
            self._taken.extend((time.monotonic(), letter) for letter in letters)

    def has_taken(self, until_s: float = math.inf) -> bool:
        """Whether something that was acknowledged by then is still not settled."""
        with self._lock:
            return bool(self._taken) and self._taken[0][0] <= until_s

    def _forget(self, letters: Sequence[Letter]) -> None:
        for letter in letters:
            letter.delivered = True
            self._recalled.discard(letter.key)
        self._settled.update(letter.seq for letter in letters if letter.seq)
        if self._settled and not self.problem:
            with suppress(StoreUnavailable):
                with self.store.transaction() as db:
                    self._delete_settled(db)
                self._settled.clear()

    def settle(self, until_s: float) -> None:
        """Forget what was acknowledged by then."""
        with self._lock:
            letters = []
            while self.has_taken(until_s):
                letters.append(self._taken.popleft()[1])
            self._forget(letters)

    def recall(self) -> None:
        """Offer again what is not settled, but only once, or short connections would get nowhere."""
        with self._lock:
            twice = [letter for _, letter in self._taken if letter.key in self._recalled]
            self._recalled.update(letter.key for _, letter in self._taken)
            self._taken.clear()
            self._forget(twice)

    @property
    def backlog(self) -> int:
        """Messages that wait to be acknowledged."""
        with self._lock:
            stored = 0
            with suppress(StoreUnavailable), self.store.transaction() as db:
                (rows,) = db.execute("SELECT count(*) FROM outbox").fetchone()
                stored = rows - len(self._sent_rows())
            return stored + len(self._in_memory())
