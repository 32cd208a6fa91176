"""Writes the references for commands, settings and recipe options, from the code that reads them.

Run it with `make reference`. A field's description is the string literal under it. Those are read
from the source here, so that no command pays for them when it starts.
"""

import ast
import inspect
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

import typer
import yaml
from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from monitor.cli.main import _build
from monitor.common.files import atomic_write
from monitor.settings import Settings
from train.recipe import Recipe

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by `make reference`. Edit the code's descriptions, or docs/generate.py. -->"
KINDS = {
    bool: "`true` or `false`",
    int: "whole number",
    float: "number",
    str: "text",
    SecretStr: "text",
    Path: "path",
}
LIMITS = {
    "ge": "from",
    "gt": "above",
    "le": "up to",
    "lt": "below",
    "multiple_of": "a multiple of",
    "min_length": "at least",
    "max_length": "at most",
}

SHARED_FROM = 3  # a flag that this many commands have is described once

COMMANDS_INTRODUCTION = """\
# Commands

`songpost --help` lists the commands, and `songpost --version` shows the release. Data goes to
standard output, and progress to standard error.

| Exit status | Meaning |
|---|---|
| 0 | All was done |
| 1 | Some input or check failed |
| 2 | Wrong usage or settings |
| 130 | A replay or a survey was interrupted |
"""
SETTINGS_INTRODUCTION = """\
# Settings

Settings go in one YAML file. Every command that takes `--config` reads the default file unless you name
another: on Linux `~/.config/songpost/songpost.yaml`, which [`songpost setup`](../how-to/set-up.md) writes.
[deploy/songpost.yaml](../../deploy/songpost.yaml) shows every key.

- Every key is optional, and a [flag](commands.md) overrides the file.
- An unknown key is an error that names the nearest known one.
- A relative path is relative to the settings file.
"""
RECIPE_INTRODUCTION = """\
# Recipe options

A recipe is a YAML file that says which networks to train, and how.
[Train a model](../how-to/train.md#change-a-recipe) shows how to write one. A pair such as
`[-15, 0]` is a range from which each example draws a value, unless its description says otherwise.

Two keys build a recipe on another, and are applied before the options below are read:

| Key | Meaning |
|---|---|
| `base` | A shipped recipe's name, or a file. Its members come first, and your `members` follow. |
| `every_member` | Options that change every member of the base. Mappings are merged key by key, and a list is replaced. |
"""


def descriptions(section: type[BaseModel]) -> dict[str, str]:
    """The docstring of each field that has one, inherited fields included, on one line."""
    found = {}
    for ancestor in reversed(section.__mro__[: section.__mro__.index(BaseModel)]):
        (definition,) = ast.parse(inspect.getsource(ancestor)).body
        assert isinstance(definition, ast.ClassDef)
        for field, below in pairwise(definition.body):
            match field, below:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


def _is_section(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _section_in(annotation: Any) -> type[BaseModel] | None:
    """The class of the section, or of the list of sections, that a field holds."""
    return next(filter(_is_section, [annotation, *get_args(annotation)]), None)


def _kind(annotation: Any) -> str:
    """What may be typed for a field, in words."""
    origin = get_origin(annotation)
    parts = get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        return _kind(annotation.__value__)
    if origin is Annotated:
        return _kind(parts[0])
    if origin is Literal:
        return ", ".join(f"`{part}`" for part in parts)
    if origin in (Union, UnionType):
        return " or ".join(_kind(part) for part in parts if part is not NoneType)
    if origin is tuple:
        return "list" if parts[-1] is Ellipsis else f"{len(parts)} numbers"
    if origin is dict:
        return "mapping"
    return "section" if _is_section(annotation) else KINDS[annotation]


def _values(field: FieldInfo) -> str:
    limits = [
        f"{words} {getattr(constraint, name):g}"
        for name, words in LIMITS.items()
        for constraint in field.metadata
        if hasattr(constraint, name)
    ]
    kind = _kind(field.annotation)
    return f"{kind} ({', '.join(limits)})" if limits else kind


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None or isinstance(value, BaseModel):
        return ""
    if isinstance(value, float):
        return f"`{value:g}`"
    in_a_list = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1000)
    return f"`{in_a_list.strip()[1:-1]}`"


