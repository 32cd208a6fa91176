"""`songpost teach`, and the bundles that it writes."""

import shutil

import numpy as np
import pytest

from monitor.models.bundle import Bundle
from monitor.models.embeddings import unit
from monitor.search.classifier import Example, Knowledge, fit_label
from monitor.settings import Settings
from monitor.store import species, stations
from monitor.store.database import Store
from monitor.store.verdicts import ReportUnderReview, judgement_of
from tests import toys
from tests.monitor.search import sounds
from tests.support import replay, songpost, write

FROG = "Rana temporaria"
ENGINE = "=Motor, two-stroke (é)"


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    """A folder with `examples`, the bundle `taught` from them, and `mixed.wav` to try it on."""
    folder = tmp_path_factory.mktemp("teach")
    labels = {FROG: sounds.frog, ENGINE: sounds.engine, "Background": sounds.quiet}
    sounds.write_examples(folder / "examples", **labels, **{"Great Tit": sounds.song})
    sounds.save(
        folder / "mixed.wav", sounds.frog(7), sounds.quiet(7), sounds.engine(7), sounds.song(8)
    )
    return folder, songpost(
        "teach", "examples", "--model", "starter", "--out", "taught", cwd=folder
    )


def names(reports):
    return [[each["scientific_name"] for each in report["detections"]] for report in reports]


def finds_the_frog(bundle, lesson):
    heard = names(replay(lesson[0] / "mixed.wav", "--model", bundle))
    return [FROG in own for own in heard] == [True, False, False, False]


def test_it_prints_each_labels_figures_and_says_when_examples_are_too_few(lesson):
    _, done = lesson
    header, *rows = done.stdout.splitlines()
    assert header.split()[:5] == ["label", "examples", "recordings", "precision", "recall"]
    assert rows[1].split() == f"{FROG} 4 4 1.00 1.00 0 of 12 0.66".split()
    assert f"{FROG}: 4 examples are too few" in done.stderr
    assert "names Great Tit already" in done.stderr


def test_taught_sounds_pass_the_gate_and_the_bases_results_do_not_change(lesson):
    folder, _ = lesson
    base = replay(folder / "mixed.wav")
    taught = replay(folder / "mixed.wav", "--model", folder / "taught")
    assert base[2]["gated"]
    assert names(taught) == [[FROG], [], [ENGINE], ["Parus major"]]
    base, taught = (
        replay(folder / "mixed.wav", "--min-confidence", 0, "--model", model)
        for model in ("starter", folder / "taught")
    )
    for ours, theirs in zip(taught, base, strict=True):
        own = [each for each in ours["detections"] if each["common_name"] not in (FROG, ENGINE)]
        assert (own, ours["members"]) == (theirs["detections"], theirs["members"])


def test_taught_sounds_are_named_outside_the_models_region(lesson):
    folder, _ = lesson
    flags = ["--model", folder / "taught", "--latitude", -30, "--longitude", 140]
    assert names(replay(folder / "mixed.wav", *flags)) == [[FROG], [], [ENGINE], []]


def test_the_backbone_hears_each_window_once(toy, tmp_path, monkeypatch):
    from monitor.models.model import Model

    heard = []
    hear = Model.hear

    def counting(self, entry, inputs):
        heard.extend([entry.name] * len(inputs[0]))
        return hear(self, entry, inputs)

    monkeypatch.setattr(Model, "hear", counting)
    settings = Settings(model=toys.taught(toy, tmp_path / "taught", "hum"))
    reports = toys.analyse(toys.hum(0.6, 0.01), 8000, settings)
    assert [list(each) for each in toys.confidences(reports)] == [
        ["hum", "Eurasian Blackbird"],
        ["hum"],
    ]
    assert sorted(heard) == ["gate", "gate", "only", "only"]


def test_a_table_teaches_a_taught_bundle_which_keeps_its_other_labels(lesson, surveyed, tmp_path):
    card = shutil.copytree(surveyed / "card", tmp_path / "card")
    rows = [f"{path.relative_to(card)};15,5;18;rana  Temporaria" for path in card.glob("*/*.wav")]
    table = "\r\n".join(["File;Start (s);End (s);Label", *rows])
    (card / "marked.csv").write_text(table, encoding="utf-8-sig")
    flags = ["--model", lesson[0] / "taught", "--out", tmp_path / "again"]
    done = songpost("teach", card / "marked.csv", *flags)
    assert done.stdout.splitlines()[1].split()[:4] == [*FROG.split(), "6", "6"]
    assert Bundle.load(tmp_path / "again").manifest.taught == (ENGINE, FROG)
    assert finds_the_frog(tmp_path / "again", lesson)


