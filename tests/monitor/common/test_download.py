"""Downloads from a server on loopback that fails to order."""

import hashlib
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from monitor.common.download import RETRY, ChecksumMismatch, Client, Refused, Unreachable
from tests.support import free_port

CONTENT = bytes(range(256)) * 64
CHECKSUM = f"md5:{hashlib.md5(CONTENT).hexdigest()}"


@pytest.fixture
def server(running):
    """Each request meets the next of `faults`: a status, `hang up`, `break off` or `no range`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            first = int(self.headers.get("Range", "bytes=0-")[6:-1])
            own.first_bytes.append(first)
            fault = own.faults.pop(0) if own.faults else None
            if fault == "hang up":
                return
            if isinstance(fault, int):
                self.send_error(fault)
                return
            if fault == "no range":
                first = 0
            self.send_response(206 if first else 200)
            self.send_header("Content-Length", str(len(CONTENT) - first))
            self.end_headers()
            self.wfile.write(CONTENT[first:][: 1000 if fault == "break off" else None])

    own = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    own.faults = []
    own.first_bytes = []
    own.close = own.shutdown
    own.url = f"http://127.0.0.1:{own.server_port}/a?key=hunter2"
    threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
    return running(own)


@pytest.fixture
def client():
    return Client(retry=RETRY.new(backoff_factor=0))


@pytest.mark.parametrize(
    ("faults", "first_bytes"),
    [
        ([503, 429, "hang up"], [0, 0, 0, 0]),
        (["break off", "break off"], [0, 1000, 2000]),
        (["break off", "no range"], [0, 1000]),
        (["break off", 416], [0, 1000, 0]),
    ],
)
def test_a_download_outlasts_faults(server, client, tmp_path, faults, first_bytes):
    server.faults += faults
    client.save(server.url, tmp_path / "a")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert server.first_bytes == first_bytes


@pytest.mark.parametrize(
    ("fault", "error"),
    [(503, Unreachable), ("hang up", Unreachable), ("break off", Unreachable), (404, Refused)],
)
def test_a_failure_leaves_no_file_and_shows_no_key(server, client, tmp_path, caplog, fault, error):
    caplog.set_level(logging.DEBUG)
    server.faults += [fault] * 10
    with pytest.raises(error) as caught:
        client.save(server.url, tmp_path / "a")
    assert not (tmp_path / "a").exists()
    assert "hunter2" not in str(caught.value) + caplog.text


def test_a_later_run_resumes_and_a_checked_file_is_not_fetched_again(server, client, tmp_path):
    server.faults += ["break off"] * 5
    with pytest.raises(Unreachable, match="resumes"):
        client.save_checked(server.url, tmp_path / "a", CHECKSUM)
    for _ in range(2):
        client.save_checked(server.url, tmp_path / "a", CHECKSUM)
    assert server.first_bytes[5:] == [5000]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]


def test_a_wrong_checksum_leaves_nothing(server, client, tmp_path):
    with pytest.raises(ChecksumMismatch):
        client.save_checked(server.url, tmp_path / "a", "md5:" + "0" * 32)
    assert list(tmp_path.iterdir()) == []


def test_the_environments_proxy_is_used(server, client, tmp_path, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{server.server_port}")
    client.save(f"http://127.0.0.1:{free_port()}/a", tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == CONTENT
