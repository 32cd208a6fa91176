"""Data sets, folds, the loop, and the whole way from a recipe to a report."""

import json
import re

import numpy as np
import pytest
import torch

from export.ablation import _Placed
from export.entries import trained_in
from monitor.common.errors import SongpostError
from monitor.models.bundle import Bundle
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.support import corpus_rows, isolated, replay, song, songpost, until, write
from train.cli.train import make_plan
from train.data.dataset import read_recordings
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.models.optimiser import UNKNOWN, Optimiser, learning_rate, loss
from train.recipe import SHIPPED, Recipe, load_recipe
from train.run import Run

SPECIES = ("Cisticola juncidis", "Streptopelia decaocto", "Tringa nebularia")
TINY = {
    "folds": 3,
    "min_recordings": 2,
    "members": [
        {
            "name": "tiny",
            "front_end": {"bands": 32, "hop_size": 1024, "reference": "background"},
            "network": {"name": "test_resnet", "pretrained": False},
            "mixing": {"follow_events": True},
            "optimiser": {
                "steps": 60,
                "batch_size": 12,
                "learning_rate": 0.01,
                "validate_every": 20,
                "ranking_weight": 1,
            },
        }
    ],
}


def recordings_of(species, count):
    rows = [row for row in corpus_rows("species/train.csv") if row["scientific_name"] == species]
    return list({row["recordist"]: row for row in rows}.values())[:count]


