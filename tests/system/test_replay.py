"""`songpost replay`: tables, bad input, resuming and publishing."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support import (
    SONGPOST,
    Process,
    free_port,
    program,
    replay,
    songpost,
    until,
    write,
)
from tests.toys import hum


@pytest.fixture
def card(tmp_path):
    write(tmp_path / "card/20270501_045950.wav", hum(0.05, 0.75, 0.625)[:-8000], 8000)
    write(tmp_path / "card/quiet.WAV", hum(0.05), 8000)
    write(tmp_path / "card/森/=2+3.flac", hum(0.875), 8000)
    (tmp_path / "card/._quiet.WAV").write_bytes(b"macOS")
    return tmp_path / "card"


def test_one_report_an_interval_with_the_fields_of_the_design(card, toy):
    reports = replay(
        "card",
        "--model",
        toy,
        "--timezone",
        "Europe/Paris",
        "--station",
        "My Garden/#",
        cwd=card.parent,
    )
    assert len({report.pop("id") for report in reports}) == 5
    assert reports[2] == {
        "schema": 1,
        "station": "my-garden",
        "source": "replay",
        "file": "card/20270501_045950.wav",
        "offset_s": 10.0,
        "duration_s": 4.0,
        "start": "2027-05-01T03:00:00.000Z",
        "time_doubtful": False,
        "presence": 0.625,
        "gated": False,
        "model": "toy",
        "members": ["only"],
        "replay": True,
        "detections": [
            {
                "scientific_name": "Turdus merula",
                "common_name": "Eurasian Blackbird",
                "confidence": 0.625,
            }
        ],
    }
    assert (reports[3]["start"], reports[3]["gated"]) == (None, True)


def test_ids_repeat_with_the_replay_and_not_with_the_audio(tmp_path, toy):
    first = write(tmp_path / "a/x.wav", hum(0.8, 0.8), 8000)
    shutil.copytree(tmp_path / "a", tmp_path / "b")

    def ids(*arguments):
        return [report["id"] for report in replay(*arguments, "--model", toy)]

    both = ids(tmp_path / "a", tmp_path / "b", first)
    assert len(set(both)) == len(both) == 4
    assert ids(tmp_path / "b") == both[:2]
    assert not set(ids(first, "--min-confidence", "0.6")) & set(both)


def test_tables_have_birdnets_columns_and_no_formulas(card, toy):
    def table(form, *more):
        text = songpost(
            "replay",
            "20270501_045950.wav",
            "quiet.WAV",
            "森",
            "--format",
            form,
            "--model",
            toy,
            *more,
            cwd=card,
        ).stdout
        return list(csv.reader(io.StringIO(text), delimiter="," if form == "csv" else "\t"))

    assert table("csv")[:2] == [
        ["Start (s)", "End (s)", "Scientific name", "Common name", "Confidence", "File"],
        ["5.0", "10.0", "Turdus merula", "Eurasian Blackbird", "0.7500", "20270501_045950.wav"],
    ]
    header, *rows = table("raven")
    picked = [
        [
            row[header.index(name)]
            for name in ("Selection", "Begin Time (s)", "File Offset (s)", "Common Name")
        ]
        for row in rows
    ]
    assert picked[2:] == [
        ["3", "14.0", "0.0", "nocall"],
        ["4", "19.0", "0.0", "Eurasian Blackbird"],
    ]
    assert table("audacity")[1] == ["10.0", "14.0", "Turdus merula_Eurasian Blackbird"]
    assert table("csv", "--summary", "species")[1][:4] == [
        "Turdus merula",
        "Eurasian Blackbird",
        "3",
        "0.875",
    ]
    assert [
        (row[0], row[1], row[4])
        for row in table("csv", "--summary", "hour", "--timezone", "UTC+2")[1:]
    ] == [
        ("2027-05-01T04:00+02:00", "10.0", "1"),
        ("2027-05-01T05:00+02:00", "4.0", "1"),
        ("", "10.0", "1"),
    ]
    assert songpost(
        "replay", "=2+3.flac", "--format", "csv", "--model", toy, cwd=card / "森"
    ).stdout.endswith(",'=2+3.flac\n")


def test_a_folder_for_output_gets_a_table_a_recording(card, toy, tmp_path):
    songpost("replay", card, "--format", "audacity", "--output", f"{tmp_path}/out/", "--model", toy)
    assert (tmp_path / "out/森/=2+3.songpost.labels.txt").read_text().startswith("0.0\t5.0\t")
    assert (tmp_path / "out/quiet.songpost.labels.txt").read_text() == ""


def test_bad_files_are_named_and_the_rest_finish(card, toy):
    (card / "empty.wav").touch()
    (card / "noise.mp3").write_bytes(b"not audio" * 99)
    write(card / "header.wav", np.zeros(0))
    write(card / "tiny.wav", hum(0.8)[:3], 8000)
    shutil.copy(card / "quiet.WAV", os.fsdecode(bytes(card) + b"/caf\xe9.wav"))
    done = songpost(
        "replay", card, card / "missing.wav", "--model", toy, "--format", "jsonl", status=1
    )
    assert all(
        name in done.stderr
        for name in ("empty.wav", "noise.mp3", "header.wav", "missing.wav", "4 of 9")
    )
    assert len(done.stdout.splitlines()) == 7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("min_confidense: 0.5", "did you mean 'min_confidence'"),
        ("mqtt:\n  uri: x", "did you mean 'url'"),
        ("min_confidence: 50", "less than or equal to 1"),
        ("timezone: Europe/Pariss", "Europe/Paris"),
        ("latitude: 46", "both latitude and longitude"),
        ("station: a\nstation: b", "set twice"),
        ("mqtt: {url: 'mqtt://me:hun/ter2@host'}", "mqtt.url"),
        ("mqtt: [password: hunter2", "not valid YAML"),
        ("model: nowhere", "not a model bundle"),
    ],
)
def test_a_wrong_setting_gets_one_line(card, text, expected):
    (card / "s.yaml").write_text(text)
    (line,) = songpost("replay", card, "--config", card / "s.yaml", status=2).stderr.splitlines()
    assert expected in line
    assert "ter2" not in line


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("only.onnx", "x", "checksum"),
        ("manifest.json", "{", "damaged"),
        ("manifest.json", '{"format": 99}', "upgrade"),
    ],
)
def test_a_damaged_bundle_gets_one_line(card, toy, name, content, expected):
    Path(toy, name).write_text(content)
    (line,) = songpost("replay", card, "--model", toy, status=1).stderr.splitlines()
    assert expected in line


def test_cuda_is_an_error_where_it_does_not_work(card):
    done = songpost(
        "replay", card, "--device", "cuda", status=2, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    )
    assert "--device cpu" in done.stderr


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_resumes_without_duplicates(tmp_path, toy, running, how):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/0.wav").touch()
    for name, seconds in (("1", 0.3), ("2", 0.3), ("3", 12)):
        write(tmp_path / f"in/{name}.wav", hum(0.8, seconds=seconds), 8000)
    arguments = ["replay", tmp_path / "in", "--model", toy, "--format", "raven"]
    out = tmp_path / "out.txt"
    first = running(
        Process([*SONGPOST, *arguments, "--output", out, "--realtime"], tmp_path / "log")
    )
    until(lambda: out.exists() and "3.wav" in out.read_text())
    first.stop(how)
    with next(tmp_path.glob("*.resume/*.jsonl")).open("a") as journal:
        journal.write('{"schema": 1, "id": "cut sh')
    second = songpost(*arguments, "--output", out, status=1)
    assert "file 4 of 4" in second.stderr
    assert "0.wav" in second.stderr
    assert out.read_text() == songpost(*arguments, status=1).stdout
    assert not list(tmp_path.glob("*.resume"))


def test_mosquitto_sub_receives_the_reports_with_detections_and_the_effort(
    tmp_path, toy, broker, running
):
    path = write(
        tmp_path / "a.wav",
        hum(*[0.8, 0.05, 0.6] * 3),
        8000,
    )
    subscriber = running(
        Process(
            [
                program("mosquitto_sub"),
                "-h",
                "127.0.0.1",
                "-p",
                broker.port,
                "-i",
                "sub",
                "-q",
                "1",
                "-t",
                "songpost/#",
                "-v",
            ],
            tmp_path / "sub",
        )
    )
    until(lambda: " as sub " in broker.output)
    printed = [
        report
        for report in replay(path, "--model", toy, "--mqtt", broker.url, "--station", "garden")
        if report["detections"]
    ]
    until(lambda: len(subscriber.output.splitlines()) > len(printed))
    topics, payloads = zip(
        *(line.split(" ", 1) for line in subscriber.output.splitlines()), strict=True
    )
    assert topics == (*["songpost/garden/replay/detections"] * 6, "songpost/garden/replay/summary")
    *reports, summary = map(json.loads, payloads)
    assert reports == printed
    assert (summary["analysed_s"], summary["gated_s"], summary["replay"]) == (30, 15, True)


def test_an_absent_broker_is_an_error_at_once(card, toy):
    done = songpost(
        "replay",
        card,
        "--model",
        toy,
        "--mqtt",
        f"mqtt://me:hunter2@127.0.0.1:{free_port()}",
        status=1,
    )
    assert "cannot reach" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_full_disk_under_standard_output_is_an_error(tmp_path, toy):
    command = [*SONGPOST, "replay", write(tmp_path / "a.wav", hum(0.8), 8000), "--model", toy]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("error: No space left on device\n")
