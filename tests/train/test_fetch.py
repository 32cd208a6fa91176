"""`songpost fetch` against a local server, and the regional guide that begins with it."""

import json
import os
import re
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from tests.support import ROOT, song, songpost, until, write
from tests.train.test_training import SPECIES, recordings_of
from train.data.dataset import read_recordings


@pytest.fixture
def xeno_canto(running):
    """Answers as API 3 does, five recordings a page, and is busy once."""
    rows = [row for name in SPECIES for row in recordings_of(name, 6)]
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
            "file-name": "a.opus",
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
    server.env = {
        **os.environ,
        "SONGPOST_XENO_CANTO_URL": f"http://127.0.0.1:{server.server_port}",
        "XENO_CANTO_KEY": "hunter2",
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return running(server)


def test_fetch_pages_backs_off_resumes_and_credits(xeno_canto, tmp_path):
    arguments = ("fetch", "--country", "Kenya", "--out", tmp_path, "--pause-s", 0)
    done = songpost(*arguments, env=xeno_canto.env)
    assert all(
        text in done.stderr
        for text in ("1 of a restricted species", "1 under a no-derivatives", "1 under an unknown")
    )
    assert 'cnt:"Kenya"' in xeno_canto.asked[0][1]["query"]
    first = read_recordings(tmp_path / "train.csv", birds=True)
    assert (len(first), first[0].licence, first[0].place[:2], bool(first[0].recordist)) == (
        18,
        "CC BY-NC-SA 4.0",
        (-1.2, 36.8),
        True,
    )
    first[3].path.unlink()
    xeno_canto.asked[2:] = []
    songpost(*arguments, env=xeno_canto.env)
    assert [path for path, _ in xeno_canto.asked[2:] if "download" in path] == ["/3/download"]
    assert set(read_recordings(tmp_path / "train.csv", birds=True)) == set(first)
    refused = songpost(
        *arguments, env={**xeno_canto.env, "XENO_CANTO_KEY": "hunter3"}, status=2
    ).stderr
    assert "XENO_CANTO_KEY" in refused
    assert "hunter" not in refused + done.stderr


def test_the_commands_of_the_regional_guide(xeno_canto, tmp_path, broker, heard):
    guide = (ROOT / "docs/your-region.md").read_text()
    (tmp_path / "annotated").mkdir()
    write(tmp_path / "annotated/dawn.wav", song())
    (tmp_path / "annotated/dawn.txt").write_text(f"0\t5\t{SPECIES[0]}\n")
    write(tmp_path / "noise/rain.wav", np.random.default_rng(0).normal(0, 0.1, 240_000))
    (tmp_path / "small.yaml").write_text(
        "base: starter\nevery_member: {network: {pretrained: false}, optimiser: {batch_size: 2}}"
    )
    rehearsal = {
        "fetch": ["--pause-s", "0"],
        "train": ["--max-steps", "1"],
        "run": [
            "--source",
            "annotated/dawn.wav",
            "--mqtt",
            broker.url,
            "--port",
            "0",
            "--min-confidence",
            "0",
            "--data-dir",
            "data",
        ],
    }
    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^songpost .*", guide)]
    assert [words[0] for words in commands] == ["fetch", "train", "export", "evaluate", "run"]
    for words in commands:
        songpost(
            *(
                "small.yaml" if word == "starter" and words[0] == "train" else word
                for word in words
            ),
            *rehearsal.get(words[0], []),
            cwd=tmp_path,
            env=xeno_canto.env,
        )
    assert until(lambda: heard.on("/detections"))[0]["model"] == "kenya-1"
