import pytest

from export.checkpoints import trained_in
from tests.support.training import CPU, TINY
from train.cli.plan import make_plan
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.recipe import Recipe
from train.run import Run

BACKBONE = TINY["members"][0]
BRIEFLY = {"steps": 4, "batch_size": 8, "learning_rate": 0.003}
MEMBERS = [
    BACKBONE | {"name": "backbone"},
    {
        "name": "cbrnn",
        "role": "gate",
        "front_end": {"bands": 16, "hop_size": 1024, "features": "bands+peaks"},
        "network": {"kind": "cbrnn"},
        "optimiser": BRIEFLY,
    },
    {
        "name": "fazekas",
        "front_end": {"bands": 16, "hop_size": 384},
        "network": {"kind": "fazekas", "filters": 4, "reads_context": True},
        "optimiser": BRIEFLY | {"loss": "softmax"},
    },
]


@pytest.fixture(scope="session")
def plan(data):
    recipe = Recipe(**TINY | {"members": MEMBERS})
    return make_plan(recipe, [data / "birds.csv"], [data / "noise.csv"])


@pytest.fixture(scope="session")
def trained(plan, tmp_path_factory):
    """One small network of each kind, by the kind's name."""
    run = Run.start(tmp_path_factory.mktemp("run"), plan)
    for member in plan.recipe.members:
        Trainer(run, member, Rank(CPU)).train()
    return {each.member.name: each for each in trained_in(run)}
