"""Making a bundle from a published classifier."""

import logging
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from monitor.audio.samples import Floats, padded, resample
from monitor.audio.synthetic import RATE_HZ, verse
from monitor.common.errors import SongpostError, UsageError
from monitor.models.bundle import CREDITS, STARTER, Bundle, Entry, Exit, Graph, Manifest, Scoring
from monitor.models.frontend import FrontEnd
from monitor.models.labels import Label, canonical
from monitor.models.onnx_session import CPU
from monitor.models.runtime import EMBEDDING, Session, embedding_output
from monitor.models.sessions import open_session
from monitor.models.staging import NO_LABEL, combined, copy_graph, staged
from monitor.zoo.label_files import read_all_labels, read_labels, with_common_names
from monitor.zoo.presets import PRESETS, Classifier

log = logging.getLogger(__name__)

TRANSLATION_TOLERANCE = 0.02  # of any logit
HALF_TOLERANCE = 0.3
GATE_THRESHOLD = 0.055  # of the starter's gate, as benchmarks/gate.py fits it
RANGE_QUERY = (50, 10, 20)  # a latitude, a longitude and a week, to try a range model on


def _copied(source: Path, name: str, folder: Path) -> Graph:
    """Copy a model into a bundle's folder, with the suffix that its content calls for."""
    with source.open("rb") as file:
        is_tflite = file.read(8)[4:] == b"TFL3"
    graph = Graph(name=name, file=f"{name}.tflite" if is_tflite else f"{name}.onnx")
    shutil.copyfile(source, folder / graph.file)
    return graph


def _open(folder: Path, graph: Graph, source: Path) -> Session:
    try:
        return open_session(folder, graph, CPU)
    except SongpostError as error:
        cause = str(error).replace(str(folder / graph.file), str(source))
        raise SongpostError(f"{cause}; it must be one whole ONNX or TFLite file") from None


def _fitting_output(session: Session, labels: int, source: Path) -> str:
    """The name of the output with a score for each label, or else of one whose width is open."""
    fitting = [port.name for port in session.outputs if port.shape[-1:] == (labels,)]
    fitting = fitting or [port.name for port in session.outputs if port.shape[-1:] in ((), (None,))]
    if not fitting:
        widths = " and ".join(str(port.shape[-1]) for port in session.outputs)
        raise SongpostError(
            f"{source} gives {widths} scores, but there are {labels} labels; give the label file that came with it"
        )
    return "label" if "label" in fitting else fitting[0]


def _dry_run(session: Session, inputs: Floats, labels: int, source: Path) -> Floats:
    """The scores for some inputs, once they are seen to fit the labels."""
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


def _difference(folder: Path, graph: Graph, waves: Floats, expected: Floats) -> float:
    return float(np.abs(open_session(folder, graph, CPU).run([waves]) - expected).max())


def _translated(folder: Path, graph: Graph, waves: Floats, expected: Floats) -> Graph:
    """The ONNX forms of BirdNET's TFLite file, for a CPU and a GPU, that give the same scores."""
    from monitor.zoo.birdnet_graph import UnsupportedGraph, translate

    def checked(file: str, tolerance: float, *, half: bool) -> str | None:
        with suppress(UnsupportedGraph, SongpostError):
            translate(folder / graph.file, waves.shape[1], folder / file, half=half)
            if _difference(folder, Graph(name=graph.name, file=file), waves, expected) < tolerance:
                return file
        (folder / file).unlink(missing_ok=True)
        return None

    file = checked(f"{graph.name}.onnx", TRANSLATION_TOLERANCE, half=False)
    if not file:
        log.warning(
            "this file is not built like BirdNET 2.4, so it runs in LiteRT, on the CPU only"
        )
        return graph
    gpu_file = checked(f"{graph.name}.gpu.onnx", HALF_TOLERANCE, half=True)
    (folder / graph.file).unlink()
    return Graph(name=graph.name, file=file, gpu_file=gpu_file, embedding=EMBEDDING)


def _front_end(model: Classifier, session: Session) -> FrontEnd:
    """The audio that a model takes, from its graph and its preset, which must agree."""
    if len(session.inputs) != 1 or len(session.inputs[0].shape) != 2:
        raise SongpostError(
            f"{model.file} must have one input, a waveform of shape (batch, samples)"
        )
    rate_hz = model.preset.rate_hz
    window_s = model.preset.window_s
    preset_size = round(window_s * rate_hz) if window_s and rate_hz else None
    size = session.inputs[0].shape[1] or preset_size
    if not rate_hz or not size:
        raise UsageError("say what audio the model takes, with --rate-hz and --window-s")
    is_long_birdnet_3 = model.kind == "birdnet-3.0" and size == 5 * rate_hz  # it comes in both
    if preset_size and size != preset_size and not is_long_birdnet_3:
        raise SongpostError(
            f"{model.file} takes {size} samples, not {window_s:g} s at {rate_hz} Hz; check --as"
        )
    return FrontEnd(features="waveform", rate_hz=rate_hz, window_s=size / rate_hz)


def _trial_waves(front_end: FrontEnd) -> Floats:
    """(3, samples) of synthetic song."""
    waves = [resample(verse(number)[:, 0], RATE_HZ, front_end.rate_hz) for number in range(3)]
    return np.stack([padded(wave, front_end.window_size) for wave in waves])


