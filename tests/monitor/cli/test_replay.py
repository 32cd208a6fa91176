"""What `songpost replay` decides before it begins. Whole runs are in tests/system."""

import json

import pytest

from monitor.common.errors import SongpostError
from monitor.mqtt.subscriber import store_message
from monitor.pipeline import device
from monitor.store import effort, stations
from tests.support import songpost, until, write
from tests.toys import hum


@pytest.mark.parametrize(("worth_a_gpu_bytes", "is_gpu_tried"), [(10**6, False), (10**3, True)])
def test_a_gpu_is_started_only_for_enough_audio(
    tmp_path, toy, monkeypatch, worth_a_gpu_bytes, is_gpu_tried
):
    def fail(*_):
        raise SongpostError("it is out of memory")

    monkeypatch.setattr(device, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(device, "_tested_gpu_model", fail)
    monkeypatch.setattr(device, "WORTH_A_GPU_BYTES", worth_a_gpu_bytes)
    done = songpost("replay", write(tmp_path / "a.wav", hum(0.8), 8000), "--model", toy)
    assert ("the GPU is not used" in done.stderr) == is_gpu_tried
    assert "Blackbird" in done.stdout


def test_a_dead_microphone_is_not_listening(tmp_path, toy):
    path = write(tmp_path / "20270501_040000Z.wav", hum(0.8, 0, 0, 0.05), 8000)
    done = songpost("replay", path, "--model", toy, "--summary", "hour", "--format", "jsonl")
    assert json.loads(done.stdout)["listened_s"] == 10


def test_a_replay_publishes_its_effort_and_a_repeat_adds_none(tmp_path, toy, broker, heard, store):
    write(tmp_path / "card/20270501_040050Z.wav", hum(0.8, 0, 0.05, 0.8), 8000)
    write(tmp_path / "card/robin.wav", hum(0.8), 8000)
    for _ in range(2):
        songpost("replay", tmp_path / "card", "--model", toy, "--mqtt", broker.url)
    until(lambda: len(heard.on("/summary")) >= 6)
    assert [
        (each["duration_s"], each["dead_s"], each["counts"]) for each in heard.on("/summary")[:3]
    ] == [(seconds, dead_s, {"Turdus merula": 1}) for seconds, dead_s in [(10, 5), (10, 0), (5, 0)]]
    with store.transaction() as db:
        for message in heard.messages:
            store_message(db, message.topic, message.payload)
        assert stations.every(db) == []
        (station,) = stations.every(db, replay=True)
        assert sum(effort.by_hour_of_day(db, station).values()) == 20


def test_a_folder_of_the_users_is_not_taken_for_the_resume_folder(tmp_path, toy):
    path = write(tmp_path / "a.wav", hum(0.8), 8000)
    notes = tmp_path / "out.csv.resume/notes.txt"
    notes.parent.mkdir()
    notes.touch()
    done = songpost("replay", path, "--model", toy, "--output", tmp_path / "out.csv", status=2)
    assert "has your own files" in done.stderr and notes.exists()
