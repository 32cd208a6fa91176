"""Damage inside a row, which SQLite's check of its pages does not see."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from monitor.messages import Report
from monitor.store.integrity import StoreDamaged, plain_errors, reader

CAUSE = "one of its records is garbled"
SQLITE_COMPLAINTS = ("malformed JSON", "Could not decode to UTF-8")  # they have no error code
PLAUSIBLE_S = 5e10  # either side of 1970


class Garbled(Exception):
    """A stored value cannot be what Songpost wrote."""


def checked_time(time_s: object) -> float:
    if not isinstance(time_s, int | float) or not abs(time_s) < PLAUSIBLE_S:
        raise Garbled
    return time_s


@contextmanager
def garbled_as_damage(folder: Path) -> Iterator[None]:
    """Around code whose only JSON comes from the folder's store."""
    try:
        yield
    except (Garbled, ValidationError, json.JSONDecodeError):
        raise StoreDamaged(folder, CAUSE) from None
    except sqlite3.OperationalError as error:
        if str(error).startswith(SQLITE_COMPLAINTS):
            raise StoreDamaged(folder, CAUSE) from None
        raise


def check_reports(folder: Path) -> int:
    """Read back every report, and give their number."""
    count = 0
    with plain_errors(folder, "read"), garbled_as_damage(folder), closing(reader(folder)) as db:
        for (body,) in db.execute("SELECT body FROM reports"):
            Report.model_validate_json(body)
            count += 1
    return count
