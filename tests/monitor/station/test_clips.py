"""Clips: the quota, speech, and stops at a bad moment."""

import json
import threading
from contextlib import nullcontext

import numpy as np
import pytest
import soundfile

from monitor.audio.decode import read_audio
from monitor.audio.samples import padded
from monitor.common.files import atomic_write
from monitor.station import clips as station_clips
from monitor.store import clips as stored_clips
from tests.monitor.station.bench import Bench, SetClock
from tests.support import corpus_rows, song
from tests.toys import bundle, entry, hum


def kept_clips(bench, folder):
    bench.finish()
    bench.station.clips.thread.start()
    bench.station.clips.close(120)
    return {path.stem: path for path in folder.rglob("*.flac")}


def test_the_quota_keeps_each_species_best(store, tmp_path):
    model = bundle(tmp_path / "toy", [entry(tmp_path / "toy", "both", [1, 0.6])])
    bench = Bench(store, SetClock(), model=model, clips={"quota_mb": 0.2, "keep_speech": True})
    noise = np.random.default_rng(0).normal(0, 0.002, 12 * 40_000).astype(np.float32)
    bench.hear(hum(0.6, 0.9, *[0.6] * 10) + noise)
    clips = kept_clips(bench, store.folder)
    assert bench.reports[1].id in clips
    assert 1 < len(clips) < 6
    assert sum(path.stat().st_size for path in clips.values()) <= 200_000
    assert soundfile.info(clips[bench.reports[1].id]).duration == 7


def test_speech_withholds_the_clip_and_not_the_bird_with_any_bundle(store, tmp_path):
    row = next(row for row in corpus_rows("nonbird/train.csv") if row["label"] == "speech")
    talk = padded(read_audio(row["path"]).samples[:, 0], 240_000)
    model = bundle(tmp_path / "toy", [entry(tmp_path / "toy", "loud", [1, 0], rate_hz=48_000)])
    bench = Bench(store, SetClock(), model=model, min_confidence=0.2)
    bench.hear(np.concatenate([song(), song() + 0.5 * talk]), 48_000)
    assert list(kept_clips(bench, store.folder)) == [bench.reports[0].id]
    assert bench.reports[1].detections
    assert bench.station.clips.withheld == 1


def test_clips_that_still_wait_at_a_stop_are_counted_once_as_dropped(store, toy, monkeypatch):
    bench = Bench(store, SetClock(), model=toy, clips={"keep_speech": True})
    bench.hear(hum(*[0.8] * 5))
    bench.finish()
    keeper = bench.station.clips
    crashes = []
    monkeypatch.setattr(threading, "excepthook", crashes.append)
    is_at_work = threading.Event()
    store_is_closed = threading.Event()
    keep = keeper.keep

    def keep_late(*job):
        is_at_work.set()
        store_is_closed.wait()
        return keep(*job)

    monkeypatch.setattr(keeper, "keep", keep_late)
    keeper.thread.start()
    assert is_at_work.wait(60)
    keeper.close(0)
    store.close()
    store_is_closed.set()
    keeper.thread.join(60)
    assert (crashes, keeper.thread.is_alive(), keeper.dropped) == ([], False, 5)


@pytest.mark.parametrize(("is_live", "saved"), [(True, 2), (False, 5)])
def test_only_live_audio_outruns_its_clips(store, toy, monkeypatch, is_live, saved):
    bench = Bench(store, SetClock(), model=toy, clips={"keep_speech": True})
    keeper = bench.station.clips
    jobs = []
    with monkeypatch.context() as patch:
        patch.setattr(keeper, "offer", lambda *job, **_: jobs.append(job))
        bench.hear(hum(*[0.8] * 5))
        bench.finish()
    monkeypatch.setattr(station_clips, "QUEUE_SIZE", 2)
    monkeypatch.setattr(station_clips, "RECORDED_QUEUE_SIZE", 2)
    monkeypatch.setattr(station_clips, "RECORDED_WAIT_S", 60)
    keeper.thread.start()
    with store.transaction() if is_live else nullcontext():  # holds the keeper up
        for job in jobs:
            keeper.offer(*job, is_live=is_live)
    keeper.close(120)
    assert (len(list(store.folder.rglob("*.flac"))), keeper.dropped) == (saved, 5 - saved)


def test_a_clip_that_a_power_cut_left_unfinished_is_cleared_away(store, toy):
    bench = Bench(store, SetClock(), model=toy, clips={"enabled": False})
    bench.hear(hum(0.8, 0.8))
    report_id = bench.reports[0].id
    with store.transaction() as db:
        assert stored_clips.add(db, report_id, 4)
    path = stored_clips.clip_path(store.folder, report_id)
    path.parent.mkdir(parents=True)
    interrupted = atomic_write(path)
    interrupted.__enter__().write_bytes(b"fLaC")
    path.with_suffix(".partial").write_bytes(b"fLaC")  # as release 0.1.0 named it
    assert kept_clips(bench, store.folder) == {}
    assert list(path.parent.iterdir()) == []
    with store.transaction() as db:
        assert stored_clips.total_bytes(db) == 0


def test_the_last_health_counts_the_clips_that_a_stop_gave_up(store, toy, monkeypatch):
    bench = Bench(store, SetClock(), model=toy, clips={"keep_speech": True})
    bench.hear(hum(*[0.8] * 5))
    bench.finish()
    sent = []
    monkeypatch.setattr("monitor.station.station.CLIPS_S", 0)
    monkeypatch.setattr(bench.station.publisher, "retain", lambda _, payload: sent.append(payload))
    monkeypatch.setattr(bench.station.publisher, "close", lambda _: sent.append("closed"))
    bench.station.close()
    assert (json.loads(sent[-2])["clips_dropped"], sent[-1]) == (5, "closed")
