"""The order of pooling, the gate and the early exits."""

import numpy as np

from monitor.audio.samples import TRIGGER_SILENCE
from monitor.models.bundle import Exit
from monitor.settings import Settings
from tests.toys import analyse, bundle, confidences, entry, hum


def test_windows_and_channels_are_pooled_then_members_averaged_then_calibrated(tmp_path):
    members = [
        entry(
            tmp_path,
            "short",
            [1, 0],
            rate_hz=4000,
            window_s=2.5,
            pooling="mean_square",
            channels="each",
        ),
        entry(tmp_path, "long", [1, 0.5], rate_hz=11_025, window_s=5),
    ]
    model = bundle(tmp_path, members, exits=[Exit(), Exit(slope=2, bias=1)])
    stereo = np.stack([hum(0.8, 0.4, seconds=2.5), hum(0.2, 0.6, seconds=2.5)], axis=1)
    averaged = np.array([(np.mean(np.square([0.8, 0.4, 0.2, 0.6])) + 0.5) / 2, 0.25 / 2])
    expected = 1 / (1 + np.exp(-(2 * np.log(averaged / (1 - averaged)) + 1)))
    reports = analyse(stereo, 8000, Settings(model=model, min_confidence=0))
    assert confidences(reports) == [{"Eurasian Blackbird": expected[0], "Great Tit": expected[1]}]
    assert reports[0].members == ["short", "long"]


def test_a_sliver_at_the_end_does_not_repeat_the_last_window(tmp_path):
    model = bundle(tmp_path, [entry(tmp_path, "three", [1, 0], window_s=3)])
    reports = analyse(hum(0.8, seconds=5.5), 8000, Settings(model=model))
    assert [(each.members, len(each.detections)) for each in reports] == [(["three"], 1), ([], 0)]


def test_a_member_has_no_vote_on_a_species_that_it_does_not_know(tmp_path):
    members = [entry(tmp_path, "both", [0.5, 1]), entry(tmp_path, "one", [1, 1], columns=(0, -1))]
    reports = analyse(hum(0.8), 8000, Settings(model=bundle(tmp_path, members)))
    assert confidences(reports) == [{"Great Tit": 0.8, "Eurasian Blackbird": 0.6}]
    assert reports[0].detections[0].common_name == "Great Tit"


def test_an_interval_leaves_the_cascade_once_it_is_sure(tmp_path):
    members = [entry(tmp_path, "cheap", [1, 0]), entry(tmp_path, "dear", [1, 0])]
    model = bundle(
        tmp_path,
        members,
        exits=[Exit(margins=(1, 1)), Exit()],
        gates=[entry(tmp_path, "gate", [1])],
        gate_threshold=0.1,
    )
    wave = hum(0.05, 0.2, 0.45, 0.6, 0.9)
    for threshold in (None, 0):
        reports = analyse(wave, 8000, Settings(model=model, min_confidence=threshold))
        assert [len(report.members) for report in reports] == [0, 1, 2, 2, 1]
        assert [report.gated for report in reports] == [True, False, False, False, False]
    assert [
        len(each.members) for each in analyse(wave, 8000, Settings(model=model, min_confidence=0.9))
    ] == [0, 1, 1, 1, 2]
    assert [
        len(each.members) for each in analyse(wave, 8000, Settings(model=model, exhaustive=True))
    ] == [2] * 5


def test_a_gate_that_opens_follows_the_lowest_threshold(tmp_path):
    gate = {"gates": [entry(tmp_path, "gate", [1])], "gate_threshold": 0.2, "gate_opens": True}
    model = bundle(tmp_path, [entry(tmp_path, "published", [1, 0])], **gate)
    (tmp_path / "own.csv").write_text("scientific_name,threshold\nParus major,0.25\n")

    def gated(**settings):
        reports = analyse(hum(0.05, 0.15, 0.25), 8000, Settings(model=model, **settings))
        return [report.gated for report in reports]

    assert gated() == gated(min_confidence=0.9) == [True, True, False]
    assert gated(min_confidence=0.25) == [True, False, False]
    assert gated(thresholds=tmp_path / "own.csv") == [True, False, False]
    assert gated(min_confidence=0) == [False] * 3


def test_no_network_hears_what_a_triggered_recorder_left_out(tmp_path):
    model = bundle(tmp_path, [entry(tmp_path, "member", [1, 0])])
    wave = np.concatenate([np.full(40_000, TRIGGER_SILENCE), hum(0.8)])
    reports = analyse(wave, 8000, Settings(model=model, exhaustive=True))
    assert [(each.gated, each.members) for each in reports] == [(True, []), (False, ["member"])]