def test_short_recordings_with_raven_tables_give_their_own_background(tmp_path):
    table = (
        "Selection\tView\tBegin Time (s)\tEnd Time (s)\tAnnotation\n1\tSpectrogram 1\t1\t4\tFrog\n"
    )
    for take in range(3):
        sounds.save(tmp_path / f"card/site/{take}.wav", sounds.frog(take), sounds.song(take))
        (tmp_path / f"card/site/{take}.Table.1.selections.txt").write_text(table)
    done = songpost("teach", tmp_path / "card", "--out", tmp_path / "frogs")
    assert done.stdout.splitlines()[1].split()[:8] == [
        "Frog",
        "3",
        "3",
        "1.00",
        "1.00",
        "0",
        "of",
        "3",
    ]


def test_a_store_that_holds_the_sound_serves_as_background(lesson, surveyed, tmp_path):
    shutil.copytree(lesson[0] / "examples" / FROG, tmp_path / "examples" / FROG)
    teach = ["teach", tmp_path / "examples", "--out", tmp_path / "frogs"]
    assert "there is no background" in songpost(*teach, status=2).stderr
    done = songpost(*teach, "--data-dir", surveyed / "survey")
    assert "were not used as background" in done.stderr
    assert finds_the_frog(tmp_path / "frogs", lesson)


def test_a_stores_reviews_teach(lesson, surveyed, tmp_path):
    data = tmp_path / "survey"
    flags = ["--timezone", "UTC", "--min-confidence", 0, "--exhaustive", "--workers", 1]
    songpost("survey", surveyed / "card/Pond", "--data-dir", data, *flags)
    teach = ["teach", data, "--out", tmp_path / "frogs"]
    assert "nothing to teach" in songpost(*teach, status=2).stderr
    with Store(data) as store, store.transaction() as db:
        (station,) = stations.every(db)
        relabel = judgement_of(
            db, "relabelled", toys.Label(scientific_name=FROG, common_name="Frog")
        )
        at_15_s = "SELECT id FROM reports WHERE json_extract(body, '$.offset_s') >= 15"
        for (report_id,) in db.execute(at_15_s).fetchall():
            report = ReportUnderReview.find(db, [station], report_id)
            report.judge(species.find(db, "Parus major"), relabel)
    assert songpost(*teach).stdout.splitlines()[1].split()[2:4] == ["5", "3"]
    assert finds_the_frog(tmp_path / "frogs", lesson)


def test_bad_examples_get_a_clear_error_and_no_bundle(tmp_path):
    examples = sounds.write_examples(
        tmp_path / "examples", 1, frog=sounds.frog, background=sounds.quiet
    )
    shutil.copy(examples / "frog/0.wav", examples / "frog/copy.wav")
    write(examples / "frog/silent.wav", np.zeros(48_000))
    (examples / "frog/broken.wav").write_text("no audio")

    def refusal(*arguments):
        return songpost("teach", *arguments, "--out", tmp_path / "out", status=2).stderr

    told = refusal(examples)
    assert all(
        each in told for each in ("'frog' has only one", "silent.wav is silent", "broken.wav")
    )
    assert "needs a subfolder" in refusal(examples / "frog")
    assert "names Great Tit already" in refusal(examples, "--label", "Great Tit")
    assert not (tmp_path / "out").exists()
    assert (
        "would replace the input" in songpost("teach", examples, "--out", tmp_path, status=2).stderr
    )


def test_a_taught_bundle_is_not_fitted(toy, tmp_path):
    taught = toys.taught(toy, tmp_path / "taught", "hum")
    assert "has taught labels" in songpost("models", "fit", taught, tmp_path, status=2).stderr


def test_clips_of_one_recording_never_vouch_for_each_other():
    """Each recording has a sound of its own, so a label has nothing to learn that carries over."""
    rng = np.random.default_rng(0)
    sounds_of = rng.normal(size=(40, 64))

    def precision_and_recall(recording_of):
        examples = [
            Example(
                unit((sounds_of[number] + rng.normal(0, 0.1, (1, 64))).astype(np.float32)),
                Knowledge(recording_of(number, clip), frozenset(["x"] if number < 10 else [])),
            )
            for number in range(40)
            for clip in range(3)
        ]
        figures = fit_label("x", examples).figures
        return figures.precision * figures.recall

    assert precision_and_recall(lambda number, clip: f"{number}/{clip}") > 0.9
    assert precision_and_recall(lambda number, _: f"{number}") < 0.5
