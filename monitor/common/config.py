"""Reading and checking any tree of options: settings, recipes, manifests and API queries.

This is only the machinery. What a station can be told is in `monitor.settings`.
"""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from monitor.common.errors import UsageError
from monitor.common.text import read_text

MOST_PROBLEMS_SHOWN = 5
FALSE_SPACES = {"\t": "a tab", "\xa0": "a no-break space"}


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A clause that names the nearest known spelling, or nothing."""
    nearest = get_close_matches(name, list(known), n=1, cutoff=cutoff)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


class Config(BaseModel):
    """An immutable tree of options in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}{suggestion(str(key), cls.model_fields, 0)}")
        return given


def validated[C: Config](kind: type[C], given: object, origin: object) -> C:
    """Build `kind`, or raise one line that names `origin` and the keys but no value."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problems = []
        for item in error.errors()[:MOST_PROBLEMS_SHOWN]:
            key = ".".join(map(str, item["loc"]))
            message = item["msg"].removeprefix("Value error, ")
            problems.append(f"{key}: {message}" if key else message)
        raise UsageError(f"{origin}: {'; '.join(problems)}") from None


def _false_space_error(path: Path, line: int, character: str) -> UsageError:
    return UsageError(
        f"{path}, line {line}: {FALSE_SPACES[character]} stands where YAML needs a plain space; "
        "type a space instead, or put quotes around a value that really holds one"
    )


def _check_no_break_spaces(path: Path, text: str) -> None:
    """Refuse one that poses as layout. YAML would take it for a part of a key or a value."""
    import yaml

    with_plain_spaces = text.replace("\xa0", " ")  # only to learn where the values lie
    values = [
        range(token.start_mark.index, token.end_mark.index)
        for token in yaml.scan(with_plain_spaces)
        if isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark
    ]
    for match in re.finditer("\xa0", text):
        at = match.start()
        line_so_far = text[text.rfind("\n", 0, at) + 1 : at]
        is_in_comment = re.search(r"(^|\s)#", line_so_far)
        if not is_in_comment and not any(at in value for value in values):
            raise _false_space_error(path, text.count("\n", 0, at) + 1, "\xa0")


def _syntax_error(path: Path, text: str, error: Exception) -> UsageError:
    """Names the line without quoting it, as the library does, since it may hold a password."""
    advice = "not valid YAML; check the indentation and quotes"
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return UsageError(f"{path}: {advice}")
    character = text[mark.index : mark.index + 1]
    if character in FALSE_SPACES:
        return _false_space_error(path, mark.line + 1, character)
    return UsageError(f"{path}, line {mark.line + 1}: {advice}")


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file, without the keys that have no value."""
    import yaml

    class Loader(yaml.SafeLoader):
        """Leaves scalars as text for their fields to read, so `007` and `no` stay as typed."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            keys = [key.value for key, _ in node.value]
            for key, _ in node.value:
                if keys.count(key.value) > 1:
                    line = key.start_mark.line + 1
                    raise UsageError(f"{path}, line {line}: {key.value!r} is set twice")
            return super().construct_mapping(node, deep)

    for kind in ("bool", "int", "float", "timestamp"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: node.value)
    text = read_text(path)
    try:
        if "\xa0" in text:
            _check_no_break_spaces(path, text)
        content = yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise _syntax_error(path, text, error) from None
    if content is None:
        return {}
    if not isinstance(content, dict):
        raise UsageError(f"{path} must hold `key: value` lines")
    return {key: value for key, value in content.items() if value is not None}
