"""A bundle: a folder of graphs, and the one manifest through which the daemon knows them."""

import hashlib
import json
import operator
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.common.config import Config, validated
from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import atomic_write, user_path
from monitor.common.place import Place
from monitor.models.frontend import FrontEnd
from monitor.models.labels import Label

FORMAT = 1
MANIFEST, CREDITS = "manifest.json", "CREDITS.csv"
TAUGHT = "taught.npy"  # (taught labels, width + 1): each one's weights, and then its bias
STARTER = Path(__file__).parent / "starter"


class Graph(Config):
    """A network on disk."""

    name: str
    file: str  # .onnx or .tflite
    gpu_file: str | None = None  # the same weights in half precision
    quantised: bool = False
    output: str | None = None  # by default the first
    # The tensor that is its embedding; by default an output so called, or its last layer's input.
    embedding: str | None = Field(default=None, exclude_if=operator.not_)
    columns: tuple[int, ...] | None = None  # each output's label, -1 for none; by default in order
    # For a range model that knows no week -1, so that a year's list is pooled from its weeks.
    pools_weeks: bool = Field(default=False, exclude_if=operator.not_)


class Scoring(Config):
    """How a network's windows are laid over the audio, and how their scores are pooled."""

    hop_s: float = Field(default=5.0, gt=0)
    """The seconds from the start of one window to the start of the next."""
    channels: Literal["mixed", "each"] = "mixed"
    """Whether the channels of a recording are `mixed` into one, or `each` is scored on its own."""
    activation: Literal["sigmoid", "softmax", "none"] = "sigmoid"
    """What turns the network's outputs into scores. Export sets it for a trained network, so a
    recipe need not.
    """
    pooling: Literal["mean", "mean_square", "max"] = "mean"
    """How the scores of an interval's windows become one: by their mean, the mean of their squares,
    or their maximum.
    """


class Entry(Graph):
    """A network that listens: a member, a gate, or the speech detector."""

    front_end: FrontEnd
    scoring: Scoring = Scoring()
    reads_context: bool = False  # has a second input for place and time
    weight: float = Field(default=1.0, gt=0)  # a member's say in the average

    @property
    def takes_overlap(self) -> bool:
        """A published model does. A trained one has its recipe's hop."""
        return self.front_end.features == "waveform" and self.scoring.pooling == "max"


class Exit(Config):
    """The calibration after one member, and when an interval may leave there.

    Confidence is `sigmoid(slope * logit(score) + bias)`. An interval leaves when no species lies
    between `below` under its threshold and `above` over it, in logits. Without them, none leaves.
    """

    slope: float = 1.0
    bias: float = 0.0
    margins: tuple[float, float] | None = None  # (below, above)


class Region(Config):
    name: str
    south: float
    west: float
    north: float
    east: float

    def holds(self, place: Place) -> bool:
        eastward = (place.longitude - self.west) % 360
        width = self.east - self.west if self.east >= self.west else self.east - self.west + 360
        return self.south <= place.latitude <= self.north and eastward <= width


