"""A gate that was adapted to a site is kept only if it is no worse."""

import json

import torch

from export.checkpoints import trained_in
from monitor.audio.synthetic import RATE_HZ, verse
from tests.support import write
from tests.support.training import CPU, SONGLESS_VERSE, train
from train.engine.adaptation import TWIN_FOLDER, keep_better_gate
from train.run import Run

GATE = {
    "name": "gate",
    "role": "gate",
    "front_end": {"bands": 16, "hop_size": 1024, "window_s": 2, "reference": "background"},
    "network": {"kind": "cbrnn"},
    "mixing": {"foreground": {"listed": 1, "noise": 1}, "follow_events": True},
    "blending": {"site": 0.3},
    "optimiser": {"steps": 15, "batch_size": 8, "learning_rate": 0.03},
}


def test_the_better_of_the_gate_and_its_twin_is_exported(data, tmp_path, monkeypatch):
    monkeypatch.setattr("train.engine.validation.MIXTURE_BATCHES", 1)
    write(tmp_path / "site/a.wav", verse(SONGLESS_VERSE)[::-1], RATE_HZ)
    (tmp_path / "gate.yaml").write_text(json.dumps({"folds": 3, "members": [GATE]}))
    done = train(data, tmp_path / "gate.yaml", tmp_path / "run", "--site", tmp_path / "site")
    assert "held-out AUC" in done.stderr
    run, twin = Run(tmp_path / "run"), Run(tmp_path / "run" / TWIN_FOLDER)
    (member,) = run.plan.recipe.members
    assert "site" not in {each.kind for each in twin.plan.recordings}

    good = twin.load(member)
    deaf = good | {"network": good["network"] | {"head.weight": torch.zeros(2, 8)}}
    for adapted, plain in ((deaf, good), (good, deaf)):
        run.save(member, adapted)
        twin.save(member, plain)
        keep_better_gate(run, twin, member, CPU)
        (exported,) = trained_in(run)
        torch.testing.assert_close(exported.network().state_dict(), good["network"])
