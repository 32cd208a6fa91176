"""What `songpost replay` decides before it begins. Whole runs are in tests/system."""

import pytest

from monitor.common.errors import SongpostError
from monitor.pipeline import device
from tests.support import songpost, write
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
