"""The one reader of the text files that people type or save."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from monitor.common.errors import UsageError

MAX_BYTES = 512 << 20
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),  # Windows
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),  # Thai, Japanese, Korean and Chinese
)
USUAL_ENCODING = "Windows-1252"
AS_LIKELY = 0.8  # of the best reading's score; a few short names tell code pages apart no better
MOST_NAMED = 8
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def _readings(data: bytes) -> list[str]:
    """The texts that these bytes may be, each about as likely. The usual code page's comes first."""
    import chardet

    guesses = chardet.detect_all(
        data, ignore_threshold=True, include_encodings=ENCODINGS, max_bytes=MAX_BYTES
    )
    least = AS_LIKELY * guesses[0]["confidence"]
    encodings = [each["encoding"] for each in guesses if each["confidence"] >= least]
    encodings.sort(key=lambda encoding: encoding != USUAL_ENCODING)
    return list(dict.fromkeys(data.decode(encoding) for encoding in encodings if encoding))


def read_text(path: Path, *, must_be_sure: bool = False) -> str:
    """A file's text, in whichever of `ENCODINGS` it was saved.

    With `must_be_sure`, a file that fits two code pages about as well is refused.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over {MAX_BYTES >> 20} MB; is it the right file?")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    not_text = UsageError(f"{path} is not text; save it as CSV or plain text in UTF-8")
    try:
        readings = _readings(data)
    except UnicodeDecodeError:
        raise not_text from None
    if not readings or "\0" in readings[0]:
        raise not_text
    if must_be_sure and readings[1:]:
        raise UsageError(
            f"{path} is not in UTF-8, and its letters fit several code pages; save it as UTF-8"
        )
    return readings[0]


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
