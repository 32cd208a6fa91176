"""The kinds of value that settings take, each read as people type it."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from monitor.common.files import user_path
from monitor.common.language_codes import language_code
from monitor.common.text import tidy
from monitor.common.zones import find_zone


def slug(text: str) -> str:
    """A name that is safe as one level of a topic."""
    name = re.sub(r"[^\w-]+", "-", tidy(text).lower()).strip("-")[:64]
    if not name:
        raise ValueError("needs a letter or a digit")
    return name


def _channel_list(given: object) -> object:
    """`2` and `1,3` are short for lists."""
    return re.split(r"[,;\s]+", str(given).strip()) if isinstance(given, str | int) else given


Slug = Annotated[str, AfterValidator(slug)]
LanguageCode = Annotated[str, AfterValidator(language_code)]
UserPath = Annotated[Path, AfterValidator(user_path)]
ZoneName = Annotated[str, AfterValidator(lambda name: find_zone(name).key)]
Channels = Annotated[tuple[Annotated[int, Field(ge=1, le=64)], ...], BeforeValidator(_channel_list)]
