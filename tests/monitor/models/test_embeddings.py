"""Embeddings out of each kind of graph, and their stored forms."""

import numpy as np
import onnx
import pytest
from onnx import parser

from monitor.models.bundle import Graph
from monitor.models.embeddings import normalised, packed, sketches, unpacked
from monitor.models.onnx_session import CPU
from monitor.models.sessions import open_session
from monitor.zoo.birdnet_graph import translate
from tests import toys
from tests.support import birdnet, synthetic_song

TWO_LAYERS = """
<ir_version: 8, opset_import: ["" : 17]>
two (float[n, 2] wave) => (float[n, 1] scores)
<float[2, 3] first = {1, 0, 1, 0, 1, 1}, float[3, 1] last = {1, 1, 1}>
{
    doubled = Add(wave, wave)
    hidden = MatMul(doubled, first)
    logits = MatMul(hidden, last)
    scores = Neg(logits)
}
"""


def outputs(folder, file, inputs, **fields):
    session = open_session(folder, Graph(name="net", file=file, **fields), CPU, embeds=True)
    return session.run_all([np.array(inputs, np.float32)])


@pytest.mark.parametrize(("named", "expected"), [(None, [2, 4, 6]), ("doubled", [2, 4])])
def test_a_graph_gives_the_tensor_that_is_named_or_else_its_last_layers_input(
    tmp_path, named, expected
):
    onnx.save(parser.parse_model(TWO_LAYERS), tmp_path / "net.onnx")
    before = (tmp_path / "net.onnx").read_bytes()
    scores, embedding = outputs(tmp_path, "net.onnx", [[1, 2]], embedding=named)
    assert (scores.tolist(), embedding.tolist()) == ([[-12]], [expected])
    assert (tmp_path / "net.onnx").read_bytes() == before


def test_an_output_called_embeddings_is_found_wherever_it_stands(tmp_path):
    toys.write_graph(tmp_path / "net.onnx", 2, [3, 4], outputs=("Embeddings", "label"))
    scores, embedding = outputs(tmp_path, "net.onnx", [[1, 2]], output="label")
    assert (scores.tolist(), embedding.tolist()) == ([[6, 8]], [[2]])


def test_birdnets_embedding_is_the_same_in_litert_and_in_both_translations(tmp_path):
    weights = birdnet("*Model_FP32.tflite")
    waves = [synthetic_song()[:144_000]]
    _, expected = outputs(weights.parent, weights.name, waves)
    assert expected.shape == (1, 1024)
    for half, tolerance in ((False, 0.02), (True, 0.2)):
        translate(weights, 144_000, tmp_path / "net.onnx", half=half)
        _, embedding = outputs(tmp_path, "net.onnx", waves, embedding="embedding")
        assert embedding == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("width", [1, 7, 1024])
def test_a_stored_vector_points_the_same_way(width):
    vectors = normalised(np.random.default_rng(0).normal(size=(20, width)).astype(np.float32))
    stored = [row.tobytes() for row in packed(vectors)]
    assert np.vecdot(unpacked(stored, width), vectors).min() > 0.99


def test_the_stored_forms_never_change():
    vectors = normalised(np.arange(-8, 8, dtype=np.float32)[None])
    assert packed(vectors).tobytes().hex() == "a8b54b35011223458accdeef"
    assert sketches(vectors).tobytes().hex().startswith("bb6de50eab552ef702592ed4c2b7bb9b")


def test_like_vectors_have_like_sketches():
    first, noise, other = np.random.default_rng(0).random((3, 1024), np.float32)
    bits = np.unpackbits(sketches(normalised(np.array([first, first + noise / 5, other]))), axis=1)
    assert (bits[0] != bits[1]).sum() < 80 < 200 < (bits[0] != bits[2]).sum()
