"""Members and runs that build on earlier ones."""

import json

import pytest
import torch

from export.checkpoints import trained_in
from tests.support.training import CPU, SPECIES, TINY, recordings_of, train, write_table
from train.cli.plan import make_plan
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.recipe import Recipe, load_recipe
from train.run import Run


def test_a_member_starts_from_an_earlier_ones_weights(data, tmp_path):
    first = TINY["members"][0]
    child = first | {"name": "child", "starts_from": "tiny", "front_end": {"bands": 40}}
    plan = make_plan(Recipe(**TINY | {"members": [first, child]}), [data / "birds.csv"], None)
    run, (first, child) = Run.start(tmp_path, plan), plan.recipe.members
    Trainer(run, first, Rank(CPU)).train(2)
    torch.testing.assert_close(run.network(child, None).state_dict(), run.load(first)["network"])
    with pytest.raises(ValueError, match="only from an earlier member"):
        Recipe(members=[child, first])


def test_a_draft_is_neither_exported_nor_trained_again_from_an_earlier_run(data, tmp_path):
    draft = TINY["members"][0] | {"draft": True}
    child = TINY["members"][0] | {"name": "child", "starts_from": "tiny"}
    recipe = tmp_path / "rounds.yaml"
    recipe.write_text(json.dumps(TINY | {"members": [draft, child]}))
    train(data, recipe, tmp_path / "a", "--max-steps", 1)
    assert [each.member.name for each in trained_in(Run(tmp_path / "a"))] == ["child"]
    train(data, recipe, tmp_path / "b", "--max-steps", 1, "--from", tmp_path / "a")
    assert [path.parent.name for path in tmp_path.glob("b/*/checkpoint.pt")] == ["child"]
    with pytest.raises(ValueError, match="nothing to export"):
        Recipe(members=[draft])


def test_a_run_continues_from_an_earlier_one_with_a_new_species(data, tmp_path):
    recipe = load_recipe(str(data / "tiny.yaml"))
    earlier, member = (
        Run.start(tmp_path / "a", make_plan(recipe, [data / "birds.csv"], None)),
        recipe.members[0],
    )
    Trainer(earlier, member, Rank(CPU)).train(2)
    reviewed = write_table(
        tmp_path / "reviewed.csv",
        recordings_of(tmp_path, "Actitis hypoleucos", 1),
        ("scientific_name",),
    )
    later = Run.start(tmp_path / "b", make_plan(recipe, [reviewed], None, earlier=earlier.folder))
    assert [label.scientific_name for label in later.plan.labels] == [
        "Actitis hypoleucos",
        *SPECIES,
    ]
    torch.testing.assert_close(
        later.network(member, None).head.weight[1:], earlier.load(member)["network"]["head.weight"]
    )
