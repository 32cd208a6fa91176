"""The dashboard's server: its encryption, and its return after a fault."""

import urllib.request

import pytest
import uvicorn

from monitor.common.errors import UsageError
from monitor.common.network import tls_context
from tests.support import request
from tests.support.certificates import certificates


def test_a_server_that_dies_is_started_again(served, monkeypatch, caplog):
    def die_once(*_):
        monkeypatch.undo()
        raise SystemExit(1)

    monkeypatch.setattr(uvicorn.Server, "run", die_once)
    assert request(served(), "/api/stations")[0] == 200
    assert "starting it again" in caplog.text


def test_with_a_certificate_it_serves_https(served, tmp_path):
    tls = certificates(tmp_path / "tls")
    port = served(cert_file=tls.cert, key_file=tls.key)
    handlers = [
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(context=tls_context(tls.authority)),
    ]
    with urllib.request.build_opener(*handlers).open(f"https://localhost:{port}/") as response:
        assert response.status == 200
    with pytest.raises(UsageError, match="cannot load"):
        served(cert_file=tls.authority, key_file=tls.key)


def test_an_empty_password_file_keeps_it_closed(served, tmp_path):
    (tmp_path / "password").write_text("\n")
    with pytest.raises(UsageError, match="is empty"):
        served(password_file=tmp_path / "password")
