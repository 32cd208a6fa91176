"""One evaluation: the pipeline against annotations, with BirdNET's results beside it if given."""

import logging

from monitor.audio.files import printable
from monitor.common.text import first_few
from monitor.evaluation.annotations import Annotations
from monitor.evaluation.exclusions import Exclusions
from monitor.evaluation.external_results import all_labels, as_predictions
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.predicting import predict_with_reference
from monitor.evaluation.results import Result, early_exit_costs, summarise
from monitor.models.written_names import is_scientific
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay

log = logging.getLogger(__name__)

MOST_HINTS = 100  # each costs a search through every label


def _warn_of_names(ground_truth: GroundTruth) -> None:
    for name, _ in ground_truth.unknown.most_common(MOST_HINTS):
        if hint := ground_truth.names.hint(name):
            log.warning("the model does not know the annotated %r%s", name, hint)
    if ground_truth.other_sounds:
        log.warning(
            "no label is a species that the model knows, so these count as no bird: %s; "
            "if they are birds, call the column `species`",
            first_few(ground_truth.other_sounds),
        )


def _warn_of_translations(results: GroundTruth) -> None:
    if names := [name for name, _ in results.unknown.most_common() if not is_scientific(name)]:
        log.warning(
            "the model does not know these names in BirdNET's results: %s; "
            "if they are translated, give their --language, or eBird's taxonomy as --codes",
            first_few(names),
        )


class Evaluation:
    """Making one analyses the recordings. Each species' threshold aims at `target_precision`."""

    def __init__(
        self,
        analyser: Analyser,
        annotations: Annotations,
        codes: dict[str, str],
        target_precision: float,
    ) -> None:
        manifest = analyser.manifest
        ground_truth = GroundTruth(annotations, manifest.labels, codes, analyser.translation)
        _warn_of_names(ground_truth)
        job = Replay(analyser, annotations.file_names)
        exclusions = Exclusions(ground_truth)
        predictions, exhaustive = predict_with_reference(job, ground_truth, exclusions)

        self._codes = codes
        self._translation = analyser.translation
        self._target_precision = target_precision
        self.metrics = Metrics(predictions)
        self.birdnet_metrics: Metrics | None = None
        min_confidence = analyser.species_filter.min_confidence
        is_gated = bool(manifest.gates) and not analyser.settings.exhaustive
        member_names = [member.name for member in manifest.members]
        self.result: Result = {
            "model": manifest.name,
            "min_confidence": min_confidence,
            "gate_threshold": manifest.gate_threshold if is_gated else None,
            **exclusions.summarise(analyser.species_filter),
            "target_precision": target_precision,
            **summarise(self.metrics, target_precision),
            "shortcuts": early_exit_costs(predictions, exhaustive, member_names),
            "unmentioned": [printable(str(path)) for path in annotations.unmentioned],
            "failed": job.failures,
        }

    def add_birdnet(self, results: Annotations, min_confidence: float) -> None:
        """Score BirdNET's results on the same intervals: on the model's species, and on all."""
        intervals = self.metrics.predictions.intervals
        same_species = self.metrics.predictions.ground_truth
        named = GroundTruth(
            results, same_species.untranslated_labels, self._codes, self._translation
        )
        _warn_of_translations(named)
        labels = all_labels(named, same_species)
        all_named = GroundTruth(results, labels, self._codes, self._translation)
        all_species = GroundTruth(same_species.annotations, labels, self._codes, self._translation)

        on_same = Metrics(as_predictions(named, intervals, same_species, min_confidence))
        on_all = Metrics(as_predictions(all_named, intervals, all_species, min_confidence))
        precision = self._target_precision
        self.birdnet_metrics = on_same
        self.result["birdnet"] = summarise(on_same, precision) | {"min_confidence": min_confidence}
        self.result["birdnet_all_species"] = summarise(on_all, precision)
