"""A place as people type it, or paste it from a map or a GPS."""

import re
import unicodedata

from monitor.common.errors import UsageError
from monitor.common.place import Place

_MARKS = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u00ba": "°", "\u02da": "°", "\u201d": '"', "\u2033": '"'}
    | {"\u2032": "'", "\u2019": "'"}
)
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = rf"[-+]?{_NUMBER}(?: ?°(?: ?{_NUMBER} ?'(?: ?{_NUMBER} ?(?:\"|''))?)?)?"
_BETWEEN = r"(?: ?[,;/] ?| |(?<=[NSEW])|(?=[NSEW]))"
_FORMS = [
    re.compile(f"({half}){_BETWEEN}({half})")
    for half in (rf"{_ANGLE}(?: ?[NSEW])?", rf"[NSEW] ?{_ANGLE}")
]
_COMMA_WITHIN_DIGITS = re.compile(r"-?\d+,\d+|[-\d]+,[-\d]+,[-\d,]+")  # decimals, or two numbers?
_ADVICE = "write latitude and longitude in degrees, such as 46.7, 5.9 or 42°28'N 76°27'W"


def _degrees(angle: str) -> float:
    whole, *parts = (float(part.replace(",", ".")) for part in re.findall(_NUMBER, angle))
    if any(part >= 60 for part in parts) or ("-" in angle and re.search("[NSEW]", angle)):
        raise UsageError(f"{angle} is unclear; {_ADVICE}")
    degrees = whole + sum(part / 60**power for power, part in enumerate(parts, 1))
    return round(-degrees if re.search("[-SW]", angle) else degrees, 6)


def read_place(typed: str) -> Place:
    """The latitude comes first, unless the hemispheres say otherwise."""
    text = unicodedata.normalize("NFKC", typed.translate(_MARKS))
    text = " ".join(text.upper().split()).strip("()[] ")
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if not match or _COMMA_WITHIN_DIGITS.fullmatch(text):
        raise UsageError(_ADVICE)
    north, east = match.groups()
    if re.search("[EW]", north):
        north, east = east, north
    if re.search("[EW]", north) or re.search("[NS]", east):
        raise UsageError(_ADVICE)
    place = Place(_degrees(north), _degrees(east))
    if abs(place.latitude) > 90 or abs(place.longitude) > 180:
        raise UsageError(
            "the latitude comes first and is at most 90, and the longitude at most 180"
        )
    return place
