"""Timing whole processes, and the audio that they are timed on."""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from monitor.audio.decode import read_audio
from monitor.messages import unix_time
from tests.support import BIRDNET, CORPUS, ROOT, SONGPOST, birdnet, corpus_rows, write

RATE_HZ = 48_000
NO_BIRDS = {"rain", "wind", "crickets", "thunderstorm"}


class Cost(NamedTuple):
    wall_s: float
    memory_mb: float


def memory_mb(pid):
    """Of a process and its children. Pages that they share are counted once."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return (
            sum(each.memory_full_info().pss for each in (parent, *parent.children(recursive=True)))
            / 1e6
        )
    return 0


def timed(*command):
    peaks, began_s = [0], time.perf_counter()
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=log) as process,
    ):

        def watch():
            while process.returncode is None:
                time.sleep(0.25)
                peaks.append(memory_mb(process.pid))

        threading.Thread(target=watch, daemon=True).start()
        if process.wait():
            log.seek(0)
            sys.exit(log.read().decode())
    return Cost(time.perf_counter() - began_s, max(peaks))


def in_turn(rounds, *runs):
    """Each one's median time and highest memory. They take turns, since a machine's pace drifts."""
    costs = zip(*([run() for run in runs] for _ in range(rounds)), strict=True)
    return [
        Cost(statistics.median(each.wall_s for each in own), max(each.memory_mb for each in own))
        for own in costs
    ]


def import_birdnet(bundle):
    """The tests' copy of BirdNET 2.4, with its range model."""
    flags = ["--as", "birdnet-2.4", "--labels", birdnet("*Labels.txt"), "--out", bundle]
    flags += ["--range-model", birdnet("*MData*")]
    timed(*SONGPOST, "models", "import", birdnet("*Model_FP32.tflite"), *flags)


def peer(out, files, threshold=0.25):
    return timed(
        sys.executable, Path(__file__).with_name("peer.py"), BIRDNET, out, threshold, *files
    )


def package_peer(out, files, threshold=0.25):
    python = ROOT / ".tools/birdnet-package/bin/python"
    if not python.exists():
        sys.exit("run `make .tools/birdnet-package` first")
    return timed(
        python, Path(__file__).with_name("package_peer.py"), BIRDNET, out, threshold, *files
    )


def lateness_s(listener):
    """How long after its interval each report arrived."""
    return [
        message.arrived_s - unix_time(report["start"]) - report["duration_s"]
        for message in listener.messages
        if message.topic.endswith("/detections")
        for report in [json.loads(message.payload)]
    ]


def sound(name):
    """One pass through a kind of audio, (samples,) at 48 kHz."""
    if name == "dawn":
        with_birds = sorted(
            {row["path"] for row in corpus_rows("soundscapes/nips4b/annotations.csv")}
        )
        focal = [row["path"] for row in corpus_rows("species/test.csv")[::4]]
        paths = np.random.default_rng(0).permutation(with_birds + focal)
    elif name == "day":
        paths = sorted((CORPUS / "soundscapes/jura").glob("*.opus"))
    else:
        paths = [row["path"] for row in corpus_rows("nonbird/test.csv") if row["label"] in NO_BIRDS]
    return np.concatenate([read_audio(path).samples[:, 0] for path in paths])


def looped(wave, folder, files, each_s):
    """WAV files that go round and round a sound."""
    size = round(each_s * RATE_HZ)
    return [
        write(
            folder / f"{number:05}.wav",
            wave[np.arange(number * size, (number + 1) * size) % len(wave)],
        )
        for number in range(files)
    ]
