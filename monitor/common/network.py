"""What may cross a network: no password goes to another machine in clear, unless the user asks."""

import ipaddress
import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import ssl

CLEARTEXT_VARIABLE = "SONGPOST_ALLOW_CLEARTEXT"

Link = Literal["mqtt", "dashboard", "sources", "alerts"]


def is_loopback(host: str) -> bool:
    """No name is looked up, since its address could change before it is used."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.casefold() == "localhost"


def tls_context(authorities: Path | str | None) -> "ssl.SSLContext":
    """It checks a server's certificate and name, against the system's authorities if given none."""
    import ssl

    context = ssl.create_default_context(cafile=authorities)
    # An authority made as Mosquitto's manual says has no key usage, which strictness asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def environment_allows_cleartext(link: Link) -> bool:
    """The variable lists links, as in `mqtt,dashboard`, for those who use no settings file."""
    return link in os.environ.get(CLEARTEXT_VARIABLE, "").replace(",", " ").split()


def how_to_allow_cleartext(link: Link) -> str:
    return (
        f"on a network that you trust, set `allow_cleartext: true` under {link}, "
        f"or {CLEARTEXT_VARIABLE}={link}"
    )
