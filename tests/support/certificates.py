"""Certificates for servers on loopback."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.needs import program

NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


class Certificates(NamedTuple):
    authority: Path
    cert: Path
    key: Path


def certificates(folder, name="localhost"):
    """As Mosquitto's manual makes them: with no key usage, and the host only as the common name."""
    folder.mkdir(exist_ok=True)
    for command in (
        f"req -x509 {NEW_KEY} -extensions v3_ca -subj /CN=authority -keyout ca.key -out ca.pem",
        f"req {NEW_KEY} -subj /CN={name} -keyout own.key -out own.csr",
        "x509 -req -in own.csr -CA ca.pem -CAkey ca.key -CAcreateserial -out own.pem",
    ):
        arguments = [program("openssl"), *command.split()]
        subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    return Certificates(folder / "ca.pem", folder / "own.pem", folder / "own.key")
