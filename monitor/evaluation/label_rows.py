"""The events that one row of a table of labels stands for."""

import re
from functools import lru_cache

from monitor.common.tables import Row, Table, column_key
from monitor.common.text import tidy
from monitor.evaluation.events import WHOLE_RECORDING, Bird, Events
from monitor.evaluation.label_tables import (
    CODE,
    DURATION,
    END,
    FILE,
    OFFSET,
    OTHER_LABEL,
    PRESENCE,
    SPECIES,
    START,
    is_timed,
)

YES = {"1", "true", "yes", "y"}
NO = {"0", "false", "no", "n"}
NO_BIRD = {"nocall", "no call", "noise", "background", "silence"}
# The verdicts that leave open whether there is a bird.
DOUBTS = {"rejected", "unsure", "unreviewed"}
BACKGROUND = ("background_species", "secondary_labels")
TIME_UNITS = START | OFFSET | END | DURATION | {"file_offset_s": "s"}

_tidy_name = lru_cache(maxsize=4096)(tidy)


def background_species(row: Row) -> tuple[str, ...]:
    """The other birds that a recordist heard."""
    parts = re.split(r"[;|,]", row.text(*BACKGROUND))
    names = [tidy(part.strip("[]'\" ")) for part in parts]
    return tuple(name for name in names if name)


def verdict_of(row: Row) -> str:
    return column_key(row.text("verdict"))


def _has_bird(row: Row) -> bool:
    written = row.text(*PRESENCE)
    answer = re.sub(r"[.,]0+$", "", written).casefold()  # a spreadsheet may write 1.0
    if answer not in YES | NO:
        raise row.error(f"has_bird is {written!r}; write 1 or 0")
    return answer in YES


def _seconds(row: Row, columns: tuple[str, ...]) -> float | None:
    """From the first of these columns that has a value, in the unit that its title states."""
    for column in columns:
        seconds = row.number(column, unit="s", bare=TIME_UNITS[column])
        if seconds is not None:
            return seconds
    return None


def _confidence(row: Row) -> float:
    """1 unless the row states a number. People also write words there, such as `sure`."""
    written = row.text("confidence")
    confidence = None if written[:1].isalpha() else row.number("confidence", unit="share")
    if confidence is None:
        return 1.0
    if not 0 <= confidence <= 1:
        raise row.error(f"confidence is {written!r}; write it from 0 to 1, or with %")
    return confidence


class RowReader:
    """Knows which columns one table has. `results` are another program's, not the ground truth."""

    def __init__(self, table: Table, *, results: bool) -> None:
        self._results = results
        self.timed = is_timed(table.columns)
        self.is_kaleidoscope = "in_file" in table.columns
        self._file = table.among(FILE)
        self._name = table.among((*SPECIES, *OTHER_LABEL))
        self._code = table.among(CODE)
        self._start = table.among(START) or table.among(OFFSET)
        self._end = table.among(END)
        self._duration = table.among(DURATION)
        self._file_offset = table.among(["file_offset_s"])
        self._has_presence = bool(table.among(PRESENCE))
        self._has_background = bool(table.among(BACKGROUND))
        self._follows_verdicts = "verdict" in table.columns and not results

    def file(self, row: Row) -> str:
        name = row.text(*self._file)
        folder = row.text("folder") if self.is_kaleidoscope else ""
        return f"{folder}/{name}" if folder and name else name

    def is_unreviewed(self, row: Row) -> bool:
        """Kaleidoscope lists every sound that it found, whether or not anyone named it."""
        return self.is_kaleidoscope and not row.text(*self._name)

    def _span_s(self, row: Row) -> tuple[float, float]:
        """An event's start and end in its own recording."""
        start_s = _seconds(row, self._start)
        end_s = _seconds(row, self._end)
        if start_s is not None and end_s is None:
            duration_s = _seconds(row, self._duration)
            end_s = None if duration_s is None else start_s + duration_s
        if start_s is None or end_s is None or start_s > end_s:
            raise row.error("an event needs a start and an end in seconds, in that order")
        # In a Raven table of several files, the start and the end run on from file to file.
        offset_s = _seconds(row, self._file_offset)
        if offset_s is not None:
            start_s, end_s = offset_s, offset_s + end_s - start_s
        if start_s < 0:
            raise row.error(f"an event begins {-start_s:g} s before its recording does")
        return start_s, end_s

    def _is_birdless(self, row: Row, name: str) -> bool:
        if self._has_presence:
            if not _has_bird(row):
                return True
        elif not name and not self.timed:
            raise row.error("no species is named; write `nocall` for a recording without birds")
        elif not name and not row.text(*self._start, *self._end):
            return True  # the row only lists its recording
        return name.casefold() in NO_BIRD

    def add(self, row: Row, events: Events) -> None:
        """The row's own bird, if it has one, then its background species."""
        name = _tidy_name(row.text(*self._name).replace("\n", ";"))
        verdict = verdict_of(row) if self._follows_verdicts else ""
        if verdict not in DOUBTS and (verdict == "no_bird" or self._is_birdless(row, name)):
            return
        span_s = self._span_s(row) if self.timed else WHOLE_RECORDING
        confidence = _confidence(row) if self._results else 1.0
        bird = Bird(name, row.text(*self._code), row.text("common_name"))
        if verdict in DOUBTS:
            events.doubts.add(bird._replace(is_rejected=verdict == "rejected"), span_s)
            return
        events.add(bird, span_s, confidence)
        for other in background_species(row) if self._has_background else ():
            events.add(Bird(other, background=True), WHOLE_RECORDING)
