"""Messages on standard error: plain lines for people, or JSON for collectors."""

import json
import logging
import re
import sys
from contextlib import suppress

# Greedy up to the last `@`, since people paste passwords without escaping them.
_URL = re.compile(r"(\b[a-z][a-z0-9+]*://)(?:\S*@)?([^\s?'\"]*)(?:\?[^\s'\"]*)?", re.IGNORECASE)


def redacted(text: str) -> str:
    """The text without the user, password and query of any URL in it."""
    return _URL.sub(r"\1\2", text)


class _Handler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        line = redacted(self.format(record))
        level = record.levelname.lower()
        if self._as_json:
            fields = {
                "time": record.created,
                "level": level,
                "logger": record.name,
                "source": getattr(record, "source", None),
                "message": line,
            }
            line = json.dumps(fields)
        elif record.levelno > logging.INFO:
            line = f"{level}: {line}"
        # `sys.stderr` is looked up each time: a progress bar replaces it to keep lines above itself.
        with suppress(OSError):
            print(line, file=sys.stderr, flush=True)


def start_logging(as_json: bool = False) -> None:
    logging.basicConfig(
        level=logging.WARNING, format="%(message)s", handlers=[_Handler(as_json)], force=True
    )
    for package in ("monitor", "train", "export"):
        logging.getLogger(package).setLevel(logging.INFO)
