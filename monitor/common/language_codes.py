"""The codes of languages, as people type them and as BirdNET names its label files."""

import re

from monitor.common.errors import UsageError

_CODE = re.compile(r"([a-z]{2,3})(?:[_-]([a-z0-9]{2,4}))?(?:[.@].*)?")
_SYNONYMS = {"en_gb": "en_uk", "in": "id", "nb": "no", "nn": "no"}
_THREE_LETTERS = dict(
    re.findall(
        r"(\w+):(\w+)",
        """af:afr ar:ara bg:bul ca:cat cs:ces cy:cym da:dan de:deu el:ell en:eng es:spa et:est
        eu:eus fa:fas fi:fin fr:fra ga:gle he:heb hi:hin hr:hrv hu:hun id:ind is:isl it:ita
        ja:jpn ko:kor lt:lit lv:lav mi:mri ml:mal nl:nld no:nor pl:pol pt:por ro:ron ru:rus
        sk:slk sl:slv sr:srp sv:swe th:tha tr:tur uk:ukr vi:vie zh:zho""",
    )
)


def language_code(typed: str) -> str:
    """One spelling of a code or a locale: `pt_br` for `pt-BR` and for `pt_BR.UTF-8`."""
    match = _CODE.fullmatch(typed.strip().lower())
    if match is None:
        raise UsageError(f"write the language {typed!r} as its code, such as de, fr or en_uk")
    language, region = match.groups()
    language = _SYNONYMS.get(language, language)
    code = f"{language}_{region}" if region else language
    return _SYNONYMS.get(code, code)


def base_language(code: str) -> str:
    return code.partition("_")[0]


def three_letter_code(code: str | None) -> str:
    """As in ISO 639-3, which has `und` for a language that is not known."""
    language = base_language(code or "")
    return language if len(language) == 3 else _THREE_LETTERS.get(language, "und")
