"""An evaluation's result in words, for the terminal and the report alike."""

from collections.abc import Iterable, Iterator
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
# In the order of the report, which begins with those that need no statistics.
MEANINGS = {
    "precision": "Of the detections, the share that were right. 1 is best.",
    "recall": "Of the annotated birds, the share that were found. 1 is best.",
    "false_detections_per_hour": "How often a species was reported that the annotations do not have there.",
    "unlisted_birds_named": "Of the recordings of birds that the model does not know, the share in which it named another. 0 is best.",
    "birdless_named": "Of the recordings with no bird, the share in which it named one. 0 is best.",
    "cmap": "Mean average precision: how well each species' scores put its calls above all else, whatever the threshold. Rare and common species weigh alike. 1 is best.",
    "auc": "The chance that audio with a species scores higher than audio without it. 0.5 is guessing, and 1 is best.",
    "mrr": "Mean reciprocal rank: a recording earns 1 if its main species is the model's first choice, ½ if the second, and so on.",
    "mrr_with_background": "The same, but birds in the background must be near the top too.",
    "calibration_error": "How far confidence is, on average, from the share that is right. At 0, detections of 0.8 are right 8 times in 10.",
    "gate_auc": "The chance that the gate, the quick first check for any bird, scores audio with a bird higher than audio without. 1 is best.",
}
SPECIES_COLUMNS = (
    "common_name",
    "annotated",
    "reported",
    "precision",
    "recall",
    "average_precision",
)


def cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if value < 10 else f"{value:.1f}"


def threshold_text(species: Result) -> str:
    """A species' threshold with its interval, or why it has none."""
    if species["threshold"] is None:
        return f"none: {species['no_threshold']}"
    low, high = species["threshold_interval"]
    return f"{species['threshold']} ({low:.2f} to {high:.2f})"


def _with_interval(result: Result, key: str) -> str:
    text = cell(result.get(key))
    if key in result["confidence_intervals"]:
        low, high = result["confidence_intervals"][key]
        text += f" ({cell(low)} to {cell(high)})"
    return text


def programs(result: Result) -> dict[str, Result]:
    """The results that stand side by side, by their headings."""
    peer = {"BirdNET, same species": result["birdnet"]} if "birdnet" in result else {}
    return {result["model"]: result} | peer


def figures(result: Result, keys: Iterable[str]) -> dict[str, list[str]]:
    """Each program's value, for the keys that any of them has one for."""
    compared = programs(result).values()
    return {
        key: [_with_interval(program, key) for program in compared]
        for key in keys
        if any(program.get(key) is not None for program in compared)
    }


def _headline(result: Result) -> list[list[str]]:
    rows = [[TITLES[key], *values] for key, values in figures(result, TITLES).items()]
    return [["", *programs(result)], *rows]


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in counts.items())


def _ruled_out(result: Result) -> Iterator[str]:
    names = [
        row["common_name"] + ("" if row["share"] == 1 else f" (in {row['share']:.0%} of the audio)")
        for row in result["ruled_out"]
    ]
    if names:
        yield (
            "Annotated, but ruled out by the species list or by the place and season, "
            f"and so counted as missed: {', '.join(names)}."
        )


def left_out(result: Result) -> Iterator[str]:
    """Which species the figures do not cover, or could not have found."""
    if unknown := result["unknown_species"]:
        yield (
            "Annotated, but not known to the model. They are not in its recall or in any mean over "
            f"species, and a name given to them is a false detection: {_counted(unknown)}."
        )
    else:
        yield "The model knows every species that is annotated."
    yield from _ruled_out(result)
    known = result["model_species"]
    if barred := known - result["allowed_species"]:
        yield f"The species list or the place ruled out {barred} of the model's {known} species."
    if untested := known - sum(row["average_precision"] is not None for row in result["species"]):
        yield (
            f"Not annotated: {untested} of the model's {known} species. Nothing here says how well "
            "it finds them. Any that it reported count as false detections."
        )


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


def shortcut_remarks(result: Result) -> Iterator[str]:
    """What the gate and the early exits cost, for a reader who has not met them."""
    costs = result["shortcuts"]
    if costs["kept"] is not None and (costs["kept"] < 1 or costs["added"]):
        yield (
            "To save time, the model passes over audio that seems to hold no bird, and stops early "
            f"where it is sure. That kept {costs['kept']:.1%} of the {costs['exhaustive_detections']} "
            f"detections that a full analysis (--exhaustive) makes, and added {costs['added']:.1%}."
        )


def remarks(result: Result) -> Iterator[str]:
    """What else bears on the figures."""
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


def _terminal_remarks(result: Result) -> Iterator[str]:
    yield from _early_exit_remarks(result["shortcuts"])
    if unknown := result["unknown_species"]:
        yield f"Annotated, but not known to the model: {_counted(unknown)}."
    yield from _ruled_out(result)
    yield from remarks(result)


def as_text(result: Result) -> str:
    """The whole result, for a terminal."""
    paragraphs = [
        f"{result['recordings']} recordings, {result['hours']:.2f} hours, scored by {result['unit']}",
        aligned(_headline(result)),
    ]
    if result["species"]:
        rows = [
            [*(species[key] for key in SPECIES_COLUMNS), threshold_text(species)]
            for species in result["species"]
        ]
        paragraphs.append(aligned([(*SPECIES_COLUMNS, "threshold"), *rows]))
    paragraphs.append("\n".join(map(plain, _terminal_remarks(result))))
    return "\n\n".join(paragraphs)
