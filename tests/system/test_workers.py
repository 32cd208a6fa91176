"""`replay` with its work spread over threads and processes."""

import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

from tests.support import SONGPOST, Process, songpost, until, write
from tests.toys import hum


@pytest.fixture
def card(tmp_path):
    for number in range(12):
        write(tmp_path / f"card/{number:02}.wav", np.tile(hum(0.05, number / 13, 0.8), 10), 8000)
    (tmp_path / "card/05.wav").write_text("broken")
    return tmp_path / "card"


def workers_of(job):
    children = psutil.Process(job.process.pid).children()
    return [each for each in children if "spawn_main" in " ".join(each.cmdline())]


def test_the_output_is_that_of_one_worker(card, toy):
    arguments = ("replay", card, "--model", toy, "--format", "jsonl", "--workers")
    alone, spread = (songpost(*arguments, workers, status=1) for workers in (1, 4))
    assert spread.stdout == alone.stdout
    assert spread.stderr.count("05.wav") == alone.stderr.count("05.wav") == 1


def test_a_killed_worker_is_an_error_and_the_same_command_resumes(card, toy, tmp_path, running):
    arguments = ("replay", card, "--model", toy, "--format", "jsonl", "--workers", 4)
    job = running(Process([*SONGPOST, *arguments, "--output", tmp_path / "out"], tmp_path / "log"))
    until(lambda: workers_of(job)[1:])[0].kill()
    assert job.process.wait(60) == 1 and "a worker was killed" in job.output
    songpost(*arguments, "--output", tmp_path / "out", status=1)
    assert (tmp_path / "out").read_text() == songpost(*arguments, status=1).stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_command(card, toy, tmp_path, running, number):
    job = running(
        Process([*SONGPOST, "replay", card, "--model", toy, "--workers", 4], tmp_path / "log")
    )
    until(lambda: workers_of(job)[1:])
    workers = workers_of(job)
    job.stop(number)
    assert until(
        lambda: not any(each.is_running() and each.status() != "zombie" for each in workers)
    )


def test_no_output_is_lost_while_a_network_is_slow_to_load(card, toy):
    script = (
        "import time, monitor.cli.main, onnxruntime; load = onnxruntime.InferenceSession\n"
        "onnxruntime.InferenceSession = lambda *a, **k: time.sleep(1) or load(*a, **k)\n"
        "monitor.cli.main.main()"
    )
    arguments = ["replay", card / "01.wav", "--model", toy, "--format", "jsonl"]
    slow = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert slow.stdout == songpost(*arguments).stdout != ""
