"""What the papers' recipes do as their papers did, where other recipes differ."""

import numpy as np
import pytest
import torch

from monitor.audio.synthetic import RATE_HZ
from tests.support import write
from tests.support.training import CPU, TINY
from train.cli.plan import make_plan
from train.engine import validation
from train.engine.batches import Batches
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.recipe import Recipe, load_recipe, merged, recipe_tree
from train.run import Run


def run_of(member, table, folder, **more):
    recipe = Recipe(**TINY | {"members": [member]})
    return Run.start(folder, make_plan(recipe, [table], **{"noise": None} | more)), recipe.members[
        0
    ]


@pytest.mark.parametrize("name", ["lasseck-m1", "lasseck-m2", "lasseck-m3", "fazekas", "adavanne"])
def test_no_paper_clips_gradients_masks_species_or_weighs_members(name):
    recipe = load_recipe(name)
    for member in recipe.members:
        assert (member.optimiser.gradient_limit, member.mixing.excuse_background) == (None, False)
        assert recipe.equal_weights or member.role == "gate"


def test_gradients_are_clipped_only_with_a_limit(data, tmp_path):
    norms = []
    for limit in (0.01, None):
        member = merged(TINY["members"][0], {"optimiser": {"gradient_limit": limit}})
        trainer = Trainer(*run_of(member, data / "birds.csv", tmp_path), Rank(CPU))
        trainer.take_step(next(trainer.upcoming(1)))
        norms.append(torch.nn.utils.get_total_norm([w.grad for w in trainer.network.parameters()]))
    assert norms[0] <= 0.0101 < norms[1]


def test_validation_on_the_whole_scores_every_channel_to_its_end(tmp_path):
    rng = np.random.default_rng(0)
    for take in range(3):
        write(tmp_path / f"birds/Parus major/{take}.wav", rng.uniform(-1, 1, (184_000, 2)), 8000)
    counts = []
    for part in ("start", "whole"):
        changes = {"scoring": {"channels": "each"}, "optimiser": {"validate_on": part}}
        member = merged(TINY["members"][0], changes)
        run, member = run_of(member, tmp_path / "birds", tmp_path / "run")
        counts.append(len(list(validation._windows(run, member))))
    assert counts == [2, 2 * 5]  # 23 s are five windows of 5 s, 4.5 s apart


def test_test_mixing_keeps_recorded_levels_and_doubles_the_birds(data, tmp_path):
    smaller = {"front_end": {"rate_hz": RATE_HZ, "window_s": 2}, "blending": {"site": 0.5}}
    member = merged(recipe_tree("adavanne")["members"][0], smaller)
    whistle = np.sin(2 * np.pi * 10_500 * np.arange(2 * RATE_HZ) / RATE_HZ)
    top_band = {}
    for level in (0.9, 0.009):
        for take in range(3):
            write(tmp_path / f"{level}/{take}.wav", level * whistle[take:], RATE_HZ)
        more = {"noise": [data / "noise.csv"], "site": tmp_path / str(level)}
        run, recipe = run_of(member, data / "birds.csv", tmp_path / "run", **more)
        batches = Batches(run, recipe, run.trains_on(recipe), CPU)
        batch = batches.make(24, np.random.default_rng(0))
        with_birds = batch.inputs[0][batch.targets[:, 0] == 1]
        top_band[level] = with_birds[:, 39].median(dim=1).values.max()
    assert top_band[0.9] == pytest.approx(2, abs=0.05)  # the greatest value that there is
    assert top_band[0.009] < 1.3
    share = batches.draw(600, np.random.default_rng(0)).targets["gate"].mean()
    assert share == pytest.approx(2 / 3, abs=0.05)
    dropouts = run.network(recipe, None).convolutions.modules()
    assert [each.p for each in dropouts if isinstance(each, torch.nn.Dropout)] == [0.25]


def test_a_member_with_no_fold_goes_on_with_all_the_data(data, tmp_path):
    draft = TINY["members"][0]
    final = draft | {"name": "final", "starts_from": "tiny", "fold": None}
    recipe = Recipe(**TINY | {"members": [draft, final]})
    run = Run.start(tmp_path, make_plan(recipe, [data / "birds.csv"], None))
    assert [run.trains_on(member).all() for member in recipe.members] == [False, True]
    with pytest.raises(ValueError, match="only from an earlier member"):
        Recipe(members=[draft | {"fold": None}, final | {"fold": 0}])
