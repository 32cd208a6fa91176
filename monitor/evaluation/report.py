"""One self-contained HTML page about an evaluation."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from monitor.audio.decode import Block
from monitor.common.files import atomic_write
from monitor.evaluation import wording
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.mistakes import confusions, worst_false_detections, worst_misses
from monitor.evaluation.predictions import LEAST_KEPT_SCORE, Predictions
from monitor.evaluation.ranking import Curve, calibration_bins
from monitor.evaluation.results import Result
from monitor.formats.spectrogram import png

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


def _data_url(png_bytes: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png_bytes).decode()


def _spectrogram_url(audio: Block) -> str:
    return _data_url(png(audio.samples, audio.rate_hz))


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
    """Those of the most annotated species."""
    counts = metrics.present.sum(axis=0)
    places = sorted(metrics.curves, key=lambda at: -counts[at])
    ground_truth = metrics.predictions.ground_truth
    return [
        {
            "name": ground_truth.labels[int(ground_truth.columns[at])].common_name,
            "count": counts[at],
            "area": metrics.curves[at].average_precision(),
            "ours": _polyline(metrics.curves[at]),
            "peer": _polyline(birdnet.curves[at]) if birdnet else None,
        }
        for at in places[:MOST_CURVES]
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
    return _data_url(file.getvalue())


def write_report(path: Path, result: Result, metrics: Metrics, birdnet: Metrics | None) -> None:
    predictions = metrics.predictions
    template = jinja2.Environment(autoescape=True).from_string(TEMPLATE.read_text(encoding="utf-8"))
    page = template.render(
        result=result,
        cell=wording.cell,
        spectrogram_url=_spectrogram_url,
        headline=list(wording.headline(result)),
        remarks=list(wording.remarks(result)),
        curves=_curves(metrics, birdnet),
        calibration=_calibration_plot(predictions),
        confusions=confusions(predictions).most_common(MOST_CONFUSIONS),
        mistakes={
            "The most confident false detections": worst_false_detections(predictions),
            "The clearest misses": worst_misses(metrics),
        },
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        partial.write_text(page, encoding="utf-8")
