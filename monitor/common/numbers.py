"""Numbers as people write them. Each is read whole, with its unit, or is refused with the cause."""

import math
import re
import unicodedata

# For each unit that a value is wanted in: what may follow the number, and the factor that it means.
UNITS: dict[str, dict[str, float]] = {
    "s": {
        **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
        **dict.fromkeys(("ms", "msec"), 1e-3),
        **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
        **dict.fromkeys(("h", "hour", "hours"), 3600),
    },
    "m": {"m": 1, "km": 1000, "ft": 0.3048},
    "mb": {"kb": 1e-3, "mb": 1, "gb": 1e3, "tb": 1e6},
    "hz": {"hz": 1, "khz": 1000},
    "db": {"db": 1},
    "share": {"%": 0.01},
    "latitude": {"°": 1, "n": 1, "°n": 1, "s": -1, "°s": -1},
    "longitude": {"°": 1, "e": 1, "°e": 1, "w": -1, "°w": -1},
}
LARGE_UNITS = ("m", "mb", "hz")  # nobody gives these to a thousandth, so `1.550` may be thousands
SMALL_UNITS = ("share", "latitude", "longitude")  # these never reach a thousand

_SIGN_DIGITS_UNIT = re.compile(r"([-+]?) ?([\d.,:'_ ]*\d[.,]?(?:e[-+]?\d+)?) ?([^\d]*)")
_UNGROUPED = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[ '_.,])\d{3}((?P=mark)\d{3})*(?!(?P=mark))([.,]\d+)?")
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_CLOCK = re.compile(r"\d+(:[0-5]?\d){1,2}([.,]\d+)?")
_CLEAR_DECIMAL = re.compile(r"[-+\u2212]?(?:\d+|\d{1,3}(?:[ .,]\d{3})+(?=[.,]\d\d?$))([.,])\d+")
_TYPESET = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})


class AmbiguousNumber(ValueError):
    """Its one mark may set off either decimals or thousands."""


def decimal_mark(text: str) -> str | None:
    """The mark in a number such as `0,25`, which can be nothing but a decimal mark."""
    match = _CLEAR_DECIMAL.fullmatch(text)
    if not match or _ONE_GROUP.fullmatch(text.lstrip("-+\u2212")) or text.count(match[1]) > 1:
        return None
    return match[1]


def _magnitude(digits: str, unit: str, doubtful: str) -> float:
    if one_group := _ONE_GROUP.fullmatch(digits):
        if one_group[1] in doubtful:
            thousands = digits.replace(one_group[1], "")
            decimal = float(digits.replace(",", "."))
            raise AmbiguousNumber(f"could mean {thousands} or {decimal:g}; write one of those")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped["mark"], "")
    digits = digits.replace(",", ".")
    if _UNGROUPED.fullmatch(digits):
        return float(digits)
    if unit != "s" or not _CLOCK.fullmatch(digits):
        raise ValueError("is not a plain number")
    seconds = 0.0
    for part in digits.split(":"):
        seconds = seconds * 60 + float(part)
    return seconds


def number(text: str, unit: str = "", *, doubtful: str = ",", bare: str = "") -> float:
    """A finite number in `unit`, a key of `UNITS`. Seconds may also be written as `h:mm:ss`.

    Either decimal mark will do. `doubtful` has the marks that may also set off thousands where the
    text comes from, so that `1,550` is refused. `bare` is the unit of a number that states none.
    The message of the ValueError follows the text: "'1,550' could mean...".
    """
    tidied = " ".join(unicodedata.normalize("NFKC", text).translate(_TYPESET).casefold().split())
    match = _SIGN_DIGITS_UNIT.fullmatch(tidied)
    if not match:
        raise ValueError("is not a plain number")
    sign, digits, suffix = match.groups()
    suffix = suffix.replace(" ", "")
    factors = UNITS.get(unit, {})
    if suffix and suffix not in factors:
        advice = f"; the units are {', '.join(factors)}" if factors else ""
        raise ValueError(f"is not a plain number{advice}")
    if ":" in digits:
        if factors.get(suffix, 1) != 1:
            raise ValueError("is unclear; write a time as h:mm:ss, with no unit")
        bare = ""
    factor = factors.get(suffix or bare, 1)
    if sign and factor < 0:
        raise ValueError("has both a sign and a hemisphere; give one")
    if unit in LARGE_UNITS and factor == 1:
        doubtful = ".,"
    elif unit in SMALL_UNITS:
        doubtful = ""
    value = _magnitude(digits, unit, doubtful)
    if factor != 1:
        value = float(f"{value * factor:.15g}")  # so that 70 % is exactly 0.7
    if not math.isfinite(value):
        raise ValueError("is too large")
    return -value if sign == "-" else value
