"""An evaluation's result in words, for the terminal and the report alike."""

from collections.abc import Iterator
from pathlib import PurePath

from monitor.common.text import first_few
from monitor.evaluation.results import Result
from monitor.formats.cells import aligned, plain

TITLES = {
    "mrr": "MRR",
    "mrr_with_background": "MRR with background species",
    "cmap": "Class-wise mAP",
    "auc": "AUC, mean over species",
    "precision": "Precision",
    "recall": "Recall",
    "false_detections_per_hour": "False detections an hour",
    "unlisted_birds_named": "Recordings of other birds given a wrong name",
    "birdless_named": "Recordings without birds given a name",
    "calibration_error": "Calibration error",
    "gate_auc": "Gate AUC",
}
SPECIES_COLUMNS = (
    "common_name",
    "annotated",
    "reported",
    "precision",
    "recall",
    "average_precision",
    "threshold",
)


def cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if value < 10 else f"{value:.1f}"


def _with_interval(result: Result, key: str) -> str:
    text = cell(result.get(key))
    if key in result["confidence_intervals"]:
        low, high = result["confidence_intervals"][key]
        text += f" ({cell(low)} to {cell(high)})"
    return text


def headline(result: Result) -> Iterator[list[str]]:
    """The main table: a row a metric and a column a program, under a row of headings."""
    headings = ["", result["model"]]
    programs = [result]
    if "birdnet" in result:
        headings.append("BirdNET, same species")
        programs.append(result["birdnet"])
    yield headings
    for key, title in TITLES.items():
        if any(program.get(key) is not None for program in programs):
            yield [title, *(_with_interval(program, key) for program in programs)]


def _early_exit_remarks(costs: Result) -> Iterator[str]:
    if costs["kept"] is not None:
        remark = (
            f"Of the {costs['exhaustive_detections']} detections that --exhaustive makes, "
            f"the gate keeps {costs['kept_by_gate']:.1%} and the whole cascade {costs['kept']:.1%}; "
            f"it adds {costs['added']:.1%}."
        )
        if costs["mrr_lost"] is not None:
            remark += f" With --exhaustive, MRR is {costs['exhaustive_mrr']:.3f}."
        yield remark
    shares = ", ".join(f"{name} {share:.0%}" for name, share in costs["reaching"].items())
    yield f"Share of intervals that reach each member: {shares}."


def remarks(result: Result) -> Iterator[str]:
    """The sentences under the tables."""
    yield from _early_exit_remarks(result["shortcuts"])
    if unknown := result["unknown_species"]:
        counts = ", ".join(f"{name} ({count})" for name, count in unknown.items())
        yield f"Annotated, but not known to the model: {counts}."
    if unmentioned := result["unmentioned"]:
        names = first_few([PurePath(file).name for file in unmentioned])
        yield f"Counted as having no bird, because no row mentions them: {names}."
    if birdnet := result.get("birdnet_all_species"):
        yield (
            f"Over all annotated species, BirdNET's class-wise mAP is {cell(birdnet['cmap'])} "
            f"and its recall {cell(birdnet['recall'])}."
        )
    if failed := result["failed"]:
        yield f"Could not be read whole: {', '.join(failed)}."


def as_text(result: Result) -> str:
    """The whole result, for a terminal."""
    paragraphs = [
        f"{result['recordings']} recordings, {result['hours']:.2f} hours, scored by {result['unit']}",
        aligned(headline(result)),
    ]
    if result["species"]:
        rows = [[species[key] for key in SPECIES_COLUMNS] for species in result["species"]]
        paragraphs.append(aligned([SPECIES_COLUMNS, *rows]))
    paragraphs.append("\n".join(map(plain, remarks(result))))
    return "\n\n".join(paragraphs)
