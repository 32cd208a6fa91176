"""A broker's address, login and certificates, worked out from the settings."""

import ssl
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote, urlsplit

from monitor.common.errors import UsageError
from monitor.common.network import (
    environment_allows_cleartext,
    how_to_allow_cleartext,
    is_loopback,
    tls_context,
)
from monitor.settings import MQTT_PORTS, MqttSettings

DEFAULT_URL = "mqtt://127.0.0.1:1883"
PASSWORD_VARIABLE = "SONGPOST_MQTT_PASSWORD"


def _broker_tls(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = tls_context(settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise UsageError(f"cannot load mqtt's ca_file, cert_file or key_file: {error}") from None
    return context


def _check_cleartext(settings: MqttSettings, host: str) -> None:
    if not (is_loopback(host) or settings.allow_cleartext or environment_allows_cleartext("mqtt")):
        raise UsageError(
            f"the password would go to the broker at {host} in clear; use mqtts://, or "
            + how_to_allow_cleartext("mqtt")
        )


@dataclass(frozen=True)
class Broker:
    """Where and how to connect. As text it is `host:port`, with no login."""

    settings: MqttSettings
    host: str
    port: int
    login: tuple[str, str | None] | None  # user and password
    tls: ssl.SSLContext | None

    @classmethod
    def of(cls, settings: MqttSettings) -> Self:
        url = urlsplit(settings.url.get_secret_value() if settings.url else DEFAULT_URL)
        user = unquote(url.username) if url.username else settings.username
        password = unquote(url.password) if url.password else settings.secret(PASSWORD_VARIABLE)
        is_encrypted = MQTT_PORTS[url.scheme] == MQTT_PORTS["mqtts"]
        if not is_encrypted and (settings.ca_file or settings.cert_file):
            raise UsageError(
                "mqtt has certificates but its URL is not encrypted; begin it with mqtts://"
            )
        if password and not user:
            raise UsageError("mqtt has a password but no user; set mqtt.username")
        if password and not is_encrypted:
            _check_cleartext(settings, url.hostname or "")
        return cls(
            settings=settings,
            host=url.hostname or "",
            port=url.port or MQTT_PORTS[url.scheme],
            login=(user, password) if user else None,
            tls=_broker_tls(settings) if is_encrypted else None,
        )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"
