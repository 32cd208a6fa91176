"""Reading and checking any tree of options: settings, recipes, manifests and API queries.

This is only the machinery. What a station can be told is in `monitor.settings`.
"""

import math
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAliasType, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from monitor.common.errors import UsageError
from monitor.common.numbers import UNITS, AmbiguousNumber, number
from monitor.common.text import read_text

MOST_PROBLEMS_SHOWN = 5
FALSE_SPACES = {"\t": "a tab", "\xa0": "a no-break space"}


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A clause that names the nearest known spelling, or nothing."""
    nearest = get_close_matches(name, list(known), n=1, cutoff=cutoff)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


class _Quantity(NamedTuple):
    """How the numbers of one field are read."""

    unit: str
    doubtful: str  # the marks that may set off thousands
    is_list: bool = False

    def read(self, value: Any) -> Any:
        """Text as a number. What is no number at all is left for the field's own check."""
        if self.is_list:  # its field may have a short form of its own, such as `1,3`
            item = self._replace(is_list=False)
            return list(map(item.read, value)) if isinstance(value, list) else value
        if not isinstance(value, str):
            return value
        try:
            amount = number(value, self.unit, doubtful=self.doubtful)
        except AmbiguousNumber as error:
            raise ValueError(f"{value!r} {error}") from None
        except ValueError:
            return value
        return value if value.isdigit() else amount  # a long whole number stays exact


def _plain_types(annotation: Any) -> set[Any]:
    """The types in a union or a tuple of them, and `tuple` itself if there is one."""
    if isinstance(annotation, TypeAliasType):
        return _plain_types(annotation.__value__)
    parts = get_args(annotation)
    if get_origin(annotation) is Annotated:
        parts = parts[:1]
    if not parts:
        return {annotation} - {type(None), Ellipsis}
    return ({get_origin(annotation)} & {tuple}).union(*map(_plain_types, parts))


@cache
def _quantities(kind: type[BaseModel]) -> dict[str, _Quantity]:
    """The fields that hold numbers. A field's name ends in its unit."""
    quantities = {}
    for name, field in kind.model_fields.items():
        types = _plain_types(field.annotation)
        if not types or not types <= {int, float, tuple}:
            continue
        most = min((limit.le for limit in field.metadata if hasattr(limit, "le")), default=math.inf)
        ending = name.rpartition("_")[2]
        unit = ending if ending in UNITS else ""
        doubtful = "," if most >= 1000 else ""
        if float not in types:
            doubtful = ".,"
        elif most == 1:
            unit = unit or "share"
        quantities[name] = _Quantity(unit, doubtful, is_list=tuple in types)
    return quantities


class Config(BaseModel):
    """An immutable tree of options in which an unknown key is an error.

    Numbers may be given as text, in any form that `number` reads.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}{suggestion(str(key), cls.model_fields, 0)}")
        read = dict(given)
        for key, quantity in _quantities(cls).items():
            if key in read:
                try:
                    read[key] = quantity.read(read[key])
                except ValueError as error:
                    raise ValueError(f"{key}: {error}") from None
        return read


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


def _check_commas(path: Path, node: Any) -> None:
    """Between brackets YAML ends a value at any comma, so `{quota_mb: 2,000}` would give 2."""
    import yaml

    is_mapping = isinstance(node, yaml.MappingNode)
    items = list(chain.from_iterable(node.value)) if is_mapping else node.value
    # In a list, only a leading zero tells the rest of a number from the next one.
    rest_of_number = r"\d+" if is_mapping else r"0\d+"
    for first, second in pairwise(items):
        is_joined = node.flow_style and second.start_mark.index == first.end_mark.index + 1
        if not is_joined or not isinstance(first.value, str) or not isinstance(second.value, str):
            continue
        if first.value[-1:].isdigit() and re.fullmatch(rest_of_number, second.value):
            raise UsageError(
                f"{path}, line {second.start_mark.line + 1}: a comma between brackets splits a "
                "number in two; write it with a decimal point and no thousands mark"
            )


def _syntax_error(path: Path, text: str, error: Exception) -> UsageError:
    """Names the line without quoting it, as the library does, since it may hold a password."""
    advice = "not valid YAML; check the indentation and quotes"
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return UsageError(f"{path}: {advice}")
    if "recursive" in getattr(error, "problem", ""):
        advice = "an alias (*) stands within the value that it names; write the value out"
    character = text[mark.index : mark.index + 1]
    if character in FALSE_SPACES:
        return _false_space_error(path, mark.line + 1, character)
    return UsageError(f"{path}, line {mark.line + 1}: {advice}")


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file, without the keys that have no value."""
    import yaml

    class Loader(yaml.SafeLoader):
        """Leaves scalars as text for their fields to read, so `007` and `no` stay as typed."""

        def construct_document(self, node: yaml.Node) -> Any:
            return self.construct_object(node, deep=True)  # refuses an alias within itself

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            keys = [key.value for key, _ in node.value]
            for key, _ in node.value:
                if keys.count(key.value) > 1:
                    line = key.start_mark.line + 1
                    raise UsageError(f"{path}, line {line}: {key.value!r} is set twice")
            _check_commas(path, node)
            return super().construct_mapping(node, deep)

        def construct_sequence(self, node: yaml.SequenceNode, deep: bool = False) -> list[Any]:
            _check_commas(path, node)
            return super().construct_sequence(node, deep)

    for kind in ("bool", "int", "float", "timestamp"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: node.value)
    text = read_text(path)
    try:
        if "\xa0" in text:
            _check_no_break_spaces(path, text)
        content = yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise _syntax_error(path, text, error) from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply to be settings or a recipe") from None
    if content is None:
        return {}
    if not isinstance(content, dict):
        raise UsageError(f"{path} must hold `key: value` lines")
    return {key: value for key, value in content.items() if value is not None}
