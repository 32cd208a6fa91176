"""The whole way from a recipe to a report."""

import json

import numpy as np
import pytest
import torch

from monitor.models.bundle import Bundle
from tests.support import isolated, replay, song, songpost, until, write
from tests.support.training import CPU, SPECIES, train
from train.cli.plan import make_plan
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.recipe import SHIPPED, load_recipe
from train.run import Run


def test_every_shipped_recipe_trains_and_all_export_into_one_bundle_that_replays(data, tmp_path):
    runs = []
    for name in sorted(
        path.stem for path in SHIPPED.glob("*.yaml") if path.stem != "gate"
    ):  # the starter holds it
        changes = {"network": {"pretrained": False}, "optimiser": {"batch_size": 3}}
        (tmp_path / f"{name}.yaml").write_text(json.dumps({"base": name, "every_member": changes}))
        runs.append(
            Run.start(
                tmp_path / name,
                make_plan(
                    load_recipe(str(tmp_path / f"{name}.yaml")),
                    [data / "birds.csv"],
                    data / "noise.csv",
                ),
            )
        )
        for member in runs[-1].plan.recipe.members:
            Trainer(runs[-1], member, Rank(CPU)).train(1)
    done = songpost(
        "export", *(run.folder for run in runs), "--out", tmp_path / "all", "--fit-intervals", 2
    )
    assert done.stderr.count("ONNX is within") == 14
    audio = write(tmp_path / "20270501T043000Z.wav", np.stack([song(), song(SPECIES[1])], axis=1))
    (report,) = replay(
        audio,
        "--model",
        tmp_path / "all",
        "--exhaustive",
        "--min-confidence",
        0,
        "--latitude",
        48,
        "--longitude",
        5,
    )
    assert report["members"][0] == "small-a"
    assert set(report["members"]) == {
        "small-a",
        "small-b",
        "fazekas-256",
        "fazekas-512",
        "inception-a",
        "inception-b",
        "m1",
        "m2",
        "m3",
    }
    assert len(report["detections"]) == 3
    assert len(Bundle.load(tmp_path / "all").manifest.gates) == 4


def test_a_gate_adapts_to_a_site_and_joins_the_starter(data, tmp_path):
    write(tmp_path / "site/a.wav", song())
    train(
        data,
        "gate",
        tmp_path / "run",
        "--site",
        tmp_path / "site",
        "--member",
        "gate",
        "--max-steps",
        2,
    )
    songpost("export", tmp_path / "run", "--out", tmp_path / "adapted")
    (report,) = replay(tmp_path / "site", "--model", tmp_path / "adapted")
    assert (report["model"], report["detections"][0]["scientific_name"]) == ("adapted", SPECIES[0])
    assert (
        "not a bundle's"
        in songpost("export", tmp_path / "run", "--out", tmp_path / "site", status=2).stderr
    )


def test_two_ranks_train_one_network(data, tmp_path):
    isolated(
        f"torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --no-python songpost train {data}/tiny.yaml --data {data}/birds.csv --out {tmp_path} --max-steps 25 --device cpu"
    )
    run = Run(tmp_path)
    assert [
        (line["step"], "score" in line) for line in run.load(run.plan.recipe.members[0])["history"]
    ] == [(20, True), (25, False)]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_from_training_to_mqtt_agrees_with_the_cpu(data, tmp_path, broker, heard):
    assert (
        "on cuda"
        in train(data, "starter", tmp_path / "run", "--max-steps", 30, "--device", "cuda").stderr
    )
    songpost("export", tmp_path / "run", "--out", tmp_path / "bundle")
    audio = write(tmp_path / "a.wav", np.concatenate([song(name) for name in SPECIES]))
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
