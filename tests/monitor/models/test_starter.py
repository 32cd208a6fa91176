"""The shipped bundle on real recordings."""

import json
import platform
import subprocess
import sys

import numpy as np
import pytest

from monitor.audio.decode import Block, read_audio
from monitor.audio.samples import padded, resample
from monitor.models.bundle import STARTER, Bundle
from monitor.models.model import Model
from monitor.pipeline.intervals import Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.settings import Settings
from monitor.station.speech import SpeechCheck
from tests.support import corpus_rows, program, shared, song, songpost, write
from tests.toys import analyse

SPECIES = ("Cisticola juncidis", "Streptopelia decaocto", "Tringa nebularia")


def names(reports):
    return [sorted(each.scientific_name for each in report.detections) for report in reports]


def test_it_is_calibrated_quantised_and_under_60_mb():
    manifest = Bundle.load(STARTER).manifest
    assert (len(manifest.labels), manifest.calibrated) == (48, True)
    assert all(member.quantised and member.gpu_file for member in manifest.members)
    assert sum(path.stat().st_size for path in STARTER.iterdir()) < 60e6


def test_it_ranks_the_right_species_first():
    result = json.loads(songpost("evaluate", shared("corpus/species/test.csv"), "--json").stdout)
    assert result["mrr"] >= 0.80
    assert result["shortcuts"]["kept"] >= 0.95


def test_reports_do_not_depend_on_block_size_batch_size_or_workers(monkeypatch):
    wave = read_audio(shared("corpus/soundscapes/sapsucker/SSW50.opus")).samples[: 48_000 * 43]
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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="VNNI is an x86 matter")
def test_int8_gives_the_same_scores_without_vnni(tmp_path):
    script = (
        "import monitor, numpy as np; from monitor.models.bundle import *; from monitor.models.model import Model\n"
        "model = Model(Bundle.load(STARTER), 'cpu'); member = model.manifest.members[0]\n"
        "print(model.scores(member, [3 * np.random.default_rng(0).random((1, *member.front_end.shape), np.float32)]).tolist())"
    )
    # Valgrind's processor has AVX2 and no VNNI, whatever the real one has.
    native, emulated = (
        json.loads(subprocess.check_output([*prefix, sys.executable, "-c", script]))
        for prefix in ([], [program("valgrind"), "-q", "--tool=none"])
    )
    np.testing.assert_allclose(emulated, native, atol=1e-3)
