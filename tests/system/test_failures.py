"""`songpost run` when its disk or one of its own parts fails."""

import subprocess
import sys

import pytest
import soundfile

from tests.support import (
    program,
    root,
    until,
    write,
)
from tests.system.support import configured, species, stored
from tests.toys import hum


def test_a_full_disk_sheds_clips_keeps_publishing_and_recovers(tmp_path, station, heard, toy):
    root()
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run([program("mount"), "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)

    def fill():
        with (
            pytest.raises(OSError, match="No space"),
            (disk / "other").open("ab", buffering=0) as file,
        ):
            while True:
                file.write(bytes(4096))

    def is_alarmed():
        return any(
            "without being stored" in problem
            for health in heard.on("/health")[-1:]
            for problem in health["problems"]
        )

    try:
        fill()
        settings = configured(tmp_path, interval_s=1, clips={"keep_speech": True})
        daemon = station(
            *settings,
            "--source",
            write(tmp_path / "a.wav", hum(0.8, seconds=600), 8000),
            "--model",
            toy,
            data=disk / "data",
        )
        until(lambda: is_alarmed() and species(heard))
        (disk / "other").unlink()
        clip = until(lambda: not is_alarmed() and next(disk.rglob("*.flac"), None))
        fill()
        until(lambda: not clip.exists())
        until(lambda: fill() or is_alarmed())
        count = len(species(heard))
        until(lambda: len(species(heard)) > count + 1)
        (disk / "other").unlink()
        until(lambda: not is_alarmed())
        assert daemon.stop() == 0
        until(lambda: heard.texts("/status")[-1] == "offline")
        assert {each["id"] for each in stored(disk / "data")} == {
            each["id"] for each in heard.on("/detections")
        }
        assert all(soundfile.info(path).duration >= 0.1 for path in disk.rglob("*.flac"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("watchdog.HUNG_S = 2; Model.hear = lambda *_: time.sleep(999)", 70),
        ("Model.hear = lambda *_: 1 / 0", 1),
        ("ClipKeeper._work = lambda _: None", 1),
    ],
)
def test_a_hung_or_dead_part_ends_the_process(tmp_path, broker, heard, toy, fault, status):
    imports = "import time; from monitor.station import watchdog; from monitor.models.model import Model; from monitor.station.clips import ClipKeeper; from monitor.cli.main import main"
    arguments = [
        *configured(tmp_path, interval_s=1),
        "--source",
        write(tmp_path / "a.wav", hum(0.8, seconds=600), 8000),
        "--model",
        toy,
        "--mqtt",
        broker.url,
        "--port",
        "0",
        "--data-dir",
        tmp_path / "data",
    ]
    assert (
        subprocess.run(
            [sys.executable, "-c", f"{imports}\n{fault}\nmain()", "run", *arguments],
            capture_output=True,
            timeout=120,
        ).returncode
        == status
    )
    until(lambda: heard.texts("/status")[-1:] == ["offline"])
