"""Network streams, from real servers on loopback."""

import ssl
import subprocess
import threading
from contextlib import ExitStack, closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from monitor.audio.streams import Stream
from monitor.common.errors import SongpostError, UsageError
from tests.support import Process, free_port, is_open, program, until, write
from tests.support.certificates import certificates
from tests.toys import hum


class NoLength(SimpleHTTPRequestHandler):
    """As a radio server, it does not say how much will come."""

    def send_header(self, keyword, value):
        if keyword != "Content-Length":
            super().send_header(keyword, value)


class FalseLength(SimpleHTTPRequestHandler):
    """As some cameras, it promises much."""

    def send_header(self, keyword, value):
        super().send_header(keyword, "99999999" if keyword == "Content-Length" else value)


@pytest.fixture
def sound(tmp_path):
    return write(tmp_path / "a.wav", hum(0.8, seconds=0.5), 8000)


@pytest.fixture
def web(tmp_path):
    """Serves the test's folder, and gives the address."""
    with ExitStack() as stack:

        def start(handler=SimpleHTTPRequestHandler, tls=None):
            server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=tmp_path))
            stack.enter_context(server)
            if tls:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(tls.cert, tls.key)
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"{'https' if tls else 'http'}://localhost:{server.server_port}"

        yield start


def first_block(stream):
    with closing(stream.blocks()) as blocks:
        return next(blocks)


@pytest.mark.parametrize("name", ["a.wav", "a.m3u8"])
def test_https_opens_with_the_sources_authority_or_the_systems_and_no_other(
    tmp_path, sound, web, monkeypatch, name
):
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", sound, tmp_path / "a.m3u8"], check=True)
    tls = certificates(tmp_path / "tls")
    url = f"{web(NoLength, tls)}/{name}"
    assert first_block(Stream(url, tls.authority)).rate_hz == 8000
    for stream in (Stream(url), Stream(url.replace("localhost", "127.0.0.1"), tls.authority)):
        with pytest.raises(SongpostError, match="ca_file"):
            first_block(stream)
    monkeypatch.setenv("SSL_CERT_FILE", str(tls.authority))
    assert first_block(Stream(url)).rate_hz == 8000


def test_an_authority_that_cannot_serve_is_refused_at_once(sound):
    with pytest.raises(UsageError, match="PEM"):
        Stream("https://localhost/a", sound)
    with pytest.raises(UsageError, match="not https"):
        Stream("http://localhost/a", sound)


def test_a_plain_file_ends(sound, web):
    file = Stream(f"{web()}/a.wav")
    assert sum(block.duration_s for block in file.blocks()) == pytest.approx(0.5)
    assert file.is_finite


@pytest.mark.parametrize("handler", [NoLength, FalseLength])
def test_a_radio_breaks_off_and_is_not_finished(sound, web, handler):
    content = sound.read_bytes()
    unknown = b"\xff" * 4
    sound.write_bytes(content[:4] + unknown + content[8:40] + unknown + content[44:])
    radio = Stream(f"{web(handler)}/a.wav")
    with pytest.raises(SongpostError):
        list(radio.blocks())
    assert not radio.is_finite


@pytest.fixture
def camera(tmp_path, sound, running):
    """Starts an RTSP server with further settings. It takes the sound by RTMP, on the path `a`."""

    def start(settings):
        port = free_port()
        usual = f"rtmpAddress: 127.0.0.1:{port}\nhls: false\nwebrtc: false\nsrt: false\npaths: {{a: {{}}}}"
        (tmp_path / "m.yml").write_text(f"{settings}\n{usual}\n")
        command = [program("mediamtx"), tmp_path / "m.yml"]
        server = running(Process(command, tmp_path / "rtsp.log", cwd=tmp_path))
        until(lambda: is_open(port))
        output = f"-ar 16000 -c:a aac -f flv rtmp://127.0.0.1:{port}/a".split()
        command = [program("ffmpeg"), "-re", "-stream_loop", "-1", "-i", sound, *output]
        running(Process(command, tmp_path / "ffmpeg.log"))
        until(lambda: "is publishing" in server.output)
        return server

    return start


def test_rtsp_falls_back_to_udp(camera):
    port = free_port()
    rtp_port = free_port() // 2 * 2
    server = camera(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [udp]\n"
        f"rtpAddress: 127.0.0.1:{rtp_port}\nrtcpAddress: 127.0.0.1:{rtp_port + 1}"
    )
    assert first_block(Stream(f"rtsp://127.0.0.1:{port}/a")).rate_hz == 16000
    assert "with UDP" in server.output


def test_rtsps_is_verified(tmp_path, camera):
    port = free_port()
    tls = certificates(tmp_path / "tls")
    camera(
        f"rtspsAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\nrtspEncryption: strict\n"
        f"rtspServerKey: {tls.key}\nrtspServerCert: {tls.cert}"
    )
    url = f"rtsps://localhost:{port}/a"
    assert first_block(Stream(url, tls.authority)).rate_hz == 16000
    with pytest.raises(SongpostError, match="ca_file"):
        first_block(Stream(url))
