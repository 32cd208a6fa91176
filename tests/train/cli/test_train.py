"""The flags of `songpost train`."""

from collections import Counter

from tests.support import songpost
from tests.support.training import noises, train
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
