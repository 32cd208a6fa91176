"""Network streams: RTSP from a camera, or HTTP from a radio server or an ordinary web server."""

import re
import ssl
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from monitor.audio.decode import Block, decode
from monitor.audio.feeds import BLOCK_S, STALL_S, Feed, as_if_live
from monitor.common.errors import SongpostError, UsageError
from monitor.common.network import is_loopback, tls_context

OPTIONS = {"allowed_media_types": "audio", "analyzeduration": "500000", "tls_verify": "1"}
SYSTEM_AUTHORITIES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/cert.pem")
LARGEST_FILE_BYTES = 10**9  # live servers that must state a length state a greater one
PLAYLISTS = ("hls", "dash")  # their length says nothing of their audio
# No change of transport mends these.
REFUSALS = (
    ConnectionRefusedError,
    av.HTTPUnauthorizedError,
    av.HTTPForbiddenError,
    av.HTTPNotFoundError,
)

# As FFmpeg splits it: the login ends at the last `@` before the path.
_ADDRESS = re.compile(
    r"(?P<scheme>rtsps?|https?)://(?P<login>[^/?#]*@)?(?P<host>\[[^]]*]|[^:/?#]*)", re.IGNORECASE
)
_PASSWORD_FIELD = re.compile(
    r"(?<![a-z])(login)?(password|passwd|pass|pas|pwd|pw)=[^&]*", re.IGNORECASE
)


def is_stream(spec: str) -> bool:
    return bool(_ADDRESS.match(spec))


def without_passwords(spec: str) -> str:
    """Without a login, and without any field such as `password=`, which some cameras take."""
    return _PASSWORD_FIELD.sub("", _ADDRESS.sub(r"\g<scheme>://\g<host>", spec, count=1))


def _system_authorities() -> str:
    """FFmpeg's own build looks only where Fedora keeps them, and ignores SSL_CERT_FILE."""
    import certifi

    paths = filter(None, (ssl.get_default_verify_paths().cafile, *SYSTEM_AUTHORITIES))
    return next((path for path in paths if Path(path).is_file()), certifi.where())


def _checked_authority(ca_file: Path) -> str:
    try:
        tls_context(ca_file)
    except OSError as error:
        raise UsageError(
            f"cannot load the ca_file {ca_file} ({error.strerror}); give a certificate in PEM form"
        ) from None
    return str(ca_file)


def _is_file(container: InputContainer) -> bool:
    size_bytes = container.size or 0
    return 0 < size_bytes < LARGEST_FILE_BYTES and container.format.name not in PLAYLISTS


class Stream(Feed):
    """An address that turns out to hold a plain file is played once, as a file is.

    Some cameras state a length too. One that breaks off before its end is taken as live from then on.
    """

    may_send_old_audio = True

    def __init__(self, url: str, ca_file: Path | None = None) -> None:
        address = _ADDRESS.match(url)
        assert address
        self._scheme = address["scheme"].lower()
        self._url = self._scheme + url[address.end("scheme") :]
        self._is_encrypted = self._scheme.endswith("s")
        is_local = is_loopback(address["host"].strip("[]"))
        has_password = without_passwords(self._url) != self._url
        self.exposes_password = has_password and not self._is_encrypted and not is_local
        if ca_file and not self._is_encrypted:
            raise UsageError("a source has a ca_file, but its address is not https:// or rtsps://")
        # Also for plain HTTP, which may redirect.
        authorities = _checked_authority(ca_file) if ca_file else _system_authorities()
        self._may_be_file = True
        self._options = OPTIONS | {"ca_file": authorities}
        if is_local:
            self._options["http_proxy"] = ""  # or a password could leave by way of a proxy

    def _open(self, transport: str) -> InputContainer:
        options = self._options | {"rtsp_transport": transport}
        opener = None
        if self._scheme == "https" and ".m3u8" in self._url.lower():
            from monitor.audio import playlists

            opener = playlists.opener(options["ca_file"])
            options["http_persistent"] = "0"
        return av.open(self._url, options=options, timeout=(STALL_S, STALL_S - 1), io_open=opener)

    def _read(self, transport: str) -> Iterator[Block]:
        with self._open(transport) as container:
            if not container.streams.audio:
                raise SongpostError("the stream has no audio; turn on the camera's microphone")
            blocks = decode(container, BLOCK_S)
            self.is_finite = self._may_be_file and _is_file(container)
            if not self.is_finite:
                yield from blocks
                return
            self.edition = str(container.size)
            try:
                yield from as_if_live(blocks)
            except av.FFmpegError:
                self._may_be_file = False
                self.is_finite = False
                raise

    def _read_by_any_transport(self) -> Iterator[Block]:
        """TCP loses no packets, but some cameras offer only UDP. That is never encrypted."""
        is_udp_worth_trying = self._scheme == "rtsp"
        try:
            for block in self._read("tcp"):
                is_udp_worth_trying = False
                yield block
        except av.FFmpegError as error:
            if not is_udp_worth_trying or isinstance(error, REFUSALS):
                raise
        if is_udp_worth_trying:
            yield from self._read("udp")

    def blocks(self) -> Iterator[Block]:
        # The library's errors hold the URL with its password, so only their cause is passed on.
        try:
            yield from self._read_by_any_transport()
        except (av.ExitError, av.InvalidDataError, TimeoutError):
            raise SongpostError("the stream sends no audio") from None
        except av.FFmpegError as error:
            problem = f"cannot read the stream: {error.strerror}"
            if self._is_encrypted and not isinstance(error, REFUSALS):
                problem += "; if its certificate is not trusted, check the source's ca_file and the host's name"
            raise SongpostError(problem) from None
        except ValueError:
            raise SongpostError("the stream's address or format is not usable") from None
        if not self.is_finite:
            raise SongpostError("the stream ended")
