"""`songpost clips`, and the clips that are cut from a survey's recordings."""

import csv
import io

import numpy as np
import pytest
import soundfile
from starlette.requests import Request

from monitor.audio.decode import AudioFile, Block, read_audio
from monitor.audio.excerpts import excerpt
from monitor.dashboard.clips import clip_file, clip_response
from monitor.station.speech import SpeechCheck
from tests.monitor.station.watch import Watch, wav
from tests.support import songpost, write
from tests.support.cards import DAWN, NOON, Cards

BLACKBIRD = "Turdus merula"


@pytest.fixture
def cards(tmp_path, toy, monkeypatch):
    """Speech is whatever reaches 0.95."""
    monkeypatch.setattr(SpeechCheck, "score", lambda _, part, span: part.cut(span).max() > 0.95)
    own = Cards(tmp_path, toy)
    own.put(f"Oak Wood/{DAWN}", wav(0.25, 0.9, 0.85, 0.82, 0.15))
    own.put(f"pond/{NOON}", wav(0.65, 0.05, 0.55, 0.05, 0.99))
    own.survey(zone="UTC+2")
    return own


def clips(cards, *flags, **options):
    """What was told, and the confidence of each clip that is listed."""
    out = cards.home / "out"
    done = songpost("clips", "--data-dir", cards.data, "--output", out, *flags, **options)
    table = out / "clips.csv"
    rows = list(csv.DictReader(io.StringIO(table.read_text()))) if table.exists() else []
    assert {out / row["file"] for row in rows} == set(out.rglob("*.flac"))
    return done.stderr, [round(float(row["confidence"]), 2) for row in rows]


def test_the_best_are_named_by_site_time_and_confidence_and_speech_is_withheld(cards):
    told, _ = clips(cards, "--best", 2)
    paths = sorted((cards.home / "out" / BLACKBIRD).glob("*.flac"))
    assert [path.name for path in paths] == [
        "Oak Wood_20270501_040005_0.900.flac",
        "Oak Wood_20270501_040010_0.850.flac",
    ]
    assert "passed over 1 clips" in told
    wave, rate_hz = soundfile.read(paths[0])
    assert len(wave) == 7 * rate_hz
    lead_in, interval = np.split(wave, [2 * rate_hz])
    assert lead_in.max() / interval.max() == pytest.approx(0.25 / 0.9, abs=0.01)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [0.9, 0.85, 0.82, 0.65, 0.55]),
        (["--best", 1, "--each-site"], [0.9, 0.65]),
        (["--site", "pond", "--species", "eurasian blackbird"], [0.65, 0.55]),
        (["--min-confidence", 0.88], [0.9]),
        (["--min-confidence", 0.995], []),
    ],
)
def test_flags_choose_the_clips(cards, flags, expected):
    assert clips(cards, *flags)[1] == expected


def test_a_sample_takes_from_every_band_of_confidence(cards):
    _, taken = clips(cards, "--sample", 6)
    assert [int(10 * each) for each in taken] == [9, 8, 6, 5, 2, 1]


def test_clips_follow_reviews_and_settings(cards):
    cards.review(0.9, "rejected")
    cards.review(0.15, "confirmed")
    config = cards.home / "own.yaml"
    config.write_text("clips: {keep_speech: true}")
    assert clips(cards, "--config", config)[1] == [0.99, 0.85, 0.82, 0.65, 0.55, 0.15]


def test_moved_or_replaced_recordings_are_told_of_and_found_again(cards):
    root = cards.root
    cards.move("disk")
    (root / "pond").mkdir(parents=True)
    (root / "pond" / NOON).write_bytes(wav(0.7, 0.7, 0.7, 0.7, 0.7))
    told, taken = clips(cards, status=1)
    assert not taken and "no longer at" in told and "`songpost survey` on its new folder" in told
    cards.survey(zone=None)
    assert len(clips(cards)[1]) == 5


def test_no_file_is_replaced_and_no_survey_takes_clips_for_recordings(cards):
    out = cards.root / "pond/to check"
    own = out / BLACKBIRD / "Oak Wood_20270501_040005_0.900.flac"
    for _ in range(2):
        songpost("clips", "--data-dir", cards.data, "--output", out, "--best", 1)
    assert list(out.rglob("*.flac")) == [own]
    own.write_bytes(b"edited")
    songpost("clips", "--data-dir", cards.data, "--output", out, "--best", 1)
    assert own.read_bytes() == b"edited" and len(list(out.rglob("*.flac"))) == 2
    assert "nothing is new" in cards.survey(zone=None).stderr
    told = songpost("clips", "--data-dir", cards.data, "--output", cards.data / "clips", status=2)
    assert "a part of the store" in told.stderr


def test_a_clips_address_gives_audio_and_spectrograms_but_never_speech(cards):
    ids = {round(each["detections"][0]["confidence"], 2): each["id"] for each in cards.reports()}
    assert soundfile.info(clip_file(cards.data, ids[0.25])).duration == 5
    for kind in ("flac", "png", "svg"):

        def get(confidence, kind=kind):
            scope = {"type": "http", "path_params": {"id": ids[confidence], "kind": kind}}
            return clip_response(cards.data, Request(scope))

        assert kind in get(0.9).media_type
        with pytest.raises(LookupError, match="human voice"):
            get(0.99)
    assert not list(cards.data.rglob("*.flac"))
    cards.move("disk")
    with pytest.raises(LookupError, match="If it has moved"):
        clip_file(cards.data, ids[0.65])


def test_a_station_gives_only_the_clips_that_it_has_kept(tmp_path, monkeypatch, toy):
    watch = Watch(tmp_path, monkeypatch, model=toy, clips={"keep_speech": True})
    watch.put(DAWN, wav(0.9, 0.8))
    watch.settle()
    watch.station.clips.keep(*watch.station.clips._waiting[1])
    watch.kill()
    station = Cards(tmp_path, toy)
    station.data = watch.settings["data_dir"]
    assert clips(station)[1] == [0.8]
    with pytest.raises(LookupError, match="not kept"):
        clip_file(station.data, watch.reports()[0]["id"])


@pytest.mark.parametrize(
    ("suffix", "subtype"), [("wav", "PCM_24"), ("flac", "PCM_16"), ("ogg", "VORBIS")]
)
def test_an_excerpt_has_the_very_samples_of_a_whole_pass(tmp_path, suffix, subtype):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (20 * 11_025, 2))
    path = write(tmp_path / f"a.{suffix}", noise, 11_025, subtype)
    whole = read_audio(path)
    for begin_s in (0, 3, 13.48, 18):
        with AudioFile(path) as file:
            blocks = list(file.decoded_from(begin_s, whole.duration_s))
        expected = whole.samples[round(begin_s * 11_025) : round((begin_s + 5) * 11_025)]
        assert np.array_equal(excerpt(blocks, begin_s, begin_s + 5).samples, expected)
    assert (blocks[0].gap_s > 17) == (suffix != "ogg")


def test_an_excerpt_never_joins_both_sides_of_a_gap():
    blocks = [Block(np.zeros((30, 1)), 10), Block(np.ones((50, 1)), 10, gap_s=1)]
    assert excerpt(blocks, 2, 6).samples.tolist() == [[1]] * 20
    assert excerpt(blocks, 20, 25) is None