class Manifest(Config):
    format: int = FORMAT
    name: str
    taxonomy: str
    labels: tuple[Label, ...] = Field(min_length=1)
    # The `scientific_name` of each label that `songpost teach` added. They are the last.
    taught: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)
    interval_s: float = Field(default=5.0, gt=0)
    calibrated: bool = False
    min_confidence: float = 0.5
    gates: tuple[Entry, ...] = ()  # averaged
    gate_threshold: float = 0.0
    # Whether the gate's threshold falls with the user's. Written only if so: ids hash a manifest.
    gate_opens: bool = Field(default=False, exclude_if=operator.not_)
    speech: Entry | None = None
    speech_threshold: float = 0.3  # low: a lost clip matters less than a kept conversation
    members: tuple[Entry, ...] = Field(min_length=1)  # cheapest first
    exits: tuple[Exit, ...]  # one a member
    region: Region | None = None
    range_model: Graph | None = None  # (latitude, longitude, week) -> how likely each species is
    licence: str
    credits: tuple[str, ...] = ()
    checksums: dict[str, str] = Field(default_factory=dict)  # SHA-256 by file

    @property
    def entries(self) -> list[Entry]:
        return [*self.gates, *self.members, *filter(None, [self.speech])]

    @property
    def weights(self) -> list[float]:
        return [member.weight for member in self.members]

    @property
    def backbone(self) -> Entry:
        """The member whose embeddings are stored, searched and taught on."""
        return next((member for member in self.members if member.embedding), self.members[0])

    @property
    def first_taught(self) -> int:
        """The column at which the members' own labels end, and the taught ones begin."""
        return len(self.labels) - len(self.taught)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.taught != tuple(each.scientific_name for each in self.labels[self.first_taught :]):
            raise ValueError("the taught labels must come last")
        if len(self.exits) != len(self.members):
            raise ValueError("there must be one exit a member")
        if len({entry.name for entry in self.entries}) < len(self.entries):
            raise ValueError("two networks have the same name")
        return self


def installed_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("songpost", appauthor=False) / "models"


def find_bundle(name: str) -> Path:
    """`starter`, a folder, or the name of an installed model."""
    if name == "starter":
        return STARTER
    given = user_path(name)
    if (given / MANIFEST).exists():
        return given
    installed = installed_folder() / name
    return installed if installed.exists() else given


def checksum(path: Path) -> str:
    """In one call and with no copy, so that a thread can do it beside others."""
    if not path.stat().st_size:  # cannot be mapped
        return hashlib.sha256().hexdigest()
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    wants_embeddings: bool = False  # so its backbone is opened with that output

    @property
    def embedding_space(self) -> str:
        """Names the network that makes its embeddings. Bundles that share it can share those."""
        backbone = self.manifest.backbone
        files = {backbone.file, f"{backbone.name}.weights"} & self.manifest.checksums.keys()
        parts = [self.manifest.checksums[name] for name in sorted(files)]
        parts += [
            backbone.front_end.model_dump_json(exclude_defaults=True),
            backbone.embedding or "",
        ]
        return f"{backbone.name}@{hashlib.sha256(''.join(parts).encode()).hexdigest()[:12]}"

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        """Read the manifest, and check every file against it."""
        if not (folder / MANIFEST).is_file():
            raise UsageError(
                f"{folder} is not a model bundle: it has no {MANIFEST}; see `songpost models list`"
            )
        try:
            content = json.loads((folder / MANIFEST).read_bytes())
            if content["format"] > FORMAT:
                raise SongpostError(
                    f"the bundle {folder} has format {content['format']}; upgrade Songpost to use it"
                )
            manifest = validated(Manifest, content, MANIFEST)
            graphs = [*manifest.entries, *filter(None, [manifest.range_model])]
            needed = {name for graph in graphs for name in (graph.file, graph.gpu_file) if name}
            if manifest.taught:
                needed.add(TAUGHT)
            for name in sorted(needed | set(manifest.checksums)):
                if Path(name).name != name or checksum(folder / name) != manifest.checksums.get(
                    name
                ):
                    raise ValueError(f"{name} does not match its checksum")
        except (OSError, ValueError, KeyError, TypeError, UsageError) as error:
            raise SongpostError(
                f"the bundle {folder} is damaged ({error}); copy, pull or export it again"
            ) from None
        return cls(folder, manifest)

    @classmethod
    def write(cls, folder: Path, manifest: Manifest) -> "Bundle":
        """Seal the files in `folder` under a manifest."""
        files = sorted(
            path for path in folder.iterdir() if path.is_file() and path.stem != "manifest"
        )
        manifest = manifest.model_copy(
            update={"checksums": {path.name: checksum(path) for path in files}}
        )
        return cls(folder, manifest).saved()

    def saved(self) -> Self:
        """Write the manifest as it is. Other files in the folder stay outside the bundle."""
        with atomic_write(self.folder / MANIFEST) as partial:
            partial.write_text(self.manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
        return self
