"""Timing live sources, replay and training, each while nothing else runs."""

import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.gpu.bench import Row
from benchmarks.support import lateness_s, looped, sound
from monitor.audio.decode import read_audio
from monitor.station.effort import JOIN_S
from tests.support import CORPUS, SONGPOST, songpost, until
from tests.support.audio import SYNTHETIC_SPECIES, synthetic_song

SOURCES = 64
INTERVAL_S = 5


def _file_s(bench):
    return bench.sized(gpu=600, cpu=120, small=30)


def write_dawn(bench):
    """WAV files of the corpus's dawn chorus where that is at hand, and else of synthetic songs."""
    is_real = CORPUS.is_dir() and not bench.small
    if is_real:
        wave = sound("dawn")
    else:
        takes = [(species, take) for take in range(12) for species in SYNTHETIC_SPECIES]
        wave = np.concatenate([synthetic_song(*each) for each in takes])
    looped(wave, bench.folder / "dawn", bench.sized(gpu=6, cpu=6, small=2), _file_s(bench))
    yield Row("Audio for the timings", "a real dawn chorus" if is_real else "synthetic songs")


def live_sources(bench):
    """Files at their own pace, all with the same interval edges."""
    seconds = bench.sized(gpu=15, cpu=15, small=5)
    wave = read_audio(bench.folder / "dawn/00000.wav").samples[:, 0]
    files = looped(wave, bench.folder / "live", SOURCES, seconds)
    settings, listener = bench.broker("live")
    data_dir = bench.folder / "station"
    shutil.rmtree(data_dir, ignore_errors=True)
    sources = [word for file in files for word in ("--source", file)]
    songpost("run", "--config", settings, "--data-dir", data_dir, *sources)
    until(lambda: listener.texts("/status")[-1:] == ["offline"])
    summaries = {each["id"]: each for each in listener.on("/summary")}.values()
    listened_s = Counter()
    for each in summaries:
        listened_s[each["source"]] += each["analysed_s"] + each["gated_s"]
    whole = sum(own_s >= seconds - JOIN_S for own_s in listened_s.values())
    late_s = np.percentile(lateness_s(listener), 99)
    yield Row(
        f"{SOURCES} live sources",
        f"{whole} heard for all {seconds} s; 99 % of reports within {late_s:.2f} s",
        whole == SOURCES,
    )


def _replay(bench, title, hours, *flags):
    """From WAV files in the page cache to JSON Lines. The few files are linked to many times."""
    files = sorted((bench.folder / "dawn").glob("*.wav"))
    count = max(2, round(hours * 3600 / _file_s(bench)))
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        for number in range(count):
            Path(scratch, f"{number:05}.wav").hardlink_to(files[number % len(files)])
        command = [*SONGPOST, "replay", scratch, "--format", "jsonl", "--device", bench.device]
        began_s = time.perf_counter()
        with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE) as process:
            times_s = [time.perf_counter() - began_s for _ in process.stdout]
        whole_s = time.perf_counter() - began_s
    if process.returncode:
        raise SystemExit(process.returncode)
    audio_s = count * _file_s(bench)
    later = times_s[len(times_s) // 4 :]
    steady = (len(later) - 1) * INTERVAL_S / (later[-1] - later[0])
    return Row(
        title,
        f"{steady:,.0f} times real time once started; {audio_s / whole_s:,.0f} over all "
        f"{audio_s / 3600:.3g} hours; first report after {times_s[0]:.0f} s",
        len(times_s) * INTERVAL_S == audio_s,
    )


def replay_starter(bench):
    yield _replay(bench, "Speed of the starter", bench.sized(gpu=120, cpu=1, small=0.05))


def replay_paper(bench):
    hours = bench.sized(gpu=50, cpu=0.1, small=0.02)
    flags = ("--model", bench.folder / "paper", "--exhaustive")
    yield _replay(bench, "Speed of the paper's ensemble", hours, *flags)


def replay_birdnet(bench):
    hours = bench.sized(gpu=100, cpu=0.3, small=0.02)
    yield _replay(bench, "Speed of BirdNET 2.4", hours, "--model", bench.folder / "birdnet")


def training_step(bench):
    """Lasseck's M1, with all its augmentation and on ready tensors."""
    from benchmarks.gpu.recipes import TINY_NETWORK, member_tree, plan_of
    from benchmarks.training import step_rates
    from train.engine.ranks import process_group
    from train.run import Run

    changes = [{"optimiser": {"batch_size": bench.sized(gpu=100, cpu=8, small=4)}}]
    if bench.small:
        changes.append(TINY_NETWORK)
    plan = plan_of(bench, [member_tree("lasseck-m1", "m1", *changes)])
    with process_group(bench.device) as rank:
        run = Run(bench.folder / "timed", plan)
        rates = step_rates(run, rank, steps=bench.sized(gpu=80, cpu=3, small=2))
    yield Row("Speed of training M1", str(rates))
