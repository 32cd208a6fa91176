"""Scoring one row of an ablation with the daemon's own pipeline."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from monitor.evaluation.annotations import Annotations, read_annotations
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.predicting import predict
from monitor.models.bundle import Bundle
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Interval
from monitor.replay.job import Replay
from monitor.settings import Settings
from train.data.dataset import read_recordings

PASS_EVERYTHING = 0.0  # as the gate's threshold
PASS_NOTHING = 2.0


class ReplayWithContext(Replay):
    """Gives each recording the place and time that its row in a table states."""

    def __init__(self, analyser: Analyser, names: list[str], table: Path) -> None:
        super().__init__(analyser, names)
        self._rows = {row.path: row for row in read_recordings(table, birds=True)}

    def intervals(self, names: list[str], done_s: float = 0.0) -> Iterator[Interval]:
        for interval in super().intervals(names, done_s):
            row = self._rows[Path(interval.origin.file or "").resolve()]
            origin = replace(interval.origin, place=row.place)
            start_s = row.when.timestamp() + interval.offset_s if row.when else None
            yield replace(interval, origin=origin, start_s=start_s)


def _is_focal(annotations: Annotations) -> bool:
    """Whether each recording is labelled as a whole, with a species."""
    all_named = all(events and events[0].name for events in annotations.recordings.values())
    return all_named and not annotations.timed


def score_bundle(folder: Path, test: Path, *, is_gate: bool) -> dict[str, float]:
    """The metrics that suit the annotations in `test`, by title. An undefined one is NaN."""
    # The network itself is what is compared. So no region applies, a member hears every interval,
    # and a gate's members, which do not count, hear none.
    threshold = PASS_NOTHING if is_gate else PASS_EVERYTHING
    changes = {"region": None, "gate_threshold": threshold}
    manifest = Bundle.load(folder).manifest.model_copy(update=changes)
    analyser = Analyser(Settings(), bundle=Bundle(folder, manifest))

    annotations = read_annotations(test)
    if manifest.members[0].reads_context and _is_focal(annotations):
        job: Replay = ReplayWithContext(analyser, annotations.file_names, test)
    else:
        job = Replay(analyser, annotations.file_names)
    metrics = Metrics(predict(job, GroundTruth(annotations, manifest.labels, codes={})))

    if is_gate:
        return {"AUC": metrics.gate_auc(metrics.equal_weights)}
    if annotations.timed:
        return {"mAP": metrics.cmap_by_recording(metrics.equal_weights)}
    return {"MRR, plain mean": metrics.mrr(power=1), "MRR, squared": metrics.mrr(power=2)}
