"""Messages on standard error: plain lines for people, or JSON for collectors."""

import json
import logging
import re
import sys
from contextlib import suppress

from monitor.common.outlet import Outlet

# Greedy up to the last `@`, since people paste passwords without escaping them.
_URL = re.compile(r"(\b[a-z][a-z0-9+]*://)(?:\S*@)?([^\s?'\"]*)(?:\?[^\s'\"]*)?", re.IGNORECASE)
# Control codes, line separators, marks that turn the text's direction, and bytes in no encoding.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """The text with escapes such as `\\n` for all that could break a line or command a terminal."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def redacted(text: str) -> str:
    """The text without the user, password and query of any URL in it."""
    return _URL.sub(r"\1\2", text)


def warn_of_dropped_lines(count: int) -> None:
    logging.getLogger(__name__).warning(
        "%d lines were not printed, because nothing was reading them; the records are whole", count
    )


class _Handler(logging.Handler):
    def __init__(self, as_json: bool, outlet: Outlet | None) -> None:
        super().__init__()
        self._as_json = as_json
        self._outlet = outlet

    def _text(self, record: logging.LogRecord) -> str:
        level = record.levelname.lower()
        whole = self.format(record)
        if self._as_json:
            fields = {
                "time": record.created,
                "level": level,
                "logger": record.name,
                "source": getattr(record, "source", None),
                "message": redacted(whole),
            }
            return json.dumps(fields)
        # A traceback's lines are indented, so that none of them passes for a message.
        traceback = whole.removeprefix(record.message).split("\n")[1:]
        text = "\n  ".join(one_line(redacted(line)) for line in (record.message, *traceback))
        return f"{level}: {text}" if record.levelno > logging.INFO else text

    def emit(self, record: logging.LogRecord) -> None:
        if self._outlet:
            self._outlet.write(self._text(record))
            return
        # `sys.stderr` is looked up each time: a progress bar replaces it to keep lines above itself.
        with suppress(OSError):
            print(self._text(record), file=sys.stderr, flush=True)

    def flush(self) -> None:
        if self._outlet:
            self._outlet.flush()


def start_logging(as_json: bool = False, *, never_wait: bool = False) -> None:
    """A service must `never_wait`: a full pipe or a paused terminal would stop its work."""
    outlet = Outlet(sys.stderr, warn_of_dropped_lines) if never_wait else None
    handler = _Handler(as_json, outlet)
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[handler], force=True)
    logging.captureWarnings(never_wait)
    for package in ("monitor", "train", "export"):
        logging.getLogger(package).setLevel(logging.INFO)
