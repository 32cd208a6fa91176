"""Keeping a recorder's place out of messages, when it has written that in its files' names."""

import re

from monitor.common.place import PLACE_IN_NAME

MASK = "hidden"
_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')


def without_places(payload: str) -> str:
    """Only the payload's texts are changed, so that no list of numbers passes for a place."""
    if not PLACE_IN_NAME.search(payload):
        return payload
    return _JSON_TEXT.sub(lambda text: PLACE_IN_NAME.sub(MASK, text[0]), payload)