def write_table(path, rows, columns):
    path.write_text(
        "\n".join(
            [
                ",".join(("file", *columns)),
                *(
                    ",".join((str(row["path"]), *(f'"{row[key]}"' for key in columns)))
                    for row in rows
                ),
            ]
        )
    )
    return path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Three species of the corpus, some other sound, and a recipe that learns in seconds."""
    folder = tmp_path_factory.mktemp("data")
    write_table(
        folder / "birds.csv",
        [row for name in SPECIES for row in recordings_of(name, 8)],
        ("scientific_name", "common_name", "recordist", "latitude", "longitude", "date", "time"),
    )
    write_table(folder / "noise.csv", corpus_rows("nonbird/train.csv")[::30], ("label",))
    (folder / "tiny.yaml").write_text(json.dumps(TINY))
    return folder


def train(data, recipe, out, *more):
    return songpost(
        "train",
        recipe,
        "--data",
        data / "birds.csv",
        "--noise",
        data / "noise.csv",
        "--out",
        out,
        *more,
    )


def test_the_rate_steps_down_on_a_plateau_and_early_stopping_ends_a_run():
    stepped = Optimiser(schedule="stepped", learning_rate=0.01, patience=2)
    scores = [0.1, 0.2, 0.2, 0.1, 0.3, 0.3, 0.3, 0.3, 0.3]
    assert [learning_rate(stepped, 0, scores[:count]) for count in (3, 4, 7, 9)] == pytest.approx(
        [0.01, 0.001, 0.0001, 0]
    )
    assert [
        learning_rate(Optimiser(schedule="constant", patience=2), 0, scores[:count])
        for count in (3, 4)
    ] == [0.001, 0]


def test_a_resumed_run_ends_as_an_unbroken_one_and_learns(data, tmp_path):
    plan = make_plan(load_recipe(str(data / "tiny.yaml")), [data / "birds.csv"], None)
    member, checkpoints = plan.recipe.members[0], []
    for name, stops in (("whole", [None]), ("broken", [7, None])):
        for stop in stops:
            Trainer(Run.start(tmp_path / name, plan), member, Rank(torch.device("cpu"))).train(stop)
        checkpoints.append(Run(tmp_path / name).load(member))
    torch.testing.assert_close(checkpoints[0]["network"], checkpoints[1]["network"], rtol=0, atol=0)
    history = checkpoints[0]["history"]
    assert history[-1]["loss"] < 0.8 * history[0]["loss"]
    assert (tmp_path / "whole/tiny/curves.png").stat().st_size > 1000
    with pytest.raises(SongpostError, match="another recipe"):
        Run.start(tmp_path / "whole", plan.model_copy(update={"labels": plan.labels[:2]}))


def test_batches_do_not_depend_on_how_many_processes_draw_them(data, tmp_path):
    plan = make_plan(load_recipe(str(data / "tiny.yaml")), [data / "birds.csv"], None)
    trainer = Trainer(Run(tmp_path, plan), plan.recipe.members[0], Rank(torch.device("cpu")))
    alone = [batch.tensors for batch in trainer.upcoming(9)]
    trainer.drawers = 3
    torch.testing.assert_close(
        [batch.tensors for batch in trainer.upcoming(9)], alone, rtol=0, atol=0
    )


def test_a_pupil_learns_its_teachers_scores_and_not_the_labels(data, tmp_path):
    teacher = TINY["members"][0]
    student = teacher | {"name": "pupil", "teaching": {"teachers": ["tiny"]}}
    student["front_end"] = teacher["front_end"] | {"bands": 24}
    plan = make_plan(Recipe(**TINY | {"members": [teacher, student]}), [data / "birds.csv"], None)
    run, cpu = Run.start(tmp_path, plan), Rank(torch.device("cpu"))
    teacher, student = plan.recipe.members
    with pytest.raises(SongpostError, match="train it first"):
        Trainer(run, student, cpu)
    opinion = torch.tensor([2.0, -1.0, -3.0])
    weights = run.network(teacher, None).state_dict()
    run.save(
        teacher,
        {"network": weights | {"head.weight": 0 * weights["head.weight"], "head.bias": opinion}},
    )
    trainer = Trainer(run, student, cpu)
    trainer.train()
    logits = trainer.network(*trainer.batches.make(12, np.random.default_rng(0)).inputs)
    torch.testing.assert_close(logits.mean(dim=0), opinion, atol=0.3, rtol=0)
    with pytest.raises(ValueError, match="'tiny' cannot teach pupil"):
        Recipe(members=[student, teacher])


def test_a_member_starts_from_an_earlier_ones_weights(data, tmp_path):
    first = TINY["members"][0]
    child = first | {"name": "heir", "starts_from": "tiny", "front_end": {"bands": 40}}
    plan = make_plan(Recipe(**TINY | {"members": [first, child]}), [data / "birds.csv"], None)
    run, (first, child) = Run.start(tmp_path, plan), plan.recipe.members
    Trainer(run, first, Rank(torch.device("cpu"))).train(2)
    torch.testing.assert_close(run.network(child, None).state_dict(), run.load(first)["network"])
    with pytest.raises(ValueError, match="only from an earlier member"):
        Recipe(members=[child, first])


def test_a_draft_is_neither_exported_nor_trained_again_from_an_earlier_run(data, tmp_path):
    draft = TINY["members"][0] | {"draft": True}
    child = TINY["members"][0] | {"name": "heir", "starts_from": "tiny"}
    recipe = tmp_path / "rounds.yaml"
    recipe.write_text(json.dumps(TINY | {"members": [draft, child]}))
    train(data, recipe, tmp_path / "a", "--max-steps", 1)
    assert [each.member.name for each in trained_in(Run(tmp_path / "a"))] == ["heir"]
    train(data, recipe, tmp_path / "b", "--max-steps", 1, "--from", tmp_path / "a")
    assert [path.parent.name for path in tmp_path.glob("b/*/checkpoint.pt")] == ["heir"]
    with pytest.raises(ValueError, match="nothing to export"):
        Recipe(members=[draft])


@pytest.mark.parametrize(
    "config", [{"ranking_weight": 0.5}, {"loss": "softmax"}, {"loss": "squared"}]
)
def test_nothing_is_learnt_about_an_unknown_species(config):
    logits = torch.tensor([[0.0, 3.0, 3.0]], requires_grad=True)
    loss(Optimiser(**config), logits, torch.tensor([[1, UNKNOWN, 0]])).backward()
    assert logits.grad.sign().tolist() == [[-1, 0, 1]]


def test_a_run_continues_from_an_earlier_one_with_a_new_species(data, tmp_path):
    recipe = load_recipe(str(data / "tiny.yaml"))
    earlier, member = (
        Run.start(tmp_path / "a", make_plan(recipe, [data / "birds.csv"], None)),
        recipe.members[0],
    )
    Trainer(earlier, member, Rank(torch.device("cpu"))).train(2)
    reviewed = write_table(
        tmp_path / "reviewed.csv", recordings_of("Alcedo atthis", 1), ("scientific_name",)
    )
    later = Run.start(tmp_path / "b", make_plan(recipe, [reviewed], None, earlier=earlier.folder))
    assert [label.scientific_name for label in later.plan.labels] == ["Alcedo atthis", *SPECIES]
    torch.testing.assert_close(
        later.network(member, None).head.weight[1:], earlier.load(member)["network"]["head.weight"]
    )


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
            Trainer(runs[-1], member, Rank(torch.device("cpu"))).train(1)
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


def test_the_sheet_and_an_ablation(data, tmp_path):
    assert (
        "drew 17 pictures"
        in songpost(
            "augmentations",
            "lasseck-m1",
            "--data",
            data / "birds.csv",
            "--out",
            tmp_path / "sheet.png",
        ).stderr
    )
    rows = {
        "plain": {"recipe": TINY},
        "noisy": {
            "recipe": TINY,
            "member": {"mixing": {"overlays": [{"pool": "hiss", "level_db": [0, 0]}]}},
        },
    }
    (tmp_path / "rows.yaml").write_text(json.dumps({"rows": rows}))
    table = songpost(
        "ablate",
        tmp_path / "rows.yaml",
        "--data",
        data / "birds.csv",
        "--test",
        data / "birds.csv",
        "--out",
        tmp_path / "out",
        "--max-steps",
        2,
    ).stdout
    assert re.findall(r"(?m)^(\w+) .*MRR, (\w+)", table) == [
        (row, pooling) for row in rows for pooling in ("plain", "squared")
    ]


def test_an_ablation_gives_test_recordings_their_place_and_time(data, toy):
    rows = read_recordings(data / "birds.csv", birds=True)
    row = next(row for row in rows if row.place and row.when)
    job = _Placed(Analyser(Settings(model=str(toy))), [str(row.path)], data / "birds.csv")
    _, second, *_ = job.intervals([str(row.path)])
    assert (second.origin.place, second.start_s) == (row.place, row.when.timestamp() + 5)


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
