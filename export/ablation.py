"""An ablation: train each row's recipe, export it, and score it with the daemon's own pipeline."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from export.bundles import Options, export_bundle
from monitor.common.config import Config, read_yaml, validated
from monitor.common.errors import UsageError
from monitor.evaluation.annotations import read_annotations
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.predictions import GroundTruth, listen
from monitor.models.bundle import Bundle
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Interval
from monitor.replay.job import Replay
from monitor.settings import Settings
from train.data.dataset import read_recordings
from train.engine.loop import Trainer
from train.engine.ranks import Rank
from train.recipe import Recipe, expanded, merged
from train.run import Plan, Run

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent / "ablations"


class Row(Config):
    recipe: dict[str, Any]  # as in a recipe file
    member: dict[str, Any] = {}  # noqa: RUF012 - changes to its first member, the only one trained
    with_site: bool = False


class Ablation(Config):
    rows: dict[str, Row]


def load_ablation(name_or_path: str) -> Ablation:
    shipped = SHIPPED / f"{name_or_path}.yaml"
    return validated(
        Ablation, read_yaml(shipped if shipped.is_file() else Path(name_or_path)), name_or_path
    )


def _recipe(name: str, row: Row) -> Recipe:
    tree = expanded(row.recipe)
    return validated(
        Recipe,
        tree | {"members": [merged(member, row.member) for member in tree["members"][:1]]},
        name,
    )


class _Placed(Replay):
    """Gives each recording the place and time that its row in a table states."""

    def __init__(self, analyser: Analyser, names: list[str], table: Path) -> None:
        super().__init__(analyser, names)
        self._rows = {row.path: row for row in read_recordings(table, birds=True)}

    def intervals(self, names: list[str], done_s: float = 0.0) -> Iterator[Interval]:
        for interval in super().intervals(names, done_s):
            row = self._rows[Path(interval.origin.file or "").resolve()]
            yield replace(
                interval,
                origin=replace(interval.origin, place=row.place),
                start_s=row.when.timestamp() + interval.offset_s if row.when else None,
            )


def _figures(bundle: Path, test: Path, is_gate: bool) -> dict[str, float | None]:
    loaded = Bundle.load(bundle)
    # No shortcut and no region: the network itself is what is compared.
    manifest = loaded.manifest.model_copy(
        update={"region": None, "gate_threshold": 2.0 if is_gate else 0.0}
    )
    analyser = Analyser(Settings(), bundle=Bundle(bundle, manifest))
    annotations = read_annotations(test)
    names = [str(path) for path in annotations.recordings]
    is_focal = not annotations.timed and all(
        events and events[0].name for events in annotations.recordings.values()
    )
    placed = is_focal and manifest.members[0].reads_context
    job = _Placed(analyser, names, test) if placed else Replay(analyser, names)
    predictions = listen(job, GroundTruth(annotations, manifest.labels, {}), with_reference=False)[
        0
    ]
    metrics, weights = Metrics(predictions), np.ones(len(predictions.grid.files))
    if is_gate:
        return {"AUC": metrics.figures()["gate_auc"](weights)}
    if annotations.timed:
        return {"mAP": metrics.figures()["cmap_by_recording"](weights)}
    return {"MRR, plain mean": metrics.mrr(power=1), "MRR, squared": metrics.mrr()}


def run_ablation(
    ablation: Ablation,
    plan: Plan,
    tests: Sequence[Path],
    out: Path,
    rank: Rank,
    only: Sequence[str],
    max_steps: int | None,
) -> Iterator[tuple[str, str, str, float]]:
    """(row, test, metric, value). Whatever an earlier call finished is not done again."""
    if unknown := set(only) - set(ablation.rows):
        raise UsageError(f"no row {unknown.pop()!r}; choose from {', '.join(ablation.rows)}")
    for name in only or ablation.rows:
        row = ablation.rows[name]
        recordings = tuple(each for each in plan.recordings if each.kind != "site" or row.with_site)
        if row.with_site and len(recordings) == sum(each.kind != "site" for each in recordings):
            raise UsageError(f"the row {name} needs --site")
        run = Run.start(
            out / name / "run",
            plan.model_copy(update={"recipe": _recipe(name, row), "recordings": recordings}),
        )
        member, results = run.plan.recipe.members[0], out / name / "results.json"
        trainer = Trainer(run, member, rank)
        before = trainer.step
        trainer.train(max_steps)
        if trainer.step > before or not results.exists():
            export_bundle([run.folder], out / name / "bundle", Options(name, fit_intervals=2))
            results.write_text("{}")
        known = json.loads(results.read_text())
        for test in map(str, tests):
            if test not in known:
                known[test] = _figures(out / name / "bundle", Path(test), member.role == "gate")
                results.write_text(json.dumps(known, indent=1))
            yield from (
                (name, test, metric, round(value, 3))
                for metric, value in known[test].items()
                if not np.isnan(value)
            )
