"""Typed configuration: the base of settings, recipes and manifests, and its error messages."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from monitor.common.errors import UsageError
from monitor.common.text import read_text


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
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}{suggestion(str(key), cls.model_fields, 0)}")
        return given


C = TypeVar("C", bound=Config)


def validated(kind: type[C], given: object, origin: object) -> C:
    """Build `kind`, or raise one line that names `origin` and the keys but no value."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problems = (
            (".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, "))
            for item in error.errors()
        )
        lines = [f"{key}: {message}" if key else message for key, message in problems]
        raise UsageError(f"{origin}: {'; '.join(lines[:5])}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file. An empty file is an empty mapping."""
    import yaml

    class Loader(yaml.SafeLoader):
        """Leaves scalars as text for their fields to read, so `007` and `no` stay as typed."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            keys = [key.value for key, _ in node.value]
            for key, _ in node.value:
                if keys.count(key.value) > 1:
                    raise UsageError(
                        f"{path}, line {key.start_mark.line + 1}: {key.value!r} is set twice"
                    )
            return super().construct_mapping(node, deep)

    for kind in ("bool", "int", "float", "timestamp"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: node.value)
    try:
        content = yaml.load(read_text(path).replace("\xa0", " ").expandtabs(2), Loader)
    except yaml.YAMLError as error:
        # The library's own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else str(path)
        raise UsageError(f"{where}: not valid YAML; check the indentation and quotes") from None
    if content is not None and not isinstance(content, dict):
        raise UsageError(f"{path} must hold `key: value` lines")
    return {key: value for key, value in (content or {}).items() if value is not None}
