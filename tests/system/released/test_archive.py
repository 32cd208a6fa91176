"""What users stored with release 0.1.0 opens whole, and says what that release said about it.

New fields and columns may appear; those that were there keep their values.
"""

import csv
import hashlib
import io
import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch

from tests.support import SONGPOST, Process, free_port, request, songpost, until
from tests.support.training import SPECIES
from tests.system.released import SCORE, STATION, STOP_STEP, TRAIN, clip_digest
from train.models.networks import build_network
from train.recipe import MemberRecipe

LAST_STEP = 160


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """Unpacks the archive into the working folder."""
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    expected = json.loads(Path("expected.json").read_text())
    plan = Path("run/run.json")  # it names its recordings by their whole paths
    plan.write_text(plan.read_text().replace(expected["folder"], str(tmp_path)))
    return expected


def shaped_like(old, new):
    """`new`, without the keys that `old` lacks."""
    if isinstance(old, dict):
        return {key: shaped_like(value, new[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [shaped_like(*pair) for pair in zip(old, new, strict=True)]
    return new


def parsed(text, flags):
    if "jsonl" in flags:
        return [json.loads(line) for line in text.splitlines()]
    return list(csv.DictReader(io.StringIO(text), delimiter="\t" if "raven" in flags else ","))


def scores(jsonl):
    return {
        (report["offset_s"], each["scientific_name"]): each["confidence"]
        for report in parsed(jsonl, "jsonl")
        for each in (
            *report["detections"],
            {"scientific_name": "any", "confidence": report["presence"]},
        )
    }


def test_records_lists_every_detection_with_its_reviews(expected):
    assert len(expected["records"]["--format jsonl"].splitlines()) == 6
    assert "Mésange bleue" in expected["records"]["--format csv --summary species"]
    for flags, text in expected["records"].items():
        old = parsed(text, flags)
        arguments = flags.split() if "--summary" in flags else [*flags.split(), "--as-published"]
        new = parsed(songpost("records", "--data-dir", "station", *arguments).stdout, flags)
        assert shaped_like(old, new) == old, flags


def test_a_station_delivers_its_backlog_serves_its_history_and_goes_on(
    expected, broker, heard, running
):
    port = free_port()
    daemon = running(
        Process([*SONGPOST, *STATION, "--mqtt", broker.url, "--port", port], Path("log"))
    )
    topics = {topic for topic, _ in expected["backlog"]}

    def delivered():
        return [
            [each.topic, each.payload.decode()] for each in heard.messages if each.topic in topics
        ]

    until(lambda: len(delivered()) >= len(expected["backlog"]) and "dashboard" in daemon.output)
    assert delivered() == expected["backlog"]
    assert len(heard.on("/detections")) == 6

    for row in expected["pages"]["/api/precision"]["precision"]:
        row["offered"] = None  # from one review each
    for path, old in expected["pages"].items():
        assert shaped_like(old, request(port, path)[1]) == old, path
    rows = request(port, "/api/detections")[1]["detections"]
    assert [row["verdict"] for row in rows] == ["confirmed", "rejected", "relabelled", *[None] * 3]
    clips = {row["id"]: request(port, f"/api/clips/{row['id']}.flac")[1] for row in rows}
    assert {key: clip_digest(content) for key, content in clips.items()} == expected["clips"]

    # The card's old files are not heard again, and the stored threshold hides the dove.
    shutil.copytree("unheard", "card", dirs_exist_ok=True)
    until(lambda: "2027-05-02T04:30:10" in heard.on("/detections")[-1]["start"])
    assert daemon.stop() == 0
    later = [each for report in heard.on("/detections")[6:] for each in report["detections"]]
    assert [each["scientific_name"] for each in later] == [SPECIES[0], SPECIES[2]]
    assert scores(expected["scores"])[5, SPECIES[1]] > 0.5


def test_the_bundle_gives_the_same_scores(expected):
    assert json.loads(Path("bundle/manifest.json").read_text())["calibrated"]
    now = songpost(*SCORE, "--model", "bundle").stdout
    assert scores(now) == pytest.approx(scores(expected["scores"]), abs=0.01)


def test_the_run_resumes_and_exports(expected):
    def checkpoints():
        return [torch.load(f"run/{name}/checkpoint.pt") for name in ("gate", "names")]

    before = checkpoints()
    songpost(*TRAIN)
    after = checkpoints()
    for old, new in zip(before, after, strict=True):
        assert (old["step"], new["step"], new["finished"]) == (STOP_STEP, LAST_STEP, True)
        assert new["history"][:-1] == old["history"]
        assert new["history"][-1]["loss"] < 0.25 * old["history"][0]["loss"]
    assert after[0]["optimiser"]["state"][0]["step"] == LAST_STEP  # Adam's own count

    songpost("export", "run", "--out", "again", "--fit-intervals", 4)
    reports = parsed(songpost(*SCORE, "--model", "again").stdout, "jsonl")
    best = [report["detections"][0] for report in reports]
    assert [each["scientific_name"] for each in best] == list(SPECIES)
    assert min(each["confidence"] for each in best) > 0.7


def test_the_weights_of_each_shipped_kind_of_network_keep_their_names_and_shapes(expected):
    assert len(expected["layouts"]) == 4
    for options, digest in expected["layouts"]:
        member = MemberRecipe(**options)
        config = member.network.model_copy(update={"pretrained": False})
        with torch.device("meta"):
            weights = build_network(config, member.front_end, 3).state_dict()
        shapes = sorted((name, list(tensor.shape)) for name, tensor in weights.items())
        assert hashlib.sha256(repr(shapes).encode()).hexdigest() == digest, member.name
