"""A member's learning curves."""

from pathlib import Path

from matplotlib.figure import Figure


def draw_curves(history: list[dict[str, float]], metric: str, path: Path) -> None:
    """Plot the training loss and the validation score, which is called `metric`, by step."""
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    titles = {"loss": "training loss", "score": f"validation {metric}"}
    for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        lines = [line for line in history if key in line]
        axes.plot([line["step"] for line in lines], [line[key] for line in lines], marker=".")
        axes.set(title=title, xlabel="step")
    figure.savefig(path, dpi=100)
