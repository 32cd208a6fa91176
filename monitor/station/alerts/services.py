"""The services that `alerts.urls` names. Only this file knows Apprise, which is slow to import."""

import logging
import re
from collections import Counter
from typing import NamedTuple

import apprise
from apprise.attachment.memory import AttachMemory

from monitor.common.errors import UsageError
from monitor.common.network import environment_allows_cleartext, how_to_allow_cleartext, is_loopback
from monitor.settings import AlertSettings
from monitor.station.alerts.alert import Notice
from monitor.station.sender import Undelivered

ANSWER_S = 120.0  # a service that is given up on sooner may have sent the alert, which then repeats
_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")

# Its messages quote parts of URLs, and a service's answers.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


class Clip(NamedTuple):
    name: str
    flac: bytes


def _sends_secret_in_clear(plugin: apprise.NotifyBase) -> bool:
    has_choice = plugin.protocol and plugin.secure_protocol
    is_always_encrypted = getattr(plugin, "mode", None) == "cloud"  # ntfy's public server
    if not has_choice or plugin.secure or is_always_encrypted or is_loopback(plugin.host or ""):
        return False
    return any(getattr(plugin, name, None) for name in ("password", "token", "accesstoken"))


class Service:
    def __init__(self, name: str, plugin: apprise.NotifyBase) -> None:
        self.name = name  # its scheme, with a number if an earlier URL has the same
        self.most_characters = int(plugin.body_maxlen)
        self.takes_clips = bool(plugin.attachment_support)
        if plugin.socket_read_timeout == apprise.URLBase.socket_read_timeout:
            plugin.socket_read_timeout = ANSWER_S
        self._apprise = apprise.Apprise(asset=plugin.asset)
        self._apprise.add(plugin)

    def send(self, notice: Notice, clip: Clip | None = None) -> None:
        attachment = clip and AttachMemory(clip.flac, clip.name, "audio/flac")
        with self._apprise.notify(
            notice.body, notice.title, notice.level, apprise.NotifyFormat.TEXT, attach=attachment
        ) as result:
            if result:
                return
            logged = " ".join(entry.message for entry in result.logs())
        if status := _STATUS.search(logged):
            raise Undelivered.answering(int(status[1]))
        raise Undelivered("it cannot be reached, or does not take the alert")


def services_of(settings: AlertSettings) -> list[Service]:
    """A URL that is wrong is told by its number, since any part of it may be a token."""
    # With no limit on a whole call, Apprise starts no thread that could go on sending unseen.
    asset = apprise.AppriseAsset(
        app_id="Songpost",
        app_desc="Songpost",
        image_url_mask="",  # or a phone would fetch Apprise's icon from the web
        async_mode=False,
        service_timeout=0,
    )
    allows_cleartext = settings.allow_cleartext or environment_allows_cleartext("alerts")
    schemes: Counter[str] = Counter()
    services = []
    for number, secret in enumerate(settings.urls, 1):
        url = secret.get_secret_value()
        where = f"URL {number} of alerts.urls"
        plugin = apprise.Apprise.instantiate(url, asset)
        if plugin is None:
            raise UsageError(
                f"{where} is not one that Apprise can use; check it against Apprise's page for "
                "that service, and escape any @ / ? # in a password"
            )
        if _sends_secret_in_clear(plugin) and not allows_cleartext:
            raise UsageError(
                f"{where} would send its password or token in clear; use the scheme that ends "
                f"in s, as in ntfys://, or {how_to_allow_cleartext('alerts')}"
            )
        scheme = url.partition("://")[0].lower()
        schemes[scheme] += 1
        name = scheme if schemes[scheme] == 1 else f"{scheme} {schemes[scheme]}"
        services.append(Service(name, plugin))
    return services
