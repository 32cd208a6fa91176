"""The `songpost` command itself."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support import SONGPOST, free_port, songpost, write
from tests.toys import hum


def test_the_version_is_the_packages():
    assert songpost("--version").stdout == f"songpost {version('songpost')}\n"


STUCK_STREAM = "StreamThread(target=time.sleep, args=(999,), daemon=True).start()"


@pytest.mark.parametrize(("prelude", "is_torn_down"), [("", True), (STUCK_STREAM, False)])
def test_teardown_is_skipped_only_under_a_stuck_stream(tmp_path, prelude, is_torn_down):
    script = f"""if 1:
        import atexit, time
        from monitor.cli.main import main
        from monitor.common.processes import StreamThread
        atexit.register(print, "torn down")
        {prelude}
        main()"""
    command = [sys.executable, "-c", script, "records", "--data-dir", tmp_path, "--port"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "torn down" in done.stdout) == (2, is_torn_down)


def test_output_to_a_full_disk_is_one_line_of_error():
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*SONGPOST, "--version"], stdout=full, stderr=subprocess.PIPE, env=environment
        )
    assert (done.returncode, done.stderr) == (1, b"error: No space left on device\n")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("replay", "paths"),
        ("replai a.wav", "replay"),
        ("replay a.wav --fromat csv", "--format"),
        ("records --format excel", "camtrap-dp"),
        ("records --latitude north", "--latitude"),
        ("demo --seconds inf", "--seconds"),
        ("export run --out b --region Alps:48,5,45,11", "SOUTH,WEST,NORTH,EAST"),
        ("export run --out b --region Alps:45,nan,48,11", "SOUTH,WEST,NORTH,EAST"),
        ("models import a.onnx --labels a.txt --out b", "--as"),
        ("models import a.onnx --as onnx --labels a.txt --out b --rate-hz 99999999", "--rate-hz"),
        ("models fit starter audio --out \udcff", "UTF-8"),
    ],
)
def test_a_bad_flag_is_one_line_that_names_it(tmp_path, arguments, named):
    (line,) = songpost(*arguments.split(), cwd=tmp_path, status=2).stderr.splitlines()
    assert line.startswith("error: ")
    assert named in line


def test_a_command_without_arguments_shows_its_help():
    assert "\nCommands:\n" in songpost("models", status=2).stderr


@pytest.mark.parametrize(
    ("command", "unused"), [("replay", {"ssl", "sqlite3", "paho", "uvicorn"}), ("run", set())]
)
def test_a_command_imports_nothing_heavy_that_it_does_not_use(
    tmp_path, toy, broker, command, unused
):
    recording = write(tmp_path / "a.wav", hum(0.8)[:8000], 8000)
    station = ["--source", recording, "--data-dir", tmp_path / "data"]
    station += ["--mqtt", broker.url, "--port", free_port()]
    flags = ["--model", toy, *(station if command == "run" else [recording])]
    arguments = [sys.executable, "-X", "importtime", "-m", "monitor", command, *map(str, flags)]
    told = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in told.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"scipy", "torch", "onnx", "ray", "apprise", "usearch", *unused}
