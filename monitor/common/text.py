"""The one reader of the text files that people type or save."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from monitor.common.errors import UsageError

MAX_BYTES = 512 << 20
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252"),  # Windows: central European, Cyrillic and western
)
MOST_NAMED = 8
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read_text(path: Path) -> str:
    """A file's text, in whichever of `ENCODINGS` it was saved."""
    import chardet

    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over {MAX_BYTES >> 20} MB; is it the right file?")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    encoding = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    not_text = UsageError(f"{path} is not text; save it as CSV or plain text in UTF-8")
    if encoding is None:
        raise not_text
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    return text


def tidy(text: str) -> str:
    """One spelling of a name: composed, with single plain spaces and nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", text)).split())


def lines_of(text: str) -> Iterator[str]:
    """Each line with its ending, one at a time."""
    return (match[0] for match in _LINE.finditer(text))


def first_few(names: Sequence[str]) -> str:
    """For a message: `a, b, c and 20 more`."""
    shown = ", ".join(names[:MOST_NAMED])
    return f"{shown} and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else shown
