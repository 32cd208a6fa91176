"""Connecting to a broker."""

import subprocess
from contextlib import closing

import pytest

from monitor.mqtt import connection
from monitor.mqtt.broker import Broker
from monitor.mqtt.connection import BrokerError
from monitor.settings import MqttSettings
from tests.support import Mosquitto, program
from tests.support.certificates import certificates


def test_tls_is_verified_and_takes_a_client_certificate(tmp_path, running):
    for name in ("server", "client", "stranger"):
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        subprocess.run(
            [program("openssl"), *request.split()], cwd=tmp_path, check=True, capture_output=True
        )
    lines = f"certfile {tmp_path}/server.pem\nkeyfile {tmp_path}/server.key\ncafile {tmp_path}/client.pem\nrequire_certificate true\nallow_anonymous true"
    broker = running(Mosquitto(tmp_path, lines))
    ours = {"cert_file": tmp_path / "client.pem", "key_file": tmp_path / "client.key"}

    def connect(host="127.0.0.1", trusting="server", **settings):
        url = f"mqtts://{host}:{broker.port}"
        own = MqttSettings(url=url, ca_file=tmp_path / f"{trusting}.pem", **settings)
        return connection.connect(Broker.of(own), "test")

    with closing(connect(**ours)) as line:
        assert line.is_v5
    for wrong in ({"trusting": "stranger"}, {"host": "localhost"}):
        with pytest.raises(BrokerError, match="not trusted"):
            connect(**wrong, **ours)
    with pytest.raises(BrokerError, match="certificate"):
        connect()


def test_an_authority_made_as_mosquittos_manual_says_is_trusted(tmp_path, running):
    tls = certificates(tmp_path / "tls")
    lines = f"certfile {tls.cert}\nkeyfile {tls.key}\nallow_anonymous true"
    broker = running(Mosquitto(tmp_path, lines))
    settings = MqttSettings(url=f"mqtts://localhost:{broker.port}", ca_file=tls.authority)
    with closing(connection.connect(Broker.of(settings), "test")) as line:
        assert line.subscribe(["songpost/#"])
