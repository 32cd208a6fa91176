"""One self-contained HTML page about an evaluation."""

import base64
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from monitor.audio.decode import AudioFile, Block
from monitor.common.errors import SongpostError
from monitor.evaluation import wording
from monitor.evaluation.metrics import Metrics
from monitor.evaluation.ranking import calibration_bins
from monitor.formats.spectrogram import png

WORST, MOST_CONFUSIONS, MOST_CURVES = 6, 15, 60
INK, ACCENT = "#24584a", "#c8622d"
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "text.parse_math": False,
}


def _embedded(content: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(content).decode()


def _drawn(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=160)
    return _embedded(file.getvalue())


def _curves(metrics: Metrics, peer: Metrics | None) -> Iterator[dict[str, Any]]:
    """Each as the points of an SVG polyline, 100 units square."""

    def line(own: Metrics, column: int) -> str:
        precision, recall = own.curves[column].points()
        steps = zip(np.repeat([0, *recall], 2)[1:-1], np.repeat(precision, 2), strict=True)
        return " ".join(dict.fromkeys(f"{100 * x:.0f},{100 - 100 * y:.0f}" for x, y in steps))

    for column in sorted(metrics.curves, key=lambda at: -metrics.present[:, at].sum())[
        :MOST_CURVES
    ]:
        yield {
            "name": metrics.predictions.truth.labels[column].common_name,
            "count": metrics.present[:, column].sum(),
            "area": metrics.curves[column].average_precision(),
            "ours": line(metrics, column),
            "peer": peer and line(peer, column),
        }


def _calibration(metrics: Metrics) -> str | None:
    predictions = metrics.predictions
    shown = predictions.scores >= 0.1
    bins = calibration_bins(predictions.scores[shown], predictions.present[shown])
    if not bins:
        return None
    with rc_context(STYLE):
        figure = Figure(figsize=(4.2, 3.8), layout="constrained")
        axes = figure.add_subplot(
            xlabel="confidence", ylabel="share that was annotated", xlim=(0, 1.02), ylim=(0, 1.08)
        )
        axes.plot((0, 1), (0, 1), color="#bbb", linestyle="--")
        axes.plot(*np.array(bins)[:, 1:].T, color=INK, marker="o")
        for count, said, found in bins:
            axes.annotate(
                str(count),
                (said, found),
                (0, 7),
                textcoords="offset points",
                ha="center",
                color=ACCENT,
            )
        return _drawn(figure)


def _annotated(metrics: Metrics, row: int) -> str:
    grid, truth = metrics.predictions.grid, metrics.predictions.truth
    events = truth.events(grid.files[grid.recording[row]], *grid.spans_s[row])
    columns = {
        event.name: truth.names.find(truth.meanings.get(event.name, ""))
        for event in events
        if not event.background
    }
    names = {
        (name or "a bird") if column is None else truth.labels[column].common_name
        for name, column in columns.items()
    }
    return ", ".join(sorted(names)) or "no bird"


def _excerpt(path: str, start_s: float, end_s: float) -> Block | None:
    parts, at_s = [], 0.0
    with suppress(SongpostError), AudioFile(Path(path)) as file:
        for samples, rate_hz, gap_s in file.blocks():
            at_s += gap_s
            part = samples[
                max(0, round((start_s - at_s) * rate_hz)) : max(0, round((end_s - at_s) * rate_hz))
            ]
            parts += [Block(part.mean(axis=1, keepdims=True), rate_hz)] if len(part) else []
            if (at_s := at_s + len(samples) / rate_hz) >= end_s:
                break
    return (
        Block(np.concatenate([part.samples for part in parts]), parts[0].rate_hz) if parts else None
    )


def _errors(
    metrics: Metrics, rows: Any, columns: Any, *, highest_first: bool
) -> list[dict[str, Any]]:
    """The worst, at most one a recording and species."""
    predictions, grid = metrics.predictions, metrics.predictions.grid
    chosen: dict[object, dict[str, Any]] = {}
    for at in np.argsort(
        predictions.scores[rows, columns] * (-1 if highest_first else 1), kind="stable"
    ):
        row, column = rows[at], columns[at]
        file, (start_s, end_s) = grid.files[grid.recording[row]], grid.spans_s[row]
        if (
            len(chosen) < WORST
            and (file, column) not in chosen
            and end_s - start_s > 0.5
            and (audio := _excerpt(file, start_s, end_s))
        ):
            chosen[file, column] = {
                "name": predictions.truth.labels[column].common_name,
                "confidence": predictions.scores[row, column],
                "annotated": _annotated(metrics, row),
                "where": f"{Path(file).name}, {start_s:g} to {end_s:.4g} s",
                "picture": _embedded(png(audio.samples, audio.rate_hz)),
            }
    return list(chosen.values())


def write_report(
    path: Path, result: dict[str, Any], metrics: Metrics, peer: Metrics | None
) -> None:
    predictions = metrics.predictions
    false = np.nonzero(predictions.reported & ~predictions.present)
    units, columns = np.nonzero(metrics.expected & ~metrics.reported)
    missed = (units if metrics.is_timed else predictions.grid.firsts[units], columns)
    confusions = Counter(
        (_annotated(metrics, row), predictions.truth.labels[column].common_name)
        for row, column in zip(*false, strict=True)
    )
    template = jinja2.Environment(autoescape=True).from_string(
        (Path(__file__).parent / "report.html").read_text(encoding="utf-8")
    )
    page = template.render(
        result=result,
        cell=wording.cell,
        headline=list(wording.headline(result)),
        remarks=list(wording.remarks(result)),
        curves=list(_curves(metrics, peer)),
        calibration=_calibration(metrics),
        confusions=confusions.most_common(MOST_CONFUSIONS),
        errors={
            "The most confident false detections": _errors(metrics, *false, highest_first=True),
            "The clearest misses": _errors(metrics, *missed, highest_first=False),
        },
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
