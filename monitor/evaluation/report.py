"""One self-contained HTML page about an evaluation."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from monitor.common.files import atomic_write
from monitor.evaluation import wording
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.mistakes import Mistake, confusions, worst_false_detections, worst_misses
from monitor.evaluation.predictions import LEAST_KEPT_SCORE, Predictions
from monitor.evaluation.ranking import Curve, calibration_bins
from monitor.evaluation.results import Result
from monitor.formats.spectrogram import svg
from monitor.station.clips import as_flac

TEMPLATE = Path(__file__).parent / "report.html"
MOST_CONFUSIONS = 15
MOST_CURVES = 60
INK = "#24584a"
ACCENT = "#c8622d"
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "text.parse_math": False,
}


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _spectrogram_url(mistake: Mistake) -> str:
    picture = svg(mistake.audio.samples, mistake.audio.rate_hz, mistake.call_s, "annotated")
    return _data_url(picture.encode(), "image/svg+xml")


def _sound_url(mistake: Mistake) -> str:
    return _data_url(as_flac(mistake.audio.samples, mistake.audio.rate_hz), "audio/flac")


def _species(result: Result) -> list[Result]:
    """The best first, each with the threshold `in_force`. Those that were only reported come last."""
    in_force = {row["scientific_name"]: f"{row['threshold']:g}" for row in result["own_thresholds"]}
    in_force |= {
        row["scientific_name"]: "ruled out" for row in result["ruled_out"] if row["share"] == 1
    }
    usual = f"{result['min_confidence']:g}"

    def rank(row: Result) -> tuple[float, int]:
        area = row["average_precision"]
        return -1 if area is None else area, row["annotated"] or row["reported"]

    rows = sorted(result["species"], key=rank, reverse=True)
    return [row | {"in_force": in_force.get(row["scientific_name"], usual)} for row in rows]


def _polyline(curve: Curve) -> str:
    """A precision-recall curve as the points of an SVG staircase, 100 units square."""
    precisions, recalls = curve.points()
    earlier_recalls = np.append(0, recalls[:-1])
    points = []
    for precision, left, right in zip(precisions, earlier_recalls, recalls, strict=True):
        y = 100 - 100 * precision
        points += [f"{100 * left:.0f},{y:.0f}", f"{100 * right:.0f},{y:.0f}"]
    return " ".join(dict.fromkeys(points))  # without repeats


def _curves(metrics: Metrics, birdnet: Metrics | None) -> list[dict[str, Any]]:
    """Those of the most annotated species, the best first."""
    counts = metrics.present.sum(axis=0)
    places = sorted(metrics.curves, key=lambda at: -counts[at])[:MOST_CURVES]
    places.sort(key=lambda at: -metrics.curves[at].average_precision())
    ground_truth = metrics.predictions.ground_truth
    return [
        {
            "name": ground_truth.labels[int(ground_truth.columns[at])].common_name,
            "count": counts[at],
            "area": metrics.curves[at].average_precision(),
            "ours": _polyline(metrics.curves[at]),
            "peer": _polyline(birdnet.curves[at]) if birdnet else None,
        }
        for at in places
    ]


def _calibration_plot(predictions: Predictions) -> str | None:
    """A reliability diagram as a data URL, unless no score is high enough to plot."""
    shown = predictions.high_cells[predictions.high_cells["score"] >= LEAST_KEPT_SCORE]
    bins = calibration_bins(shown["score"], predictions.are_right(shown))
    if not bins:
        return None
    confidences = [each.mean_confidence for each in bins]
    shares = [each.share_right for each in bins]
    file = io.BytesIO()
    with rc_context(STYLE):
        figure = Figure(figsize=(4.2, 3.8), layout="constrained")
        axes = figure.add_subplot(
            xlabel="confidence", ylabel="share that was annotated", xlim=(0, 1.02), ylim=(0, 1.08)
        )
        axes.plot((0, 1), (0, 1), color="#bbb", linestyle="--")
        axes.plot(confidences, shares, color=INK, marker="o")
        for each in bins:
            axes.annotate(
                str(each.detections),
                xy=(each.mean_confidence, each.share_right),
                xytext=(0, 7),
                textcoords="offset points",
                ha="center",
                color=ACCENT,
            )
        figure.savefig(file, format="png", dpi=160)
    return _data_url(file.getvalue(), "image/png")


def write_report(path: Path, result: Result, metrics: Metrics, birdnet: Metrics | None) -> None:
    predictions = metrics.predictions
    template = jinja2.Environment(autoescape=True).from_string(TEMPLATE.read_text(encoding="utf-8"))
    page = template.render(
        result=result,
        cell=wording.cell,
        threshold_text=wording.threshold_text,
        spectrogram_url=_spectrogram_url,
        sound_url=_sound_url,
        programs=wording.programs(result),
        figures=[
            (wording.TITLES[key], wording.MEANINGS[key], values)
            for key, values in wording.figures(result, wording.MEANINGS).items()
        ],
        remarks=[*wording.shortcut_remarks(result), *wording.remarks(result)],
        left_out=wording.left_out(result),
        species=_species(result),
        uncharted=max(0, len(metrics.curves) - MOST_CURVES),
        curves=_curves(metrics, birdnet),
        calibration=_calibration_plot(predictions),
        confusions=confusions(predictions).most_common(MOST_CONFUSIONS),
        mistakes=[
            (
                "The most confident false detections",
                "Listen before you blame the model: it may be a bird that the annotations missed.",
                worst_false_detections(predictions),
            ),
            (
                "The clearest misses",
                "Annotated birds with the lowest scores. Often they are faint, or very brief.",
                worst_misses(metrics),
            ),
        ],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_text(page, encoding="utf-8")
