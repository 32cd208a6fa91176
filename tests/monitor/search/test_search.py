"""`songpost search`, and the embeddings that surveys and stations store for it."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from monitor.models.embeddings import for_storing, normalised, unpacked
from monitor.search.index import Index
from monitor.store import embeddings, stations, surveys
from monitor.store.database import Store, reading
from monitor.store.embeddings import Space, WindowSource
from tests import toys
from tests.monitor.search import sounds
from tests.monitor.station.bench import Bench, SetClock
from tests.support import songpost, write


def search(clip, data, *flags):
    done = songpost("search", clip, "--data-dir", data, "--format", "jsonl", *flags)
    return [json.loads(line) for line in done.stdout.splitlines()]


def refusal(*arguments, status=2):
    return songpost("search", *arguments, status=status).stderr


def test_it_lists_each_moment_with_the_sound_once_and_the_best_first(surveyed):
    hits = search(surveyed / "frog.wav", surveyed / "survey", "--top", 8)
    similarities = [hit["similarity"] for hit in hits]
    assert similarities == sorted(similarities, reverse=True)
    assert {Path(hit["file"]) for hit in hits[:6]} == set(surveyed.glob("card/*/*.wav"))
    assert [hit["offset_s"] >= 15 for hit in hits] == [True] * 6 + [False] * 2


@pytest.mark.parametrize("around", [sounds.quiet, lambda _: np.zeros(len(sounds.TIMES_S))])
def test_it_finds_the_sound_in_a_clip_and_not_its_silences(surveyed, tmp_path, around):
    parts = [around(take) for take in range(40, 50)]
    clip = sounds.save(tmp_path / "long.wav", *parts[:7], sounds.frog(50), *parts[7:])
    assert min(hit["offset_s"] for hit in search(clip, surveyed / "survey", "--top", 6)) == 15


def test_a_call_shorter_than_a_window_is_found(surveyed, tmp_path):
    clip = sounds.save(tmp_path / "short.wav", sounds.frog(50)[: 2 * sounds.RATE_HZ])
    assert min(hit["offset_s"] for hit in search(clip, surveyed / "survey", "--top", 6)) == 15


def test_a_span_of_a_stored_recording_finds_the_others(surveyed):
    own = surveyed / "card/Pond/20270502_060000.wav"
    hits = search(own, surveyed / "survey", "--start", 16, "--end", 18, "--top", 5)
    assert min(hit["offset_s"] for hit in hits) == 15
    assert str(own) not in [hit["file"] for hit in hits]


def test_it_keeps_to_a_site_and_to_its_local_days(surveyed):
    flags = ["--site", "oak wood", "--since", "2027-05-02", "--until", "2027-05-02T07:00:16"]
    hits = search(surveyed / "frog.wav", surveyed / "survey", *flags)
    assert (hits[0]["site"], hits[0]["time"]) == ("Oak Wood", "2027-05-02T07:00:15+02:00")
    assert {Path(hit["file"]).name for hit in hits} == {"20270502_070000.wav"}
    assert search(surveyed / "frog.wav", surveyed / "survey", "--since", "2030-01-01") == []


def test_hits_are_written_as_csv_and_saved_as_clips(surveyed, tmp_path):
    flags = ["--data-dir", surveyed / "survey", "--top", 3, "--clips", tmp_path / "hits"]
    done = songpost("search", surveyed / "frog.wav", "--format", "csv", *flags)
    best = next(csv.DictReader(done.stdout.splitlines()))
    clips = sorted((tmp_path / "hits").iterdir(), reverse=True)
    (found,) = search(clips[0], surveyed / "survey", "--top", 1)
    assert (len(clips), found["file"]) == (3, best["file"])


def test_bad_input_gets_a_clear_error(surveyed, tmp_path, toy):
    data = ["--data-dir", surveyed / "survey"]
    frog = surveyed / "frog.wav"
    assert "is silent" in refusal(write(tmp_path / "silent.wav", np.zeros(48_000)), *data)
    assert "shorter than" in refusal(write(tmp_path / "click.wav", toys.hum(1)[:99]), *data)
    assert "from another model, starter" in refusal(frog, *data, "--model", toy)
    assert "did you mean 'Pond'" in refusal(frog, *data, "--site", "Pnd")
    assert "ends before --start" in refusal(frog, *data, "--start", 60)
    assert "--end must be after" in refusal(frog, *data, "--start", 3, "--end", 1)
    assert "cannot read" in refusal(tmp_path / "absent.wav", *data, status=1)


def test_a_survey_without_embeddings_gains_them_when_it_is_run_again(tmp_path, toy):
    clip = write(tmp_path / "card/a/20270501_040000.wav", toys.hum(0.6, 0.01, 0.6), 8000)
    data = ["--data-dir", tmp_path / "survey"]
    survey = ["survey", tmp_path / "card", *data, "--model", toy]

    def stored():
        with reading(tmp_path / "survey") as db:
            return db.execute("SELECT count(*) FROM embeddings").fetchone()[0]

    songpost(*survey, "--no-embeddings")
    assert "has no embeddings" in refusal(clip, *data)
    songpost(*survey)
    assert stored() == 2
    songpost(*survey, "--exhaustive")
    assert stored() == 3
    moved = shutil.move(toy, tmp_path / "moved")
    assert "say where it is with --model" in refusal(clip, *data)
    assert search(clip, tmp_path / "survey", "--model", moved)


def test_embeddings_take_under_a_hundredth_of_a_16_khz_wav(tmp_path):
    vectors = normalised(np.random.default_rng(0).random((20, 1024), np.float32))
    with Store(tmp_path) as store, store.transaction() as db:
        source = add_site(db)
        (before,) = db.execute("PRAGMA page_count").fetchone()
        for _ in range(100):  # minutes, as BirdNET hears them
            embeddings.replace(db, source, for_storing(range(0, 60, 3), vectors))
        (after,) = db.execute("PRAGMA page_count").fetchone()
    assert 0 < (after - before) * 4096 < 0.01 * 100 * 60 * 16_000 * 2


def test_a_station_stores_them_only_when_asked(surveyed, tmp_path):
    wave = np.concatenate([sounds.song(0), sounds.quiet(0), sounds.quiet(1), sounds.frog(0)])
    for name, settings in (("plain", {}), ("asked", {"embeddings": True, "exhaustive": True})):
        with Store(tmp_path / name) as store:
            bench = Bench(store, SetClock(), timezone="UTC", **settings)
            bench.station.outbox.add_write(bench.station._store_settings)
            bench.hear(np.concatenate([wave, sounds.quiet(2)]), sounds.RATE_HZ)
    assert "has no embeddings" in refusal(surveyed / "frog.wav", "--data-dir", tmp_path / "plain")
    best = search(surveyed / "frog.wav", tmp_path / "asked")[0]
    assert (best["source"], best["time"], best["file"]) == (
        "mic",
        "2027-05-01T00:00:15+00:00",
        None,
    )


SPACE = Space("net@0", "net", "nowhere", 3.0)


def add_site(db):
    surveys.add_station(db, "pond", "pond", "Pond", stations.find_or_add(db, "pond").zone)
    embeddings.use_space(db, SPACE)
    return WindowSource(SPACE.name, "pond", "pond")


def test_the_sketches_lead_to_the_same_windows_as_an_exact_search(tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "BLOCKS_AT_ONCE", 7)
    rng = np.random.default_rng(0)
    kinds = rng.random((100, 256), np.float32)
    vectors = normalised(kinds[np.arange(2000) % 100] + rng.random((2000, 256), np.float32))
    stored = for_storing(range(2000), vectors)
    with Store(tmp_path) as store, store.transaction() as db:
        source = add_site(db)
        for first in range(0, 2000, 37):
            embeddings.append(db, source, stored[first : first + 37])
        index = Index(db, SPACE, 256)
        direction = index.centred(vectors[5])
        found = index.candidates(direction, 50)
    exact = index.centred(unpacked([each.vector for each in stored], 256)) @ direction
    assert not found.are_all
    assert set(np.argsort(-exact)[:10]) <= {each.offset_s for each in found.windows}
