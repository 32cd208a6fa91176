"""The languages in which birds' names are installed. They belong to no model, and serve every one."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from monitor.common.errors import SongpostError
from monitor.common.files import atomic_write
from monitor.common.language_codes import base_language, language_code
from monitor.models.name_files import by_species, read_names

HOW_TO_GET = "`songpost setup` or `songpost models pull birdnet-2.4`"
_LABEL_FILE = re.compile(r"(?:.*_labels_)?([a-z]{2}(?:[_-][a-z]{2})?)\.txt", re.IGNORECASE)
# The variety that stands for a language, where there are several.
_USUAL_VARIETIES = {"en": "en_us", "pt": "pt_br", "zh": "zh_cn"}


def _folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("songpost", appauthor=False) / "names"


def installed_languages() -> list[str]:
    return sorted(path.stem for path in _folder().glob("[a-z]*.json"))


def install_language(code: str, names: Mapping[str, str]) -> None:
    """`names` are by scientific name. Species that only an earlier source named are kept."""
    code = language_code(code)
    earlier: dict[str, str] = {}
    with suppress(SongpostError):  # there is none, or a damaged one is replaced
        earlier = installed_names(code)
    named = {species: name for species, name in names.items() if name and name != species}
    content = json.dumps(earlier | by_species(named), ensure_ascii=False, indent=0)
    _folder().mkdir(parents=True, exist_ok=True)
    with atomic_write(_folder() / f"{code}.json") as partial:
        partial.write_text(content, encoding="utf-8")


def install_label_files(folder: Path) -> list[str]:
    """Install BirdNET's translations, such as `labels/de.txt`, from anywhere under a folder."""
    codes = []
    for path in sorted(folder.rglob("*.txt")):
        match = _LABEL_FILE.fullmatch(path.name)
        if not match or path.name.startswith("."):
            continue
        if names := read_names(path, is_published=True):
            install_language(match[1], names)
            codes.append(language_code(match[1]))
    return codes


def installed_names(code: str) -> dict[str, str]:
    """Common names under `species_key`."""
    path = _folder() / f"{code}.json"
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise SongpostError(f"{path} is damaged; get it again with {HOW_TO_GET}") from None


def find_language(typed: str) -> str | None:
    """The installed language that serves a code best: itself, or else another variety of it."""
    code = language_code(typed)
    language = base_language(code)
    installed = installed_languages()
    varieties = [each for each in installed if base_language(each) == language]
    candidates = [code, language, _USUAL_VARIETIES.get(language), *varieties]
    return next((each for each in candidates if each in installed), None)


def what_is_missing(typed: str) -> str | None:
    """Why names cannot be shown in a language, and how to get them. None if they can."""
    code = language_code(typed)
    is_models_own = base_language(code) == "en" and code != "en_uk"
    if is_models_own or find_language(code):
        return None
    own_file = "give a file of your own with --species-names"
    if installed := installed_languages():
        return f"there are no names in {typed!r}; choose from {', '.join(installed)}, or {own_file}"
    return f"no names in {typed!r} are installed; get them with {HOW_TO_GET}, or {own_file}"
