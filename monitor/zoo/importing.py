"""Making a bundle from a published classifier."""

import logging
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from monitor.audio.samples import Floats, padded, resample
from monitor.audio.synthetic import RATE_HZ, verse
from monitor.common.errors import SongpostError, UsageError
from monitor.models.bundle import CREDITS, STARTER, Bundle, Entry, Exit, Graph, Manifest, Scoring
from monitor.models.frontend import FrontEnd
from monitor.models.labels import Label
from monitor.models.sessions import CPU, Session, open_session
from monitor.models.staging import combined, copy_graph, staged
from monitor.zoo.label_files import read_labels

log = logging.getLogger(__name__)

Kind = Literal["birdnet-2.4", "birdnet-3.0", "perch-2", "onnx"]
Activation = Literal["sigmoid", "softmax", "none"]
TRANSLATION_TOLERANCE = 0.02  # of any logit


@dataclass(frozen=True)
class Preset:
    rate_hz: int | None
    window_s: float | None  # where the graph leaves it open
    activation: Activation
    min_confidence: float
    licence: str
    credit: str


CORNELL = "K. Lisa Yang Center for Conservation Bioacoustics, Cornell Lab of Ornithology, and Chemnitz University of Technology"
PRESETS: dict[Kind, Preset] = {
    "birdnet-2.4": Preset(48_000, 3, "sigmoid", 0.5, "CC BY-NC-SA 4.0", f"BirdNET: {CORNELL}"),
    "birdnet-3.0": Preset(
        32_000,
        3,
        "none",
        0.5,
        "CC BY-SA 4.0, with its makers' further terms",
        f"BirdNET: {CORNELL}",
    ),
    "perch-2": Preset(32_000, 5, "softmax", 0.3, "Apache-2.0", "Perch: Google"),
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
    def family(self) -> Preset:
        given = {"rate_hz": self.rate_hz, "window_s": self.window_s, "activation": self.activation}
        return replace(PRESETS[self.kind], **{key: value for key, value in given.items() if value})  # type: ignore[arg-type]


def _copied(source: Path, name: str, folder: Path) -> Graph:
    with source.open("rb") as file:
        graph = Graph(
            name=name, file=f"{name}.{'tflite' if file.read(8)[4:] == b'TFL3' else 'onnx'}"
        )
    shutil.copyfile(source, folder / graph.file)
    return graph


def _open(folder: Path, graph: Graph, source: Path) -> Session:
    try:
        return open_session(folder, graph, CPU)
    except SongpostError as error:
        cause = str(error).replace(str(folder / graph.file), str(source))
        raise SongpostError(f"{cause}; it must be one whole ONNX or TFLite file") from None


def _fitting_output(session: Session, labels: int, source: Path) -> str:
    fitting = [port.name for port in session.outputs if port.shape[-1:] == (labels,)]
    fitting = fitting or [port.name for port in session.outputs if port.shape[-1:] in ((), (None,))]
    if not fitting:
        widths = " and ".join(str(port.shape[-1]) for port in session.outputs)
        raise SongpostError(
            f"{source} gives {widths} scores, but there are {labels} labels; give the label file that came with it"
        )
    return "label" if "label" in fitting else fitting[0]


def _trial(session: Session, inputs: Floats, labels: int, source: Path) -> Floats:
    try:
        scores = session.run([inputs])
    except Exception as error:  # the runtimes' errors share no base class
        raise SongpostError(
            f"{source} does not take {inputs.shape[1]} float32 numbers ({str(error).splitlines()[0]}); check --as"
        ) from None
    if scores.shape[1] != labels or not np.isfinite(scores).all():
        raise SongpostError(
            f"{source} gives {scores.shape[1]} scores, which do not fit the {labels} labels; give the label file that came with it"
        )
    return scores


def _translated(folder: Path, graph: Graph, waves: Floats, expected: Floats) -> Graph:
    """The ONNX form of BirdNET's TFLite file, if it gives the same scores."""
    from monitor.zoo.birdnet_graph import UnsupportedGraph, translate

    ours = Graph(name=graph.name, file=f"{graph.name}.onnx")
    try:
        translate(folder / graph.file, waves.shape[1], folder / ours.file)
        is_same = bool(
            np.abs(open_session(folder, ours, CPU).run([waves]) - expected).max()
            < TRANSLATION_TOLERANCE
        )
    except (UnsupportedGraph, SongpostError):
        is_same = False
    (folder / (graph if is_same else ours).file).unlink(missing_ok=True)
    if not is_same:
        log.warning(
            "this file is not built like BirdNET 2.4, so it runs in LiteRT, on the CPU only"
        )
    return ours if is_same else graph


def _member(model: Classifier, name: str, labels: int, folder: Path) -> Entry:
    family, graph = model.family, _copied(model.file, name, folder)
    session = _open(folder, graph, model.file)
    if len(session.inputs) != 1 or len(session.inputs[0].shape) != 2:
        raise SongpostError(
            f"{model.file} must have one input, a waveform of shape (batch, samples)"
        )
    stated = session.inputs[0].shape[1]
    if not family.rate_hz or not (stated or family.window_s):
        raise UsageError("say what audio the model takes, with --rate-hz and --window-s")
    size = stated or round((family.window_s or 0) * family.rate_hz)
    if (
        family.window_s
        and size != round(family.window_s * family.rate_hz)
        and (model.kind, size) != ("birdnet-3.0", 5 * family.rate_hz)
    ):
        raise SongpostError(
            f"{model.file} takes {size} samples, not {family.window_s:g} s at {family.rate_hz} Hz; check --as"
        )
    graph = graph.model_copy(update={"output": _fitting_output(session, labels, model.file)})
    waves = np.stack(
        [
            padded(resample(verse(number)[:, 0], RATE_HZ, family.rate_hz), size)
            for number in range(3)
        ]
    )
    scores = _trial(_open(folder, graph, model.file), waves, labels, model.file)
    if family.activation == "none" and not 0 <= scores.min() <= scores.max() <= 1:
        raise SongpostError(f"{model.file} gives scores outside 0 to 1; add --activation sigmoid")
    if model.kind == "birdnet-2.4" and graph.file.endswith(".tflite"):
        graph = _translated(folder, graph, waves, scores)
    spec = FrontEnd(features="waveform", rate_hz=family.rate_hz, window_s=size / family.rate_hz)
    return Entry(
        **dict(graph),
        front_end=spec,
        scoring=Scoring(hop_s=spec.window_s, activation=family.activation, pooling="max"),
    )


def _own_labels(manifest: Manifest, graph: Graph) -> list[Label | None]:
    return [
        manifest.labels[column] if column >= 0 else None
        for column in graph.columns or range(len(manifest.labels))
    ]


def import_model(
    model: Classifier, out: Path, name: str, joining: Bundle | None = None
) -> Manifest:
    """With `joining`, the model becomes the last member of that bundle's ensemble."""
    labels, family, base = (
        read_labels(model.labels, model.keep),
        model.family,
        joining or Bundle.load(STARTER),
    )
    kept = base.manifest.members if joining else ()
    taken = {entry.name for entry in base.manifest.entries}
    own_name = next(
        each
        for each in (
            re.sub(r"\W", "-", model.kind) + "-again" * count for count in range(len(taken) + 1)
        )
        if each not in taken
    )
    with staged(out) as folder:
        graphs: list[tuple[Graph, Sequence[Label | None]]] = [
            (entry, _own_labels(base.manifest, entry)) for entry in kept
        ]
        graphs.append((_member(model, own_name, len(labels), folder), labels))
        known, members = combined(graphs)
        ranged = None
        if model.range_model:
            ranged, own = (
                _copied(model.range_model, "range", folder),
                read_labels(model.range_labels, model.keep) if model.range_labels else labels,
            )
            _trial(
                _open(folder, ranged, model.range_model),
                np.array([[50, 10, 20]], np.float32),
                len(own),
                model.range_model,
            )
            columns = combined([(ranged, known), (ranged, own)])[1][1].columns or range(len(own))
            ranged = ranged.model_copy(
                update={
                    "columns": tuple(column if column < len(known) else -1 for column in columns)
                }
            )
        elif joining and (ranged := base.manifest.range_model):
            ranged = ranged.model_copy(
                update={"columns": ranged.columns or tuple(range(len(base.manifest.labels)))}
            )
            copy_graph(ranged, base.folder, folder)
        for entry in (*base.manifest.gates, *kept, *filter(None, [base.manifest.speech])):
            copy_graph(entry, base.folder, folder)
        if (base.folder / CREDITS).exists():
            shutil.copyfile(base.folder / CREDITS, folder / CREDITS)
        manifest = Manifest.model_validate(
            {
                "name": name,
                "taxonomy": f"that of {model.labels.name}, with Songpost's aliases",
                "labels": known,
                "min_confidence": family.min_confidence,
                "gates": base.manifest.gates,
                "speech": base.manifest.speech,
                "speech_threshold": base.manifest.speech_threshold,
                "members": members,
                "exits": (Exit(),) * len(members),
                "range_model": ranged,
                "licence": f"{own_name}: {family.licence}; the networks from {base.manifest.name}: {base.manifest.licence}",
                "credits": (family.credit, *base.manifest.credits),
            }
        )
        return Bundle.write(folder, manifest).manifest
