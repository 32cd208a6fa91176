"""The flags of `songpost train`."""

import json
from collections import Counter

import pytest

from tests.support import songpost
from tests.support.training import TINY, noises, train
from train.engine.forecast import in_words
from train.recipe import merged
from train.run import Run


def test_noise_may_be_repeated(data, tmp_path):
    noises(tmp_path / "more", 3)
    more = ("--noise", tmp_path / "more", "--noise", data / "noise.csv")
    train(data, data / "tiny.yaml", tmp_path / "run", *more, "--max-steps", 1)
    kinds = Counter(recording.kind for recording in Run(tmp_path / "run").plan.recordings)
    assert kinds == {"bird": 24, "noise": 12 + 2, "speech": 6 + 1}


def test_a_folder_with_another_run_is_refused_with_advice_that_works(data, tmp_path):
    old = tmp_path / "old"
    command = ("train", data / "tiny.yaml", "--data", data / "birds.csv", "--max-steps", 1)
    songpost(*command, "--out", old)
    changed = (*command, "--noise", data / "noise.csv")
    assert f"--from {old}" in songpost(*changed, "--out", old, status=2).stderr
    songpost(*changed, "--out", tmp_path / "new", "--from", old)
    assert Run(tmp_path / "new").plan.earlier == old


def test_the_time_of_one_step_gives_a_forecast_before_training(data, tmp_path, monkeypatch):
    ticks = iter(range(0, 10_000, 80))  # a step of 8 examples takes 80 s, so one of 12 takes 120
    monkeypatch.setattr("train.engine.forecast.perf_counter", lambda: next(ticks))
    monkeypatch.setattr("train.engine.loop.Trainer.train", lambda *_: None)
    said = train(data, data / "tiny.yaml", tmp_path).stderr
    assert "expected to take about 2 hours; steps left: 60" in said
    assert [in_words(each) for each in (5, 600, 3e5)] == [
        "under 2 minutes",
        "about 10 minutes",
        "about 3 days",
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"network": {"kind": "cbrnn"}, "front_end": {"window_s": 0.1}},
            "cannot read a spectrogram",
        ),
        ({"network": {"kind": "fazekas"}, "front_end": {"bands": 4}}, "cannot read a spectrogram"),
        ({"network": {"name": "inception_v3"}}, "cannot read a spectrogram of 32 x 118"),
        ({"network": {"name": "resnet-18"}}, "'resnet-18' is not one of timm's"),
        ({"network": {"name": "resnet18.in2k"}}, "'resnet18.in2k' is not one of timm's"),
        ({"mixing": {"foreground": {"listed": 0}}}, "needs a share above 0"),
        ({"mixing": {"foreground": {"same": 1}}}, "only overlays"),
        ({"mixing": {"level_db": [3, -3]}}, "lower end first"),
        (
            {"mixing": {"overlays": [{"pool": "hiss", "level_db": [0, 0], "length": [1, 2]}]}},
            "length",
        ),
        ({"mixing": {"jitter_s": 6}}, "jitter_s"),
        ({"front_end": {"window_s": 0.05}, "mixing": {}}, "window_s"),
        ({"front_end": {"high_pass_hz": 13000}}, "high_pass_hz"),
        ({"warping": {"cut_bands": [20, 20]}}, "cut_bands"),
        ({"optimiser": {"step": 3}}, "did you mean 'steps'"),
    ],
)
def test_a_wrong_recipe_is_refused_in_one_line_before_any_work(data, tmp_path, change, words):
    recipe = tmp_path / "wrong.yaml"
    second = merged(TINY["members"][0], change | {"name": "second"})
    recipe.write_text(json.dumps(TINY | {"members": [*TINY["members"], second]}))
    flags = ("--data", data / "birds.csv", "--out", tmp_path / "run")
    (line,) = songpost("train", recipe, *flags, status=2).stderr.splitlines()
    assert words in line
    assert not (tmp_path / "run").exists()
