"""The generated pages of the manual."""

from typing import Literal

import pytest
from pydantic import Field

from docs.generate import pages, tables
from monitor.common.config import Config


class Named(Config):
    name: str
    """What it is
    called."""


class Perch(Named):
    """Where a bird sits."""

    height_m: float = Field(default=2.0, gt=0, le=50)
    """Above the ground."""


class Garden(Config):
    kind: Literal["wild", "tidy"] = "wild"
    """How it is kept."""
    perches: tuple[Perch, ...] = ()
    """Its perches."""


class Undescribed(Garden):
    ponds: int = 0


def test_the_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is stale: make reference"


def test_each_field_has_its_values_default_and_description_at_any_depth():
    lines = list(tables(Garden))
    assert "| `kind` | `wild`, `tidy` | `wild` | How it is kept. |" in lines
    assert "| [`perches`](#perches) | list | `[]` | Its perches. |" in lines
    assert lines[lines.index("## `perches`") + 2] == "Where a bird sits."
    assert "| `name` | text | required | What it is called. |" in lines
    assert "| `height_m` | number (above 0, up to 50) | `2` | Above the ground. |" in lines


def test_a_field_without_a_description_is_refused():
    with pytest.raises(ValueError, match="Undescribed needs a docstring under ponds"):
        list(tables(Undescribed))
