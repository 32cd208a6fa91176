"""The shipped bundle on real recordings."""

import json
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from monitor.audio.decode import Block, read_audio
from monitor.audio.samples import padded, resample
from monitor.models.bundle import STARTER, Bundle
from monitor.models.model import Model
from monitor.pipeline.intervals import Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.settings import Settings
from monitor.station.speech import SpeechCheck
from tests.support import corpus_rows, program, shared, song, songpost, synthetic_song, write
from tests.toys import analyse

SPECIES = ("Cisticola juncidis", "Streptopelia decaocto", "Tringa nebularia")


def names(reports):
    return [sorted(each.scientific_name for each in report.detections) for report in reports]


def test_it_is_calibrated_quantised_and_under_60_mb():
    manifest = Bundle.load(STARTER).manifest
    assert (len(manifest.labels), manifest.calibrated) == (48, True)
    assert all(member.quantised and member.gpu_file for member in manifest.members)
    assert sum(path.stat().st_size for path in STARTER.iterdir()) < 60e6


def test_it_is_as_accurate_as_its_model_card_says():
    """Each limit is within about 0.02 of the card, which leaves room for other processors."""
    result = json.loads(songpost("evaluate", shared("corpus/species/test.csv"), "--json").stdout)
    assert result["mrr"] >= 0.865
    assert result["precision"] >= 0.915
    assert result["recall"] >= 0.61
    assert result["calibration_error"] <= 0.08
    assert result["unlisted_birds_named"] <= 0.06
    assert result["shortcuts"]["kept"] >= 0.99
    assert result["shortcuts"]["added"] <= 0.015
    assert result["shortcuts"]["mrr_lost"] <= 0.01


def test_reports_do_not_depend_on_block_size_batch_size_or_workers(monkeypatch):
    wave = np.concatenate([synthetic_song(species) for species in SPECIES * 2])[: 48_000 * 28]
    settings = Settings(min_confidence=0, exhaustive=True, workers=1)
    expected = analyse(wave, 48_000, settings)
    for block_size, batch_size, workers in ((997, 1, 3), (65_536, 3, 2)):
        monkeypatch.setattr("monitor.pipeline.analyser.CPU_BATCH_SIZE", batch_size)
        assert (
            analyse(wave, 48_000, settings.model_copy(update={"workers": workers}), block_size)
            == expected
        )


@pytest.mark.parametrize("rate_hz", [22_050, 32_000, 44_100, 48_000])
def test_the_same_species_at_any_rate_channels_and_level(tmp_path, rate_hz):
    wave = resample(np.concatenate([song(species) for species in SPECIES]), 48_000, rate_hz)
    for samples in (wave, np.stack([wave, 0.5 * wave], axis=1), wave * 10 ** (-30 / 20)):
        stored = read_audio(write(tmp_path / "a.wav", samples, rate_hz)).samples
        assert names(analyse(stored, rate_hz, Settings())) == [[species] for species in SPECIES]


def test_two_species_that_sing_together_are_both_reported():
    assert names(analyse(song(SPECIES[0]) + song(SPECIES[1]), 48_000, Settings())) == [
        sorted(SPECIES[:2])
    ]


def test_speech_is_heard_even_in_a_lead_in():
    row = next(row for row in corpus_rows("nonbird/train.csv") if row["label"] == "speech")
    talk = padded(read_audio(row["path"]).samples[24_000:, 0], 2 * 48_000)
    check, window_plan = (
        SpeechCheck(Model(Bundle.load(STARTER))),
        WindowPlan(5, frozenset([Grid(5, 5)]), 2),
    )
    for level, expected in ((0.5, True), (0, False)):
        wave = np.tile(song(), 2)
        wave[3 * 48_000 : 5 * 48_000] += level * talk
        second = list(cut([Block(wave[:, None], 48_000)], Origin("a", "a"), window_plan))[1]
        assert check.hears_speech(second, (3 * 48_000, 10 * 48_000)) == expected


def test_no_pair_of_int8_products_can_overflow_16_bits():
    """Without VNNI, an x86 processor adds two products of a byte and a weight in 16 bits."""
    for member in Bundle.load(STARTER).manifest.members:
        graph = onnx.load(STARTER / member.file).graph
        tensors = [numpy_helper.to_array(tensor) for tensor in graph.initializer]
        weights = [tensor for tensor in tensors if tensor.dtype == np.int8 and tensor.ndim > 1]
        assert sum(tensor.size for tensor in weights) > 0.9 * sum(tensor.size for tensor in tensors)
        assert 2 * 255 * max(np.abs(tensor.astype(int)).max() for tensor in weights) < 2**15


def write_worst_case(path):
    """A graph that sums 64 products of a byte and 127."""
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["bytes", "weights", "", "zero"], ["sums"])],
        "worst",
        [helper.make_tensor_value_info("bytes", TensorProto.UINT8, [1, 64])],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, [1, 16])],
        [
            numpy_helper.from_array(np.full((64, 16), 127, np.int8), "weights"),
            numpy_helper.from_array(np.int8(0), "zero"),
        ],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


@pytest.mark.skipif(platform.machine() != "x86_64", reason="VNNI is an x86 matter")
def test_int8_gives_exact_scores_on_a_processor_that_saturates(tmp_path):
    member = Bundle.load(STARTER).manifest.members[0]
    script = Path(__file__).with_name("int8_scores.py")
    command = [sys.executable, script, STARTER / member.file, write_worst_case(tmp_path / "a.onnx")]
    (fast, exact), (saturated, true) = json.loads(subprocess.check_output(command))
    if saturated == true:  # this processor has VNNI, and Valgrind's has not
        emulated = subprocess.check_output([program("valgrind"), "-q", "--tool=none", *command])
        (fast, exact), (saturated, true) = json.loads(emulated)
    assert saturated[0] < true[0] == 64 * 255 * 127
    np.testing.assert_allclose(fast, exact, atol=1e-3)
