"""A web service on loopback that can be away, slow or refusing, and one that acts as BirdWeather."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit


class Request(NamedTuple):
    path: str
    query: dict
    content_type: str | None
    body: bytes


class WebService:
    """`taken` has the requests that it answered with success."""

    def __init__(self):
        self.asked = []
        self.taken = []
        self.refusal = lambda request: None  # may give a status, or a status and a body
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.port = 0
        self.come_back()

    def answer(self, request):
        return 200, b"{}"

    def _serve(self, handler):
        address = urlsplit(handler.path)
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        request = Request(
            address.path, parse_qs(address.query), handler.headers["Content-Type"], body
        )
        self.asked.append(request)
        self.may_answer.wait()
        refusal = self.refusal(request)
        if isinstance(refusal, int):
            refusal = refusal, f"<html>No: {handler.path}</html>".encode()
        status, content = refusal or self.answer(request)
        if not refusal and status < 300:
            self.taken.append(request)
        handler.send_response(status)
        handler.send_header("Content-Length", str(len(content)))
        handler.end_headers()
        handler.wfile.write(content)

    def come_back(self):
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                service._serve(self)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.may_answer.set()
        self._server.shutdown()
        self._server.server_close()


class Phone(WebService):
    """Takes what Apprise sends to a `json://` URL."""

    TOKEN = "s3cretT0ken"

    @property
    def url(self):
        return f"json://user:{self.TOKEN}@127.0.0.1:{self.port}/{self.TOKEN}"

    @property
    def messages(self):
        return [json.loads(request.body) for request in self.taken]

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class FakeBirdWeather(WebService):
    TOKEN = "A1b2C3d4E5f6G7h8I9j0K1l2"
    NEEDED = frozenset({"timestamp", "lat", "lon", "commonName", "scientificName", "confidence"})

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/api/v1"

    @property
    def soundscapes(self):
        return [each for each in self.taken if each.path.endswith("/soundscapes")]

    @property
    def detections(self):
        return [json.loads(each.body) for each in self.taken if each.path.endswith("/detections")]

    def answer(self, request):
        station = f"/api/v1/stations/{self.TOKEN}"
        if request.path == station:
            return 200, b'{"success": true}'
        if request.path == f"{station}/soundscapes":
            if not request.body.startswith(b"fLaC") or " " in request.query["timestamp"][0]:
                return 422, b'{"success": false}'
            soundscape = {"id": 100 + len(self.soundscapes)}
            return 201, json.dumps({"success": True, "soundscape": soundscape}).encode()
        if request.path == f"{station}/detections":
            is_whole = json.loads(request.body).keys() >= self.NEEDED
            return (201, b'{"success": true}') if is_whole else (422, b'{"success": false}')
        return 403, b"<html>Forbidden</html>"
