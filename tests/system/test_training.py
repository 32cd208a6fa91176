"""The whole way from a recipe to a report."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from monitor.audio.synthetic import RATE_HZ, verse
from monitor.models.bundle import STARTER, Bundle
from tests.support import isolated, replay, songpost, synthetic_song, until, write
from tests.support.training import SONGLESS_VERSE, SPECIES, train
from train.engine.adaptation import TWIN_FOLDER
from train.engine.forecast import check_networks
from train.recipe import SHIPPED, expanded, load_recipe
from train.run import Run

# One network of each kind, in several runs, with two gates of the same name.
EXPORTED = {
    "lasseck-m2": ["m2"],
    "fazekas": ["fazekas-256-draft", "fazekas-256"],
    "starter": ["gate", "speech", "small-draft", "small-a"],
    "gate": ["gate"],
}
# A large backbone is built at its own size once, in `lasseck-m2`. Elsewhere a tiny one stands in.
STAND_IN = {"name": "test_resnet", "auxiliary_weight": 0, "frozen_layers": 0}
LARGE = ("inception", "tf_efficientnet")


def train_one_step(data, recipe, folder, members=(), *, stand_in=False):
    changes = {"network": {"pretrained": False}, "optimiser": {"batch_size": 3}}
    tree = expanded({"base": recipe, "every_member": changes})
    for member in tree["members"]:
        if stand_in and member["network"].get("name", "").startswith(LARGE):
            member["network"] |= STAND_IN
    path = folder / f"{recipe}.yaml"
    path.write_text(json.dumps(tree))
    train(data, path, folder / recipe, "--max-steps", 1, *(f"--member={name}" for name in members))
    return Run(folder / recipe)


@pytest.mark.parametrize("recipe", sorted(path.stem for path in SHIPPED.glob("*.yaml")))
def test_every_member_of_a_shipped_recipe_takes_a_step(data, tmp_path, recipe):
    check_networks(recipe, load_recipe(recipe))  # the real backbones can read their spectrograms
    run = train_one_step(data, recipe, tmp_path, stand_in=True)
    for member in run.plan.recipe.members:
        (line,) = run.load(member)["history"]
        assert (line["step"], line["loss"] > 0) == (1, True)


def test_runs_export_into_one_bundle_that_replays(data, tmp_path):
    runs = [train_one_step(data, name, tmp_path, own).folder for name, own in EXPORTED.items()]
    done = songpost("export", *runs, "--out", tmp_path / "all", "--fit-intervals", 2)
    assert len(set(re.findall(r"(\S+): ONNX is within", done.stderr))) == 6
    stereo = np.stack([synthetic_song(species) for species in SPECIES[:2]], axis=1)
    audio = write(tmp_path / "20270501T043000Z.wav", stereo)
    flags = ["--exhaustive", "--min-confidence=0", "--latitude=48", "--longitude=5"]
    (report,) = replay(audio, "--model", tmp_path / "all", *flags)
    assert report["members"] == ["small-a", "fazekas-256", "m2"]  # the cheapest first
    assert len(report["detections"]) == 3
    assert [gate.name for gate in Bundle.load(tmp_path / "all").manifest.gates] == [
        "gate",
        "gate-2",
    ]
    shutil.rmtree(tmp_path / "lasseck-m2")  # its checkpoint takes a quarter of a gigabyte


def rain(seed):
    """Five seconds of drips over a breeze, unlike any sound in the training data."""
    rng = np.random.default_rng(seed)
    size = 5 * RATE_HZ
    drips = np.where(rng.random(size) < 4 / RATE_HZ, rng.uniform(0.3, 1, size), 0)
    splash = 0.3 * rng.normal(size=48) * np.hanning(48)
    return np.convolve(drips, splash, "same").astype(np.float32) + verse(SONGLESS_VERSE)[:, 0]


def test_a_gate_adapts_to_a_site_and_joins_the_starter(data, tmp_path, monkeypatch):
    monkeypatch.setattr("train.engine.validation.MIXTURE_BATCHES", 3)
    for seed in range(8):
        write(tmp_path / f"site/{seed}.wav", rain(seed), RATE_HZ)
    smaller = {
        "front_end": {"bands": 24, "hop_size": 1024},
        "network": {"filters": 8},
        "optimiser": {"steps": 80, "batch_size": 16, "learning_rate": 0.02},
    }
    recipe = tmp_path / "small.yaml"
    recipe.write_text(json.dumps({"base": "gate", "every_member": smaller}))
    birds = [rain(20 + at) + synthetic_song(name, 9, RATE_HZ) for at, name in enumerate(SPECIES)]
    later = write(tmp_path / "later.wav", np.concatenate([rain(10), rain(11), *birds]), RATE_HZ)
    heard = {}
    run = tmp_path / "adapted-run"
    train(data, recipe, run, "--member", "gate", "--site", tmp_path / "site")
    for name, folder in (("plain", run / TWIN_FOLDER), ("adapted", run)):
        songpost("export", folder, "--out", tmp_path / name, "--fit-intervals", 2)
        reports = replay(later, "--model", tmp_path / name)
        heard[name] = [report["presence"] > 0.5 for report in reports]
    assert heard == {"plain": [True] * 5, "adapted": [False, False, True, True, True]}

    adapted = Bundle.load(tmp_path / "adapted").manifest
    starter = Bundle.load(STARTER).manifest
    assert (reports[-1]["model"], adapted.labels) == ("adapted", starter.labels)
    assert reports[-1]["members"][0] == starter.members[0].name
    refused = songpost("export", tmp_path / "adapted-run", "--out", tmp_path / "site", status=2)
    assert "not a bundle's" in refused.stderr


def test_two_ranks_train_one_network_on_halves_of_a_batch(data, tmp_path):
    script = Path(__file__).with_name("each_rank.py")
    done = isolated(
        f"torchrun --nproc-per-node 2 --master-addr 127.0.0.1 {script} {tmp_path} train "
        f"{data}/tiny.yaml --data {data}/birds.csv --out {tmp_path}/run --max-steps 25 --device cpu"
    )
    assert "nanobind" not in done.stderr  # which lists leaks if a command ends untidily
    first, second = (torch.load(tmp_path / f"rank-{rank}.pt") for rank in range(2))
    assert len(first["spectrograms"]) == len(second["spectrograms"]) == 6
    assert not torch.equal(first["spectrograms"], second["spectrograms"])
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    run = Run(tmp_path / "run")
    history = run.load(run.plan.recipe.members[0])["history"]
    assert [(line["step"], "score" in line) for line in history] == [(20, True), (25, False)]
    assert history[1]["loss"] < history[0]["loss"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_from_training_to_mqtt_agrees_with_the_cpu(data, tmp_path, broker, heard):
    assert (
        "on cuda"
        in train(data, "starter", tmp_path / "run", "--max-steps", 30, "--device", "cuda").stderr
    )
    songpost("export", tmp_path / "run", "--out", tmp_path / "bundle")
    audio = write(tmp_path / "a.wav", np.concatenate([synthetic_song(name) for name in SPECIES]))
    for model in ("starter", tmp_path / "bundle"):
        arguments = (audio, "--model", model, "--exhaustive", "--min-confidence", 0)
        on_gpu, on_cpu = (
            replay(*arguments, "--device", "cuda", "--mqtt", broker.url),
            replay(*arguments, "--device", "cpu"),
        )
        gpu, cpu = (
            {
                (at, each["scientific_name"]): each["confidence"]
                for at, own in enumerate(reports)
                for each in own["detections"]
            }
            for reports in (on_gpu, on_cpu)
        )
        assert gpu == pytest.approx(cpu, abs=0.1)
    assert until(lambda: heard.on("/detections")[5:] and heard.on("/detections")[3:]) == on_gpu
