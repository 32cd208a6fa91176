"""What is known of each kind of published classifier, and what its user may add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

Kind = Literal["birdnet-2.4", "birdnet-3.0", "perch-2", "onnx"]
Activation = Literal["sigmoid", "softmax", "none"]


@dataclass(frozen=True)
class Preset:
    rate_hz: int | None
    window_s: float | None  # where the graph leaves it open
    activation: Activation
    min_confidence: float
    licence: str
    credit: str
    outputs: int | None = None  # of the makers' own model


CORNELL = "K. Lisa Yang Center for Conservation Bioacoustics, Cornell Lab of Ornithology, and Chemnitz University of Technology"
PRESETS: dict[Kind, Preset] = {
    "birdnet-2.4": Preset(
        48_000, 3, "sigmoid", 0.5, "CC BY-NC-SA 4.0", f"BirdNET: {CORNELL}", 6522
    ),
    "birdnet-3.0": Preset(
        32_000,
        3,
        "none",
        0.5,
        "Apache-2.0 (its previews CC BY-SA 4.0), with further terms",
        f"BirdNET: {CORNELL}",
        11_725,
    ),
    "perch-2": Preset(32_000, 5, "softmax", 0.3, "Apache-2.0", "Perch: Google", 14_795),
    "onnx": Preset(None, None, "sigmoid", 0.5, "see the model's source", "See the model's source"),
}


@dataclass(frozen=True)
class Classifier:
    """A classifier on disk, and whatever its user says of it."""

    file: Path
    kind: Kind
    labels: Path
    range_model: Path | None = None
    range_labels: Path | None = None
    keep: Sequence[str] = ()
    rate_hz: int | None = None
    window_s: float | None = None
    activation: Activation | None = None

    @property
    def preset(self) -> Preset:
        """That of its kind, overridden by what the user said."""
        usual = PRESETS[self.kind]
        return replace(
            usual,
            rate_hz=self.rate_hz or usual.rate_hz,
            window_s=self.window_s or usual.window_s,
            activation=self.activation or usual.activation,
        )
