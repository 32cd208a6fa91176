"""From a recipe to reports on a broker, through the commands that users type."""

import json
import math
import shutil

import numpy as np
import torch

from benchmarks.gpu.bench import Row
from benchmarks.gpu.recipes import (
    KINDS,
    TINY_NETWORK,
    kind_tree,
    member_tree,
    plan_of,
    recipe_of,
)
from benchmarks.support import import_birdnet
from export.bundles import export_bundle
from export.manifest import Options
from monitor.models.labels import Label
from tests.support import replay, songpost, until, write
from tests.support.audio import SYNTHETIC_SPECIES, synthetic_song
from train.engine.loop import Trainer
from train.engine.ranks import process_group
from train.run import Run

CONFIDENCE_TOLERANCE = 0.15  # between half precision on a GPU and int8 on the CPU
PAPER_CLASSES = 1500
INTERVAL_S = 5


def _confidences(reports):
    return {
        (report["offset_s"], each["scientific_name"]): each["confidence"]
        for report in reports
        for each in report["detections"]
    }


def _replayed(bench, name, title, model):
    """To the embedded broker, with every score compared with the CPU's."""
    settings, listener = bench.broker(name)
    url = json.loads(settings.read_text())["mqtt"]["url"]
    wave = np.concatenate([synthetic_song(species) for species in SYNTHETIC_SPECIES])
    audio = write(bench.folder / f"{name}.wav", wave)
    arguments = (audio, "--model", model, "--exhaustive", "--min-confidence", 0)
    reports = replay(*arguments, "--config", settings, "--mqtt", url, own_process=True)
    until(lambda: len(listener.on("/detections")) >= len(reports))
    ours = _confidences(reports)
    expected = (
        _confidences(replay(*arguments, "--device", "cpu", own_process=True))
        if bench.on_gpu
        else ours
    )
    error = max(abs(ours[key] - confidence) for key, confidence in expected.items())
    result = f"{len(reports)} reports arrived"
    if bench.on_gpu:
        result += f", within {error:.3f} of the CPU's"
    is_whole = listener.on("/detections") == reports and len(reports) == len(SYNTHETIC_SPECIES)
    return Row(f"Replay of {title} to MQTT", result, is_whole and error <= CONFIDENCE_TOLERANCE)


def train_export_replay(bench):
    steps = bench.sized(gpu=12, cpu=3, small=2)
    brief = {"optimiser": {"batch_size": 4, "validate_every": steps}}
    trees = [kind_tree(kind, brief, small=bench.small) for kind in KINDS]
    recipe = bench.folder / "kinds.yaml"
    recipe.write_text(json.dumps(recipe_of(trees)))
    out = bench.folder / "run"
    shutil.rmtree(out, ignore_errors=True)
    tables = ("--data", bench.data / "birds.csv", "--noise", bench.data / "noise.csv")
    songpost("train", recipe, *tables, "--out", out, "--max-steps", steps, "--device", bench.device)
    run = Run(out)
    for kind, member in zip(KINDS, run.plan.recipe.members, strict=True):
        last = run.load(member)["history"][-1]
        is_sound = last["step"] == steps and math.isfinite(last["loss"])
        yield Row(f"Training {kind}", f"{last['step']} steps, loss {last['loss']:.3g}", is_sound)
    bundle = bench.folder / "bundle"
    songpost("export", out, "--out", bundle, "--fit-intervals", 2)
    yield Row("Export", f"{len(list(bundle.glob('*.onnx')))} graphs")
    yield _replayed(bench, "lifecycle", "that bundle", bundle)


def starter_to_mqtt(bench):
    yield _replayed(bench, "starter", "the starter", "starter")


def birdnet_to_mqtt(bench):
    """The tests' copy of BirdNET 2.4. A bundle that is already in the work folder is kept."""
    bundle = bench.folder / "birdnet"
    if not bundle.exists():
        import_birdnet(bundle)
    yield _replayed(bench, "birdnet", "BirdNET 2.4", bundle)


def _steady(network):
    """Random weights magnify rounding, so export would keep float32. Timing needs only the shapes."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0  # one step then gives it real statistics
            torch.nn.init.constant_(layer.bias, 1.5)
    network.head.weight.data *= 0.01


def paper_ensemble(bench):
    """Lasseck's M1, M2 and M3, barely trained, with one window an interval. It is timed later."""
    changes = [{"scoring": {"hop_s": INTERVAL_S}, "optimiser": {"batch_size": 2}}]
    if bench.small:
        changes.append(TINY_NETWORK)
    plan = plan_of(bench, [member_tree(f"lasseck-m{n}", f"m{n}", *changes) for n in (1, 2, 3)])
    spare = [
        Label(scientific_name=f"Avis n{number}", common_name=f"Bird {number}")
        for number in range(len(plan.labels), PAPER_CLASSES)
    ]
    plan = plan.model_copy(update={"labels": (*plan.labels, *spare)})
    shutil.rmtree(bench.folder / "paper-run", ignore_errors=True)
    run = Run.start(bench.folder / "paper-run", plan)
    with process_group("cpu") as rank:
        for member in plan.recipe.members:
            trainer = Trainer(run, member, rank)
            _steady(trainer.network)
            trainer.train(1)
    options = Options("paper", fit_intervals=2)
    members = export_bundle([run.folder], bench.folder / "paper", options).members
    halved = sum(1 for member in members if member.gpu_file)
    yield Row("Export of the paper's ensemble", f"{halved} of 3 in half precision", halved == 3)