def _anchor(path: tuple[str, ...]) -> str:
    """As GitHub makes it from the heading, without the dots."""
    return "".join(path)


def _row(path: tuple[str, ...], field: FieldInfo, description: str) -> str:
    key = f"`{path[-1]}`"
    if _section_in(field.annotation):
        key = f"[{key}](#{_anchor(path)})"
    cells = (key, _values(field), _default(field), description.replace("|", r"\|"))
    return f"| {' | '.join(cells)} |"


def tables(section: type[BaseModel], path: tuple[str, ...] = ()) -> Iterator[str]:
    """The lines of a section's table, and then those of each section inside it."""
    described = descriptions(section)
    if missing := [name for name in section.model_fields if name not in described]:
        raise ValueError(f"{section.__name__} needs a docstring under {', '.join(missing)}")
    yield f"## `{'.'.join(path)}`" if path else "## Top level"
    yield ""
    if path and section.__doc__:
        summary = inspect.cleandoc(section.__doc__).partition("\n\n")[0]
        yield " ".join(summary.split())
        yield ""
    yield "| Key | Values | Default | Meaning |"
    yield "|---|---|---|---|"
    for name, field in section.model_fields.items():
        yield _row((*path, name), field, described[name])
    for name, field in section.model_fields.items():
        if inner := _section_in(field.annotation):
            yield ""
            yield from tables(inner, (*path, name))


def _commands(group: Any, words: str) -> Iterator[tuple[str, Any]]:
    """Each command with the words that call it, such as `songpost models pull`."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{words} {name}")
        else:
            yield f"{words} {name}", command


def _flag(parameter: Any) -> str:
    is_option = parameter.param_type_name == "option"
    return f"`{parameter.opts[0] if is_option else parameter.name.upper()}`"


def _flag_row(parameter: Any) -> str:
    annotation = parameter.type_descriptor.annotation
    sentences = [parameter.help]
    if get_origin(annotation) is Literal:
        sentences.append(f"One of {_kind(annotation)}.")
    default = ""
    if parameter.required:
        default = "required"
    elif parameter.default is not None and annotation is not bool:
        default = f"`{parameter.default}`"
    return f"| {_flag(parameter)} | {default} | {' '.join(filter(None, sentences))} |"


def _flag_table(rows: list[str]) -> list[str]:
    return ["", "| Argument or flag | Default | Meaning |", "|---|---|---|", *rows] if rows else []


def command_sections() -> Iterator[str]:
    """The lines of a section for each command, and then of one for the flags that they share."""
    commands = dict(_commands(typer.main.get_command(_build("")), "songpost"))
    uses = Counter(_flag_row(each) for command in commands.values() for each in command.params)
    shared_rows = [row for row, count in uses.items() if count >= SHARED_FROM]
    for words, command in commands.items():
        own = [each for each in command.params if _flag_row(each) not in shared_rows]
        shared = [_flag(each) for each in command.params if each not in own]
        yield from (f"## `{words}`", "", command.help)
        yield from _flag_table([_flag_row(each) for each in own])
        if shared:
            yield from ("", f"[Shared flags](#shared-flags): {', '.join(shared)}.")
        yield ""
    yield "## Shared flags"
    yield from _flag_table(sorted(shared_rows))


def _page(introduction: str, lines: Iterator[str]) -> str:
    return "\n".join([NOTICE, "", introduction, *lines, ""])


def pages() -> dict[Path, str]:
    """What each generated page should hold."""
    return {
        FOLDER / "commands.md": _page(COMMANDS_INTRODUCTION, command_sections()),
        FOLDER / "settings.md": _page(SETTINGS_INTRODUCTION, tables(Settings)),
        FOLDER / "recipe-options.md": _page(RECIPE_INTRODUCTION, tables(Recipe)),
    }


if __name__ == "__main__":
    for page, text in pages().items():
        with atomic_write(page) as partial:
            partial.write_text(text, encoding="utf-8")
