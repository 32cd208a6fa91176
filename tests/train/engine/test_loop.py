"""The training loop: learning, resuming, loading and distillation."""

import numpy as np
import pytest
import torch

from monitor.common.errors import SongpostError
from tests.support.training import CPU, TINY
from train.cli.plan import make_plan
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.recipe import Recipe, load_recipe
from train.run import Run


def test_a_resumed_run_ends_as_an_unbroken_one_and_learns(data, tmp_path):
    plan = make_plan(load_recipe(str(data / "tiny.yaml")), [data / "birds.csv"], None)
    member, checkpoints = plan.recipe.members[0], []
    for name, stops in (("whole", [None]), ("broken", [7, None])):
        for stop in stops:
            Trainer(Run.start(tmp_path / name, plan), member, Rank(CPU)).train(stop)
        checkpoints.append(Run(tmp_path / name).load(member))
    torch.testing.assert_close(checkpoints[0]["network"], checkpoints[1]["network"], rtol=0, atol=0)
    history = checkpoints[0]["history"]
    assert history[-1]["loss"] < 0.8 * history[0]["loss"]
    assert (tmp_path / "whole/tiny/curves.png").stat().st_size > 1000
    with pytest.raises(SongpostError, match="another recipe"):
        Run.start(tmp_path / "whole", plan.model_copy(update={"labels": plan.labels[:2]}))


def test_batches_do_not_depend_on_how_many_processes_draw_them(data, tmp_path):
    plan = make_plan(load_recipe(str(data / "tiny.yaml")), [data / "birds.csv"], None)
    trainer = Trainer(Run(tmp_path, plan), plan.recipe.members[0], Rank(CPU))
    alone = [batch.tensors for batch in trainer.upcoming(9)]
    trainer.loader_workers = 3
    torch.testing.assert_close(
        [batch.tensors for batch in trainer.upcoming(9)], alone, rtol=0, atol=0
    )


def test_a_student_learns_its_teachers_scores_and_not_the_labels(data, tmp_path):
    teacher = TINY["members"][0]
    student = teacher | {"name": "student", "teaching": {"teachers": ["tiny"]}}
    student["front_end"] = teacher["front_end"] | {"bands": 24}
    plan = make_plan(Recipe(**TINY | {"members": [teacher, student]}), [data / "birds.csv"], None)
    run, cpu = Run.start(tmp_path, plan), Rank(CPU)
    teacher, student = plan.recipe.members
    with pytest.raises(SongpostError, match="train it first"):
        Trainer(run, student, cpu)
    logits_taught = torch.tensor([2.0, -1.0, -3.0])
    weights = run.network(teacher, None).state_dict()
    run.save(
        teacher,
        {
            "network": weights
            | {"head.weight": 0 * weights["head.weight"], "head.bias": logits_taught}
        },
    )
    trainer = Trainer(run, student, cpu)
    trainer.train()
    logits = trainer.network(*trainer.batches.make(12, np.random.default_rng(0)).inputs)
    torch.testing.assert_close(logits.mean(dim=0), logits_taught, atol=0.3, rtol=0)
    with pytest.raises(ValueError, match="'tiny' cannot teach student"):
        Recipe(members=[student, teacher])
