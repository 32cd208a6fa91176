"""A server on loopback in place of Zenodo, Hugging Face and GitHub."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from monitor.zoo.hubs import HUBS
from tests.support.needs import birdnet

BIRDNET_ZIP = "BirdNET_v2.4_tflite.zip"


class _Handler(BaseHTTPRequestHandler):
    def _listing(self):
        files = [
            {
                "key": name,
                "size": len(data),
                "checksum": f"md5:{hashlib.md5(data).hexdigest()}",
                "links": {"self": f"{self.server.url}/{name}"},
            }
            for name, data in self.server.files.items()
        ]
        return json.dumps({"files": files}).encode()

    def do_GET(self):
        hub = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        hub.requests.append((self.path, start))
        is_listing = self.path.startswith("/api/records/")
        name = unquote(self.path.rpartition("/")[2])
        if not is_listing and name not in hub.files:
            self.send_error(404)
            return
        content = self._listing() if is_listing else hub.files[name][start:] + hub.damage
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        breaks_off = hub.breaks_off and not is_listing and not start
        self.wfile.write(content[: len(content) // 2] if breaks_off else content)

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    """Serves `files` by name. With `breaks_off`, each first download ends halfway."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {variable: self.url for variable, _, _ in HUBS.values()}
        self.files = {}
        self.requests = []
        self.damage = b""
        self.breaks_off = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def serve_birdnet(self, model, range_model, labels, **translations):
        """As its makers pack it. Each part is a path, or text."""
        parts = {"audio-model.tflite": model, "meta-model.tflite": range_model}
        for code, names in {"en_us": labels, **translations}.items():
            parts[f"labels/{code}.txt"] = names
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as packed:
            for name, part in parts.items():
                packed.writestr(name, part.read_bytes() if isinstance(part, Path) else part)
        self.files[BIRDNET_ZIP] = archive.getvalue()

    def serve_real_birdnet(self, **translations):
        parts = map(birdnet, ("*Model_FP32.tflite", "*MData*", "*Labels.txt"))
        self.serve_birdnet(*parts, **translations)
