"""An ablation: train each row's recipe, export it, and score it."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from export.ablation_scores import score_bundle
from export.bundles import export_bundle
from export.manifest import Options
from monitor.common.config import Config, read_yaml, validated
from monitor.common.errors import UsageError
from monitor.common.files import atomic_write
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.recipe import Recipe, expanded, merged
from train.run import Plan, Run

SHIPPED = Path(__file__).parent / "ablations"
FEWEST_FIT_INTERVALS = 2  # the metrics depend only on the order of scores, so fitting is wasted
Results = dict[str, dict[str, float]]  # by test, then by metric


class Row(Config):
    """One variant. Only the first member of its recipe is trained."""

    recipe: dict[str, Any]  # as in a recipe file
    member: dict[str, Any] = Field(default_factory=dict)  # changes to that member
    with_site: bool = False


class Ablation(Config):
    rows: dict[str, Row]


def load_ablation(name_or_path: str) -> Ablation:
    """A shipped ablation by name, or a YAML file."""
    shipped = SHIPPED / f"{name_or_path}.yaml"
    path = shipped if shipped.is_file() else Path(name_or_path)
    return validated(Ablation, read_yaml(path), name_or_path)


def _plan_for(name: str, row: Row, plan: Plan) -> Plan:
    """The common `plan` with the row's recipe, and with the site's audio only if it asks for it."""
    recordings = plan.recordings
    if not row.with_site:
        recordings = tuple(each for each in recordings if each.kind != "site")
    elif not any(each.kind == "site" for each in recordings):
        raise UsageError(f"the row {name} needs --site")
    tree = expanded(row.recipe)
    members = [merged(member, row.member) for member in tree["members"][:1]]
    recipe = validated(Recipe, tree | {"members": members}, name)
    return plan.model_copy(update={"recipe": recipe, "recordings": recordings})


def _write_results(path: Path, results: Results) -> None:
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(results, indent=1), encoding="utf-8")


def _run_row(
    plan: Plan, folder: Path, name: str, tests: Sequence[Path], rank: Rank, max_steps: int | None
) -> Results:
    """Train, export and score in `folder`. Whatever an earlier call finished is not done again."""
    bundle = folder / "bundle"
    results_path = folder / "results.json"
    if not (folder / "run").exists() and (bundle.exists() or results_path.exists()):
        raise UsageError(f"{folder} holds files that are not an ablation's; choose another --out")
    run = Run.start(folder / "run", plan)
    member = run.plan.recipe.members[0]
    trainer = Trainer(run, member, rank)
    first_step = trainer.step
    trainer.train(max_steps)
    if trainer.step > first_step or not results_path.exists():
        export_bundle([run.folder], bundle, Options(name, fit_intervals=FEWEST_FIT_INTERVALS))
        _write_results(results_path, {})
    results: Results = json.loads(results_path.read_bytes())
    for test in tests:
        if str(test) not in results:
            results[str(test)] = score_bundle(bundle, test, is_gate=member.role == "gate")
            _write_results(results_path, results)
    return results


def run_ablation(
    ablation: Ablation,
    plan: Plan,
    tests: Sequence[Path],
    out: Path,
    rank: Rank,
    only: Sequence[str],
    max_steps: int | None,
) -> Iterator[tuple[str, str, str, float]]:
    """(row, test, metric, value) for the rows in `only`, or for all if that is empty."""
    for name in only:
        if name not in ablation.rows:
            raise UsageError(f"no row {name!r}; choose from {', '.join(ablation.rows)}")
    for name in only or ablation.rows:
        own_plan = _plan_for(name, ablation.rows[name], plan)
        results = _run_row(own_plan, out / name, name, tests, rank, max_steps)
        for test in map(str, tests):
            for metric, value in results[test].items():
                if not math.isnan(value):
                    yield name, test, metric, round(value, 3)
