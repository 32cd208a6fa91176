"""Detections in batches, column by column, for a table of millions of rows.

A row at a time would take three times as long. SQLite hands over each column as one text, and
reads the next batch while the last is being written out.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.messages import Report
from monitor.store.database import Db
from monitor.store.garbled import Garbled, checked_time
from monitor.store.query import DetectionQuery, Period
from monitor.store.records import Records

BATCH = 5_000  # reports; more would not fit the processor's cache
BATCHES_AHEAD = 3  # of the writer, so that neither thread waits for the other
STEPS = 10_000  # a confidence has four decimals
BETWEEN = "\x1e"  # bodies. No JSON holds this character
# How `Report` begins when it is written. The groups are the first columns of `Batch`.
_UP_TO_START = (
    r'\{{"schema":1,"id":{text},("station":{text},"source":{text},"file":(?:{text}|null)),'
    r'("offset_s":[^,]*+,"duration_s":[^,]*+),"start":(?:"([^"]*+)"|null),'
)
_UP_TO_MODEL = (
    r'(?:"assumed_start":{text},)?"time_doubtful":[^,]*+,"presence":[^,]*+,"gated":[^,]*+,'
    r'(?:"dead":true,)?"model":({text}),'
)
_PLAIN_TEXT = r'"[^"]*+"'  # is quick, and fails where a text holds a quote
_ANY_TEXT = r'"(?:[^"\\]|\\.)*+"'

Integers = NDArray[np.int64]
_Texts = tuple[str | None, ...]


class Batch(NamedTuple):
    """Each column is (detections,). They are in no order."""

    origins: list[str]  # the members `station`, `source` and `file` of a JSON object
    spans: list[str]  # its members `offset_s` and `duration_s`
    starts: list[str | None]
    models: list[str]  # as JSON; empty unless they were asked for
    verdicts: list[str]  # empty where there is none
    times_us: Integers
    reports: Integers
    confidences: Integers  # in steps
    model_species: Integers
    counted: Integers  # 0 where it is counted for none


def _periods(records: Records) -> Iterator[Period]:
    """Stretches of time with about a batch of reports in each."""
    query = records.query
    sql = f"""SELECT time_s FROM reports WHERE time_s > ? AND time_s < ?
              ORDER BY time_s LIMIT 1 OFFSET {BATCH}"""
    begin_s = query.since_s
    while row := records.db.execute(sql, (begin_s, query.until_s)).fetchone():
        yield Period(begin_s, checked_time(row[0]))
        begin_s = row[0]
    yield Period(begin_s, query.until_s)


def _column_texts(db: Db, query: DetectionQuery, *, as_published: bool) -> _Texts:
    texts: _Texts = db.execute(
        f"""SELECT group_concat(body, '{BETWEEN}'), group_concat(ifnull(verdict, '')),
                   group_concat(CAST(d.time_s * 1e6 AS INTEGER)), group_concat(report),
                   group_concat(CAST(confidence * {STEPS} + 0.5 AS INTEGER)),
                   group_concat(species), group_concat(ifnull(counted, 0))
            FROM {query.every() if as_published else query.counted()} d
            LEFT JOIN reports ON seq = report""",
        query.values,
    ).fetchone()
    return texts


class _Parser(NamedTuple):
    with_models: bool
    checks_whole: bool  # each body, and not only the part that is needed

    def _split(self, bodies: str, text: str) -> list[list[str]]:
        beginning = _UP_TO_START + (_UP_TO_MODEL if self.with_models else "()")
        pattern = re.compile(f"{BETWEEN}{beginning.format(text=text)}[^{BETWEEN}]*+")
        parts = pattern.split(BETWEEN + bodies)
        step = pattern.groups + 1
        return [parts[group::step] for group in range(1, step)]

    def _from_bodies(self, bodies: str, count: int) -> list[list[str]]:
        columns = self._split(bodies, _PLAIN_TEXT)
        if len(columns[0]) == count and not self.checks_whole:
            return columns
        # One may be garbled, or only be laid out otherwise.
        reports = map(Report.model_validate_json, bodies.split(BETWEEN))
        return self._split(BETWEEN.join(each.model_dump_json() for each in reports), _ANY_TEXT)

    def batch(self, texts: _Texts) -> Batch:
        bodies, verdicts, *numbers = (text or "" for text in texts)
        try:
            integers = [np.fromstring(text, np.int64, sep=",") for text in numbers]
        except ValueError:
            raise Garbled from None
        count = len(integers[0])
        columns: list[Any] = [*self._from_bodies(bodies, count), verdicts.split(","), *integers]
        if any(len(column) != count for column in columns):
            raise Garbled
        return Batch._make(columns)


def hand_over(
    records: Records, write: Callable[[Batch], object], *, as_published: bool, with_models: bool
) -> None:
    """Call `write` with each batch in order of time, on a thread that may not read the store.

    Only a table of one batch can afford to look for damage that does not touch it.
    """
    periods = list(_periods(records))
    parser = _Parser(with_models, checks_whole=len(periods) == 1)
    with ThreadPoolExecutor(1) as writer:
        writing: deque[Future[object]] = deque()
        for since_s, until_s in periods:
            query = replace(records.query, since_s=since_s, until_s=until_s)
            texts = _column_texts(records.db, query, as_published=as_published)
            if len(writing) >= BATCHES_AHEAD:
                writing.popleft().result()
            if any(texts):
                writing.append(writer.submit(lambda texts: write(parser.batch(texts)), texts))
        for batch in writing:
            batch.result()
