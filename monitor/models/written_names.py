"""Species' names as people write them: several in a cell, with notes, in other spellings."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from monitor.common.text import tidy

_SOUND = (
    "songs?|singing|calls?|calling|alarm|flight|contact|begging|drum|drumming|display|nocturnal"
    "|nfc|duet|male|female|juvenile|juv|adult"
)
# Such as `song` or `(alarm call 2)`, at the end of a name.
_CALL_TYPE = re.compile(rf"(?:[ (\[,;:_-]{{0,3}}\b(?:{_SOUND})\b[ \d.)\]]{{0,5}}){{1,4}}$", re.I)
_AUTHORITY = re.compile(r" (?:\([^()]{1,60}, ?|[A-Z][\w.]{0,20}, ?)(?:1[789]|20)\d\d\b\)?")
_BINOMIAL = re.compile(r"([^\W\d_]+)[ _][a-z-]{3,}(?: [a-z]+)?(?:_.*)?")
_LIST_MARK = re.compile(r"[,;|+\t\r\n](?![^()]{0,200}\))")  # outside brackets
_CONJUNCTION = re.compile(r"&| and ", re.IGNORECASE)
_BRACKETS = re.compile(r"([^()]+)\(([^()]*)\)([^()]*)")
_BRITISH = {"grey": "gray", "colour": "color", "moustach": "mustach", "sombre": "somber"}
# The real species among BirdNET 2.4's 6,500 whose names are one letter apart.
_LOOK_ALIKES = {
    *("Amazona aestiva", "Amazona festiva", "Spinus pinus", "Spinus spinus"),
    *("Phylloscopus emeiensis", "Phylloscopus omeiensis", "Black Nunbird", "Black Sunbird"),
    *("White-gaped Honeyeater", "White-naped Honeyeater"),
}
SHORTEST_WITH_SLIPS = 6  # letters; short names, such as Kea and Rhea, differ by little

IsKnown = Callable[[str], bool]


@cache
def bird_genera() -> frozenset[str]:
    lines = (Path(__file__).parent / "bird_genera.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(genus for line in lines if not line.startswith("#") for genus in line.split())


def is_scientific(name: str) -> bool:
    """Whether it has the form of a bird's scientific name, with a real genus."""
    match = _BINOMIAL.fullmatch(name)
    return match is not None and match[1].capitalize() in bird_genera()


def without_call_type(name: str) -> str:
    return _CALL_TYPE.sub("", name)


def spelling_key(name: str) -> str:
    """A name without what lists write differently: case, spaces, hyphens, `grey` for `gray`."""
    key = re.sub(r"[\s_'\u2019\u2010\u2011-]+", "", name.casefold())
    for british, american in _BRITISH.items():
        key = key.replace(british, american)
    return key


def is_slip_of(typed: str, known: str) -> bool:
    """Whether one letter is wrong, missing, doubled, or swapped with its neighbour.

    Nearly all real species differ by more, as Bank Swallow and Barn Swallow do, or by their genus.
    """
    if abs(len(typed) - len(known)) > 3:
        return False
    shorter, longer = sorted((spelling_key(typed), spelling_key(known)), key=len)
    pairs = enumerate(zip(shorter, longer, strict=False))
    at = next((at for at, (one, other) in pairs if one != other), len(shorter))
    is_near = (
        shorter[at:] == longer[at + 1 :]
        or shorter[at + 1 :] == longer[at + 1 :]
        or shorter[at:] == longer[at : at + 2][::-1] + longer[at + 2 :]
    )
    if not is_near or len(longer) < SHORTEST_WITH_SLIPS:
        return False
    if spelling_key(typed) in map(spelling_key, _LOOK_ALIKES):
        return False
    return not is_scientific(typed) or _same_genus(typed, known)


def _same_genus(one: str, other: str) -> bool:
    return re.split(r"[ _]", one.casefold())[0] == re.split(r"[ _]", other.casefold())[0]


def _is_species(name: str, is_known: IsKnown) -> bool:
    return is_known(name) or is_scientific(name)


def _bracketed(match: re.Match[str], is_known: IsKnown) -> list[str]:
    """Brackets hold a note, another name of the same species, or more species."""
    outside, inside, after = (names_in(part, is_known) for part in match.groups())
    species = [name for name in inside if _is_species(name, is_known)]
    if species and not any(_is_species(name, is_known) for name in outside):
        return [*species, *after]  # as in `Amsel (Turdus merula)`
    return [*outside, *species, *after]


def _names_in_item(item: str, is_known: IsKnown) -> list[str]:
    """Of text that holds no comma or the like."""
    if is_known(item):
        return [item]
    if match := _BRACKETS.fullmatch(item):
        return _bracketed(match, is_known)
    bare = without_call_type(item)
    if not any(map(str.isalpha, bare)):
        return []  # a count, or only a call type
    if is_known(bare):
        return [bare]
    joined = [without_call_type(part.strip()) for part in _CONJUNCTION.split(bare)]
    if len(joined) > 1 and any(_is_species(part, is_known) for part in joined):
        return list(filter(None, joined))
    # `Common/Arctic Tern` is one doubtful bird, so here every part must be a species.
    parts = [part.strip() for part in bare.split("/")]
    if parts[1:] and all(_is_species(part, is_known) for part in parts):
        return parts
    first, _, second = bare.partition("_")
    if is_scientific(second) and is_known(second):  # where a common name would stand
        return [first, second]
    words = bare.split()  # codes, as BirdCLEF lists them
    return words if all(map(is_known, words)) else [bare]


def names_in(text: str, is_known: IsKnown) -> list[str]:
    """The names in a cell or a line. Text in which no species is recognised stays whole."""
    whole = tidy(text)
    if not whole or is_known(whole):
        return [whole] if whole else []
    items = (tidy(item).strip("[]'\" ") for item in _LIST_MARK.split(_AUTHORITY.sub("", text)))
    names = [name for item in items if item for name in _names_in_item(item, is_known)]
    if not any(_is_species(name, is_known) for name in names):
        return [whole]
    return list(dict.fromkeys(names))
