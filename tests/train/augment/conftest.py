"""Batches drawn from sounds that each have a pitch of their own."""

import numpy as np
import pytest

from monitor.common.place import Place
from monitor.models.labels import Label
from tests.support import write
from tests.support.training import CPU
from tests.train.signals import RATE_HZ, TIME_S, calls
from train.data.recording import Recording
from train.engine.batches import Batches
from train.recipe import MemberRecipe, Recipe
from train.run import Plan, Run


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    """The listed species sings at 3 kHz; a neighbour at 5 kHz, a far bird at 7; speech is 1 kHz, the site 9."""
    folder = tmp_path_factory.mktemp("sounds")
    kinds = {
        3000: ("bird", "A a", 0),
        5000: ("bird", "B b", 0.9),
        7000: ("bird", "C c", 3),
        1000: ("speech", "", 0),
        9000: ("site", "", 0),
    }
    recordings = [
        Recording(
            write(folder / f"{hz}.wav", calls(hz), RATE_HZ),
            kind,
            name,
            place=Place(north, 0),
            background=("A",),
        )
        for hz, (kind, name, north) in kinds.items()
    ]
    recordings.append(
        Recording(write(folder / "ramp.wav", np.linspace(0.01, 0.9, TIME_S.size), RATE_HZ), "noise")
    )

    def make(**sections):
        member = MemberRecipe(
            **{"name": "m", "front_end": {"window_s": 6}, "network": {}, **sections}
        )
        plan = Plan(
            recipe=Recipe(members=[member]),
            labels=[Label(scientific_name="A a", common_name="A")],
            recordings=recordings,
        )
        return Batches(Run(folder, plan), member, np.ones(len(recordings), bool), CPU)

    return make


@pytest.fixture
def mixed(batches):
    def make(distance=None, **mixing):
        own, rng = (
            batches(mixing={"levelling": "file", **mixing}, distance=distance or {}),
            np.random.default_rng(0),
        )
        plan = own.draw(12, rng)
        return own.waves(plan, rng).numpy(), plan

    return make
