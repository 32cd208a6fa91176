"""A stand-in for xeno-canto, on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.training import SPECIES, recordings_of


def serve(folder):
    """Answers as API 3 does, five recordings a page, and is busy once."""
    rows = [row for name in SPECIES for row in recordings_of(folder, name, 6)]
    entries = [
        {
            "id": str(number),
            "gen": row["scientific_name"].split()[0],
            "sp": row["scientific_name"].split()[1],
            "en": row["common_name"],
            "rec": row["recordist"],
            "lat": "-1.2",
            "lon": "36.8",
            "length": "1:05",
            "file": f"/{number}/download",
            "file-name": "a.flac",
            "lic": "//creativecommons.org/licenses/by-nc-sa/4.0/",
            "also": [],
        }
        for number, row in enumerate(rows)
    ]
    entries += [
        entries[0] | {"id": "90", "file": None},
        entries[0] | {"id": "91", "lic": "https://creativecommons.org/licenses/by-nc-nd/4.0/"},
        entries[0] | {"id": "92", "lic": "mine"},
    ]

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            query = {key: value[0] for key, value in parse_qs(address.query).items()}
            server.asked.append((address.path, query))
            status, content = (
                (401 if query.get("key") != "hunter2" else 429 if len(server.asked) == 2 else 200),
                b"",
            )
            if address.path.endswith("download"):
                content = rows[int(address.path.split("/")[1])]["path"].read_bytes()
                status, content = server.faults.get(address.path, (status, content))
            elif status == 200:
                content = json.dumps(
                    {"numPages": 5, "recordings": entries[5 * int(query["page"]) - 5 :][:5]}
                ).encode()
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(content)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    server.asked, server.close = [], server.shutdown
    server.faults = {}  # (status, content) by path
    server.env = {
        **os.environ,
        "SONGPOST_XENO_CANTO_URL": f"http://127.0.0.1:{server.server_port}",
        "XENO_CANTO_KEY": "hunter2",
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
