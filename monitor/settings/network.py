"""The settings of the broker and the dashboard, with their passwords."""

import os
import re
from typing import Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr, field_validator

from monitor.common.config import Config
from monitor.common.errors import UsageError
from monitor.common.text import read_text, tidy
from monitor.settings.values import UserPath

MQTT_PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883}
LONGEST_TEXT_BYTES = 65_535  # that MQTT can carry
UNSENDABLE = "it is over 64 kB, or holds bytes that are not text; type it again"


def _is_sendable(text: str) -> bool:
    return not re.search(r"[\x00\ud800-\udfff]", text) and len(text.encode()) <= LONGEST_TEXT_BYTES


class Secrets(Config):
    password: SecretStr | None = None
    """The password itself. Prefer `password_file`, so that the settings file can be shared."""

    password_file: UserPath | None = None
    """A file that holds only the password. It wins over `password` and over the environment."""

    def secret(self, variable: str) -> str | None:
        """The password from the file, the key or the environment, in that order."""
        password = self._given_password(variable)
        if password and not _is_sendable(password):
            raise UsageError(f"the password (or {variable}) cannot be used: {UNSENDABLE}")
        return password

    def _given_password(self, variable: str) -> str | None:
        if self.password_file:
            password = read_text(self.password_file).strip("\r\n")
            if not tidy(password):
                raise UsageError(
                    f"{self.password_file} is empty; write the password in it, "
                    "or remove password_file from the settings"
                )
            return password
        if self.password:
            return self.password.get_secret_value()
        return os.environ.get(variable) or None


def _is_broker_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        host = (parts.hostname or "").encode("idna")
        port = parts.port
    except ValueError:
        return False
    has_split_password = "@" in parts.path + parts.query + parts.fragment
    return parts.scheme in MQTT_PORTS and bool(host) and port != 0 and not has_split_password


class MqttSettings(Secrets):
    url: SecretStr | None = None
    """The broker's address, such as `mqtt://host:1883`, or `mqtts://host:8883` for an encrypted
    link. With none, the broker on this machine is used, and one is started if there is none."""

    username: str | None = None
    """The name under which the station logs in to the broker."""

    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    """The version of MQTT. `auto` uses 5 where the broker has it, since only 5 tells the station
    when a message is refused."""

    ca_file: UserPath | None = None
    """The certificate of the authority that signed the broker's own. By default the system's
    authorities are trusted."""

    cert_file: UserPath | None = None
    """The station's own certificate, for a broker that asks for one."""

    key_file: UserPath | None = None
    """The private key that goes with `cert_file`, without a passphrase."""

    allow_cleartext: bool = False
    """Send the password to another machine over `mqtt://`, where anyone on the network can read
    it. By default that is refused."""

    keepalive_s: int = Field(default=15, ge=2, le=3600)
    """Seconds between signs of life on a quiet link. The broker calls the station offline after one
    and a half times this long without one."""

    max_rate_hz: float = Field(default=500, gt=0)
    """The most messages to send in a second, when catching up after the broker was out of reach."""

    broker_autosave_s: float = Field(default=0, ge=0, le=300)
    """The broker's `autosave_interval`. The station keeps each message until the broker has had
    time to save it, and sends it again if the broker crashes sooner."""

    home_assistant: bool = False
    """Make the station appear by itself as a device in Home Assistant."""

    birdnet_topic: str | None = Field(default=None, pattern=r"^[^#+\x00]+$")
    """Also publish each detection on this topic in BirdNET-Go's format, for dashboards built for
    that program."""

    @field_validator("username", "birdnet_topic")
    @classmethod
    def _check_text(cls, text: str | None) -> str | None:
        if text and not _is_sendable(text):
            raise ValueError(UNSENDABLE)
        return text

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        text = url.get_secret_value()
        if "://" not in text:
            text = f"mqtt://{text}"
        if not _is_sendable(unquote(text)):
            raise ValueError(UNSENDABLE)
        if not _is_broker_url(text):
            raise ValueError(
                "write it as mqtt://host:1883 or mqtts://host:8883, with any / ? # in a password escaped"
            )
        return SecretStr(text)


class DashboardSettings(Secrets):
    enabled: bool = True
    """Whether a running station serves its web pages."""

    host: str = "127.0.0.1"
    """The address to serve on. The default can be opened only on this machine; `0.0.0.0` opens it
    to the network, and needs a password, and `cert_file` or `allow_cleartext`."""

    port: int = Field(default=8470, ge=0, le=65535)
    """The number after the colon in the dashboard's address."""

    cert_file: UserPath | None = None
    """A certificate with which to serve `https://`, so that the password is encrypted."""

    key_file: UserPath | None = None
    """The private key that goes with `cert_file`, without a passphrase."""

    allow_cleartext: bool = False
    """Ask other machines for the password over plain `http://`, where anyone on the network can
    read it. By default they are turned away."""
