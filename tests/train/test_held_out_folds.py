"""No held-out recording was ever trained on, however runs build on each other."""

import json
import shutil

import numpy as np
import pytest

from export.checkpoints import Trained
from export.held_out import choose_held_out
from tests.support.training import CPU, SPECIES, TINY, recordings_of, write_table
from train.cli.plan import make_plan
from train.data.folds import assign_folds
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.recipe import Recipe
from train.run import Run


def recipe_with(fold=0, **changes):
    return Recipe(**TINY | {"members": [TINY["members"][0] | {"fold": fold}]} | changes)


def train_noting(run):
    """Takes a step, and gives the contents of all the files that training draws from."""
    trainer = Trainer(run, run.plan.recipe.members[0], Rank(CPU))
    trainer.train(1)
    drawn = trainer.batches.draw(300, np.random.default_rng(0)).foregrounds
    return {run.plan.recordings[index].path.read_bytes() for index in set(drawn)}


def held_out(run):
    indices = np.flatnonzero(run.held_out(run.plan.recipe.members[0]))
    return {run.plan.recordings[index].path.read_bytes() for index in indices}


@pytest.fixture(scope="module")
def tables(data, tmp_path_factory):
    """The first data, more by known and new recordists, and copies that name no recordist."""
    folder = tmp_path_factory.mktemp("more")
    rows = [row for name in SPECIES for row in recordings_of(folder, name, 12)[8:]]
    rows += recordings_of(folder, "Actitis hypoleucos", 5)
    more = write_table(folder / "more.csv", rows, ("scientific_name", "recordist"))
    shutil.copytree(data / SPECIES[0], folder / "copies" / SPECIES[0])
    return data / "birds.csv", more, folder / "copies"


@pytest.mark.parametrize(
    "changes", [{}, {"folds": 2}, {"grouping": "individual"}, {"fold": 1}], ids=str
)
def test_no_held_out_recording_was_ever_trained_on_across_from(tables, tmp_path, changes):
    run = Run.start(tmp_path / "0", make_plan(recipe_with(), [tables[0]], None))
    first_held_out = held_out(run)
    learnt = train_noting(run)
    for number, table in enumerate(tables[1:], 1):
        plan = make_plan(recipe_with(**changes), [table], None, earlier=run.folder)
        run = Run.start(tmp_path / str(number), plan)
        learnt |= train_noting(run)
        shutil.rmtree(plan.earlier)
        assert not held_out(Run(run.folder)) & learnt
    assert "fold" in changes or held_out(run) >= first_held_out > set()


def as_first_released(folder, plan):
    """A run that stores no folds, and what it trained on."""
    run = Run.start(folder, plan)
    train_noting(run)
    content = json.loads((folder / "run.json").read_bytes())
    del content["folds"]
    (folder / "run.json").write_text(json.dumps(content))
    dealt = assign_folds(plan.recordings, plan.labels, plan.recipe.folds, plan.recipe.grouping)
    return {plan.recordings[index].path.read_bytes() for index in np.flatnonzero(dealt)}


def test_runs_that_stored_no_folds_hold_out_only_what_none_of_them_learnt(tables, tmp_path):
    first = make_plan(recipe_with(), [tables[0]], None)
    learnt = as_first_released(tmp_path / "a", first)
    assert len(held_out(Run(tmp_path / "a"))) == len(first.recordings) - len(learnt)

    second = make_plan(recipe_with(), [tables[1]], None, earlier=tmp_path / "a")
    learnt_later = as_first_released(tmp_path / "b", second)
    assert learnt - learnt_later  # so dealing again would hold out what had been learnt
    assert not held_out(Run(tmp_path / "b")) & (learnt | learnt_later)

    shutil.rmtree(tmp_path / "a")
    run = Run(tmp_path / "b")
    assert not held_out(run)
    assert not choose_held_out([Trained(run, second.recipe.members[0], "any", True)]).is_unseen
