"""An evaluation's figures in words, for the terminal and the report alike."""

from collections.abc import Iterator
from typing import Any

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


def cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if value < 10 else f"{value:.1f}"


def headline(result: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    """A title, then each program's figure with its 95 % interval."""
    programs = [result, *([result["birdnet"]] if "birdnet" in result else [])]

    def stated(program: dict[str, Any], key: str) -> str:
        edges = program["confidence_intervals"].get(key)
        return cell(program.get(key)) + (
            f" ({cell(edges[0])} to {cell(edges[1])})" if edges else ""
        )

    yield "", *(result["model"], "BirdNET, same species")[: len(programs)]
    for key, title in TITLES.items():
        if any(program.get(key) is not None for program in programs):
            yield title, *(stated(program, key) for program in programs)


def remarks(result: dict[str, Any]) -> Iterator[str]:
    cuts = result["shortcuts"]
    if cuts["kept"] is not None:
        yield (
            f"Of the {cuts['exhaustive_detections']} detections that --exhaustive makes, the gate keeps {cuts['kept_by_gate']:.1%} "
            f"and the whole cascade {cuts['kept']:.1%}; it adds {cuts['added']:.1%}."
            + (
                ""
                if cuts["mrr_lost"] is None
                else f" MRR is {cuts['exhaustive_mrr']:.3f} without shortcuts."
            )
        )
    yield (
        "Share of intervals that reach each member: "
        + ", ".join(f"{name} {share:.0%}" for name, share in cuts["reaching"].items())
        + "."
    )
    if unknown := result["unknown_species"]:
        yield (
            "Annotated, but not known to the model: "
            + ", ".join(f"{name} ({count})" for name, count in unknown.items())
            + "."
        )
    if whole := result.get("birdnet_all_species"):
        yield f"Over all annotated species, BirdNET's class-wise mAP is {cell(whole['cmap'])} and its recall {cell(whole['recall'])}."
    if result["failed"]:
        yield "Could not be read whole: " + ", ".join(result["failed"]) + "."
