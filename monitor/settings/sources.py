"""The settings of one source of audio."""

from typing import Any

from pydantic import SecretStr, model_validator

from monitor.common.config import Config
from monitor.settings.values import Channels, Slug, UserPath


def is_microphone(spec: str) -> bool:
    return spec == "mic" or spec.startswith("mic:")


def is_address(spec: str) -> bool:
    return "://" in spec


class SourceSettings(Config):
    name: Slug | None = None
    """What this source is called in records and topics, such as `pond`. By default it is called
    after its kind: `mic`, `stream`, `folder` or `file`, and keeps that name when the list is
    reordered."""

    spec: SecretStr
    """What to listen to: `mic`, `mic:NAME`, an `rtsp://` or `http(s)://` address, a folder that a
    recorder fills, or a file."""

    channels: Channels = ()
    """The channels to listen to, counted from 1. By default those of the station's `channels`, or
    else a microphone's first, and all of any other source."""

    ca_file: UserPath | None = None
    """For `https://` and `rtsps://`: the certificate of the authority that signed the stream's
    own. By default the system's authorities are trusted."""

    allow_cleartext: bool = False
    """Send the address's password to another machine over `rtsp://` or `http://`, where anyone on
    the network may read it. By default that is refused."""

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        return {"spec": given} if isinstance(given, str) else given
