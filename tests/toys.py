"""Tiny real ONNX graphs whose scores can be worked out by hand, and reports made to order."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from monitor.audio.decode import Block
from monitor.messages import Detection, Report, Summary, utc_text
from monitor.models.bundle import Bundle, Entry, Exit, Manifest, Scoring
from monitor.models.frontend import FrontEnd
from monitor.models.labels import Label
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Origin
from monitor.pipeline.recordings import cut

LABELS = (
    Label(scientific_name="Turdus merula", common_name="Eurasian Blackbird"),
    Label(scientific_name="Parus major", common_name="Great Tit"),
)
MAY_DAY_S = 1809129600.0  # 2027-05-01 00:00 UTC


def write_graph(path, size, gains, bias=0.0, outputs=("scores",)):
    """Each score is the window's highest sample times a gain, plus a bias."""
    nodes = [
        helper.make_node("ReduceMax", ["wave"], ["peak"], axes=[1]),
        helper.make_node("MatMul", ["peak", "gains"], ["scaled"]),
    ]
    nodes += [helper.make_node("Identity", ["peak"], [name]) for name in outputs[:-1]]
    nodes.append(helper.make_node("Add", ["scaled", "bias"], [outputs[-1]]))
    ports = [("wave", size), *((name, 1) for name in outputs[:-1]), (outputs[-1], len(gains))]
    given, *made = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])
        for name, width in ports
    )
    weights = [
        numpy_helper.from_array(np.array(value, np.float32), name)
        for name, value in (("gains", [gains]), ("bias", bias))
    ]
    graph = helper.make_graph(nodes, "toy", [given], made, weights)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


def entry(folder, name, gains, rate_hz=8000, window_s=5.0, columns=None, **scoring):
    spec = FrontEnd(features="waveform", rate_hz=rate_hz, window_s=window_s)
    folder.mkdir(exist_ok=True)
    write_graph(folder / f"{name}.onnx", spec.window_size, gains)
    return Entry(
        name=name,
        file=f"{name}.onnx",
        front_end=spec,
        columns=columns,
        scoring=Scoring(**{"activation": "none", "hop_s": window_s, **scoring}),
    )


def bundle(folder, members=None, **manifest):
    """By default, a gate at 0.1 and one member for which the peak is a blackbird's score."""
    if members is None:
        members = [entry(folder, "only", [1, 0])]
        manifest = {"gates": [entry(folder, "gate", [1])], "gate_threshold": 0.1, **manifest}
    manifest = {
        "name": "toy",
        "taxonomy": "none",
        "licence": "none",
        "labels": LABELS,
        "exits": [Exit()] * len(members),
        **manifest,
    }
    Bundle.write(folder, Manifest(members=members, **manifest))
    return str(folder)


def taught(base, folder, label):
    """The base with one more label, which it hears in every sound."""
    from monitor.search.classifier import Figures, Fitted
    from monitor.search.teaching import write_taught

    fitted = Fitted(np.array([0, 3], np.float32), Figures(label, *[0] * 7))
    return str(write_taught(Bundle.load(Path(base)), [fitted], folder, folder.name).folder)


def hum(*peaks, seconds=5.0, rate_hz=8000):
    """A low tone that holds each peak for some seconds, and survives resampling."""
    shape = np.sin(2 * np.pi * 100 * np.arange(round(seconds * rate_hz)) / rate_hz)
    return np.concatenate([peak * shape for peak in peaks]).astype(np.float32)


def analyse(wave, rate_hz, settings, block_size=None):
    analyser, samples = Analyser(settings), wave.reshape(len(wave), -1)
    size = block_size or len(samples)
    blocks = (Block(samples[at : at + size].copy(), rate_hz) for at in range(0, len(samples), size))
    return [
        analyser.report(item, replay=True)
        for item in analyser.scored(cut(blocks, Origin("test", "test"), analyser.window_plan))
    ]


def confidences(reports):
    return [
        {each.common_name: pytest.approx(each.confidence, abs=0.01) for each in report.detections}
        for report in reports
    ]


def report(number, label=LABELS[0], confidence=0.9, time_s=None, **changes):
    fields = {
        "id": f"{number:032x}",
        "station": "garden",
        "source": "mic",
        "file": None,
        "offset_s": 5.0 * number,
        "duration_s": 5.0,
        "start": utc_text(time_s or MAY_DAY_S + 5 * number),
        "presence": 0.9,
        "gated": False,
        "model": "toy",
        "members": ["only"],
        "replay": False,
        "detections": [Detection(**dict(label), confidence=confidence)],
    }
    return Report(**fields | changes)


def summary(time_s, **changes):
    fields = {
        "id": f"s{time_s}",
        "station": "garden",
        "source": "mic",
        "start": utc_text(time_s),
        "duration_s": 60,
        "analysed_s": 40,
        "gated_s": 20,
        "lost_s": 0,
        "counts": {},
    }
    return Summary(**fields | changes)