def _member(model: Classifier, name: str, labels: int, folder: Path) -> Entry:
    """Copy a classifier into `folder`, try it, and describe it as a member of an ensemble."""
    graph = _copied(model.file, name, folder)
    session = _open(folder, graph, model.file)
    front_end = _front_end(model, session)
    output = _fitting_output(session, labels, model.file)
    embedding = embedding_output([port.name for port in session.outputs])
    graph = graph.model_copy(update={"output": output, "embedding": embedding})
    waves = _trial_waves(front_end)
    scores = _dry_run(_open(folder, graph, model.file), waves, labels, model.file)
    activation = model.preset.activation
    if activation == "none" and (scores.min() < 0 or scores.max() > 1):
        raise SongpostError(f"{model.file} gives scores outside 0 to 1; add --activation sigmoid")
    if model.kind == "birdnet-2.4" and graph.file.endswith(".tflite"):
        graph = _translated(folder, graph, waves, scores)
    scoring = Scoring(hop_s=front_end.window_s, activation=activation, pooling="max")
    return Entry(**dict(graph), front_end=front_end, scoring=scoring)


def _columns(manifest: Manifest, graph: Graph) -> tuple[int, ...]:
    """For each of a graph's outputs, its place among the bundle's labels."""
    return graph.columns or tuple(range(len(manifest.labels)))


def _labels_of(manifest: Manifest, graph: Graph) -> list[Label | None]:
    columns = _columns(manifest, graph)
    return [None if column == NO_LABEL else manifest.labels[column] for column in columns]


def _range_model(
    source: Path, its_labels: Sequence[Label], bundle_labels: Sequence[Label], folder: Path
) -> Graph:
    """Copy a range model into `folder`, try it, and match its outputs to the bundle's labels."""
    graph = _copied(source, "range", folder)
    query = np.array([RANGE_QUERY], np.float32)
    _dry_run(_open(folder, graph, source), query, len(its_labels), source)
    column_of = {label.scientific_name: column for column, label in enumerate(bundle_labels)}
    columns = tuple(
        column_of.get(canonical(label.scientific_name), NO_LABEL) for label in its_labels
    )
    lacking = len(set(column_of.values()) - set(columns))
    if lacking == len(column_of):
        raise SongpostError(f"{source} knows none of the model's species; check --range-labels")
    if lacking:
        log.info("the range model lacks %d of the species, so it never leaves them out", lacking)
    knows_whole_year = len(its_labels) == PRESETS["birdnet-2.4"].outputs  # no other has a week -1
    return graph.model_copy(update={"columns": columns, "pools_weeks": not knows_whole_year})


def _inherited_range_model(base: Bundle, folder: Path) -> Graph | None:
    graph = base.manifest.range_model
    if graph is None:
        return None
    copy_graph(graph, base.folder, folder)
    return graph.model_copy(update={"columns": _columns(base.manifest, graph)})


def _copy_inherited(base: Bundle, members: Sequence[Entry], folder: Path) -> None:
    """Copy a bundle's gates, its speech detector, its credits and some of its members."""
    for entry in (*base.manifest.gates, *members, base.manifest.speech):
        if entry:
            copy_graph(entry, base.folder, folder)
    if (base.folder / CREDITS).exists():
        shutil.copyfile(base.folder / CREDITS, folder / CREDITS)


def _member_name(kind: str, base: Manifest) -> str:
    name = re.sub(r"\W", "-", kind)
    while any(entry.name == name for entry in base.entries):
        name += "-again"
    return name


def import_model(
    model: Classifier, out: Path, name: str, joining: Bundle | None = None
) -> Manifest:
    """Write a bundle that has the starter's gate and speech detector, and `model` as its member.

    With `joining`, they come from that bundle instead, and the model follows its members.
    """
    if joining and joining.manifest.taught:
        raise UsageError(
            f"{joining.manifest.name} has taught labels; join its base model, and then teach again"
        )
    labels = read_labels(model.labels, model.keep)
    range_labels = read_all_labels(model.range_labels or model.labels)
    if model.range_labels:
        labels = with_common_names(labels, range_labels)
    base = joining or Bundle.load(STARTER)
    inherited = base.manifest.members if joining else ()
    member_name = _member_name(model.kind, base.manifest)
    with staged(out) as folder:
        graphs = [(entry, _labels_of(base.manifest, entry)) for entry in inherited]
        member = _member(model, member_name, len(labels), folder)
        if joining:  # its first member hears all audio, so that one goes on giving the embeddings
            member = member.model_copy(update={"embedding": None})
        graphs.append((member, labels))
        bundle_labels, members = combined(graphs)
        range_model = None
        if model.range_model:
            range_model = _range_model(model.range_model, range_labels, bundle_labels, folder)
        elif joining:
            range_model = _inherited_range_model(joining, folder)
        _copy_inherited(base, inherited, folder)
        licence = (
            f"{member_name}: {model.preset.licence}; "
            f"the networks from {base.manifest.name}: {base.manifest.licence}"
        )
        manifest = Manifest(
            name=name,
            taxonomy=f"that of {model.labels.name}, with Songpost's aliases",
            labels=bundle_labels,
            min_confidence=model.preset.min_confidence,
            gates=base.manifest.gates,
            gate_threshold=min(GATE_THRESHOLD, base.manifest.gate_threshold),
            gate_opens=True,
            speech=base.manifest.speech,
            speech_threshold=base.manifest.speech_threshold,
            members=members,
            exits=(Exit(),) * len(members),
            range_model=range_model,
            licence=licence,
            credits=(model.preset.credit, *base.manifest.credits),
        )
        return Bundle.write(folder, manifest).manifest
