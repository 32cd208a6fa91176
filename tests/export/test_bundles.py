"""How a run is fitted when it is exported."""

import pytest

from export.bundles import export_bundle
from export.manifest import Options
from monitor.evaluation.calibration import fitting
from train.run import Run


@pytest.mark.parametrize("equal_weights", [False, True])
def test_an_unfinished_run_is_fitted_in_full(trained, tmp_path, monkeypatch, equal_weights):
    monkeypatch.setattr(fitting, "FEWEST_DETECTIONS", 12)
    monkeypatch.setattr(fitting, "member_weights", lambda *_: [0.5])
    source, member = trained["fazekas"].run, trained["fazekas"].member
    changes = {"members": (member,), "equal_weights": equal_weights}
    recipe = source.plan.recipe.model_copy(update=changes)
    run = Run.start(tmp_path / "run", source.plan.model_copy(update={"recipe": recipe}))
    run.save(member, source.load(member) | {"finished": False})
    manifest = export_bundle([run.folder], tmp_path / "bundle", Options("early"))
    assert manifest.calibrated
    assert manifest.weights == [1 if equal_weights else 0.5]
