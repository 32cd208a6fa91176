"""One small network of each kind, from its checkpoint to its graphs."""

from collections import Counter

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto

from export import entries
from export.entries import export_entry
from monitor.common.errors import SongpostError
from monitor.models.bundle import Graph
from monitor.models.onnx_session import OnnxSession
from tests.support.training import CPU
from train.engine.batches import Batches

# Each has a CUDA kernel in half precision, and none computes a shape, which a CPU would have to do.
CUDA_GRAPH_OPERATORS = {
    *("Add", "AveragePool", "Cast", "Clip", "Concat", "Conv", "Div", "Gemm", "MaxPool", "Mul"),
    *("ReduceMax", "ReduceMean", "Relu", "Transpose", "Unsqueeze"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bundle")


@pytest.fixture(scope="module")
def exported(trained, folder):
    return {name: export_entry(each, name, folder)[0] for name, each in trained.items()}


def load(path):
    return onnx.load(path, load_external_data=False).graph


def operators(path):
    return Counter(node.op_type for node in load(path).node)


def external_tensors(path):
    return {
        tensor.name: tensor
        for tensor in load(path).initializer
        if tensor.data_location == TensorProto.EXTERNAL
    }


def held_out_logits(trained, path):
    """The graph's logits and torch's, on windows that export has not seen, in batches of 4 and 1."""
    run = trained.run
    batches = Batches(run, trained.member, run.held_out(trained.member), CPU)
    inputs = batches.make(5, np.random.default_rng(9)).inputs
    with torch.no_grad():
        expected = trained.network()(*inputs).numpy()
    session = OnnxSession(path.parent, Graph(name="any", file=path.name, quantised=True))
    return session.run([each.contiguous().numpy() for each in inputs]), expected


def test_a_backbone_runs_in_int8(exported, folder):
    entry = exported["backbone"]
    assert entry.quantised
    counts = operators(folder / entry.file)
    assert counts["QLinearConv"] == operators(folder / entry.gpu_file)["Conv"] > 0
    assert counts["QGemm"] == 1
    assert not counts.keys() & {"Conv", "FusedConv", "Gemm", "Add", "BatchNormalization"}


def test_its_twin_runs_in_half_precision_with_nothing_left_for_the_cpu(exported, folder):
    path = folder / exported["backbone"].gpu_file
    assert operators(path).keys() <= CUDA_GRAPH_OPERATORS
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    computed = {types[node.output[0]] for node in graph.node if node.op_type in ("Conv", "Gemm")}
    assert computed == {TensorProto.FLOAT16}


def test_the_two_share_one_file_of_weights_at_a_byte_each(trained, exported, folder):
    entry = exported["backbone"]
    weights = sum(
        each.numel() for each in trained["backbone"].network().parameters() if each.ndim > 1
    )
    assert (folder / "backbone.weights").stat().st_size == weights
    shared = external_tensors(folder / entry.file)
    assert {tensor.data_type for tensor in shared.values()} == {TensorProto.INT8}
    assert shared.keys() == external_tensors(folder / entry.gpu_file).keys()
    for name in (entry.file, entry.gpu_file):
        assert (folder / name).stat().st_size < weights / 4


@pytest.mark.parametrize("which", ["file", "gpu_file"])
def test_both_agree_with_torch(trained, exported, folder, which):
    path = folder / getattr(exported["backbone"], which)
    logits, expected = held_out_logits(trained["backbone"], path)
    assert np.ptp(expected, axis=0).max() > 2  # or a graph that ignored its input would agree
    np.testing.assert_allclose(logits, expected, atol=0.25)


@pytest.mark.parametrize("kind", ["cbrnn", "fazekas"])
def test_the_small_kinds_stay_in_float32_and_agree_with_torch(trained, exported, folder, kind):
    entry = exported[kind]
    assert not entry.quantised
    assert [path.name for path in folder.glob(f"{kind}.*")] == [entry.file]
    logits, expected = held_out_logits(trained[kind], folder / entry.file)
    assert np.ptp(expected, axis=0).max() > 1e-3
    np.testing.assert_allclose(logits, expected, atol=2e-5)


def test_an_entry_says_how_its_network_is_fed_and_read(exported):
    assert {
        name: (each.reads_context, each.scoring.activation) for name, each in exported.items()
    } == {
        "backbone": (False, "sigmoid"),
        "cbrnn": (False, "sigmoid"),
        "fazekas": (True, "softmax"),
    }


def test_the_gru_is_one_operator(exported, folder):
    assert operators(folder / exported["cbrnn"].file)["GRU"] == 1


def test_every_graph_has_a_free_batch_and_no_trace_of_this_machine(exported, folder):
    paths = list(folder.glob("*.onnx"))
    assert len(paths) == 4
    for path in paths:
        graph = load(path)
        ports = [*graph.input, *graph.output]
        assert {port.type.tensor_type.shape.dim[0].dim_param for port in ports} == {"batch"}
        for text in (b"networks.py", b"pkg.torch", bytes(folder)):
            assert text not in path.read_bytes()


def test_a_backbone_that_loses_too_much_keeps_its_unrounded_weights(
    trained, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(entries, "QUANTISED_TOLERANCE", 0)
    entry, _ = export_entry(trained["backbone"], "backbone", tmp_path)
    assert "stays in float32" in caplog.text
    assert not entry.quantised
    assert entry.gpu_file is None
    assert [path.name for path in tmp_path.iterdir()] == [entry.file]
    np.testing.assert_allclose(
        *held_out_logits(trained["backbone"], tmp_path / entry.file), atol=1e-4
    )


def test_a_network_that_gives_nan_is_refused_and_leaves_no_file(trained, tmp_path, monkeypatch):
    network = trained["fazekas"].network()
    network.head.bias.data[0] = torch.nan
    monkeypatch.setattr(trained["fazekas"], "network", lambda: network)
    with pytest.raises(SongpostError, match="differs from torch"):
        export_entry(trained["fazekas"], "fazekas", tmp_path)
    assert not any(tmp_path.iterdir())
