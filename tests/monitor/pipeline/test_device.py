"""The self-test and the fall-back, with NumPy and the CPU standing in for CuPy and a GPU."""

import numpy as np
import pytest

from monitor.common.errors import UsageError
from monitor.models import model as model_module
from monitor.models.bundle import STARTER, Bundle
from monitor.models.onnx_session import CUDA, OnnxSession
from monitor.models.runtime import Arrays
from monitor.pipeline import device, spectral
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests import toys


@pytest.fixture
def faults(monkeypatch):
    """A stand-in GPU. The graph with a name in this mapping has its output changed by that function."""
    changes = {}

    class StandIn(OnnxSession):
        arrays = Arrays(np, np.empty)

        def __init__(self, folder, graph, embeds):
            for_gpu = graph.model_copy(update={"file": graph.gpu_file or graph.file})
            super().__init__(folder, for_gpu, embeds=embeds)
            self.change = changes.get(graph.name, lambda output: output)

        def run_all(self, inputs):
            scores, *others = super().run_all(inputs)
            return [self.change(scores), *others]

    def open_session(folder, graph, provider, _=None, *, embeds=False):
        return (StandIn if provider == CUDA else OnnxSession)(folder, graph, embeds=embeds)

    monkeypatch.setattr(model_module, "open_session", open_session)
    monkeypatch.setattr(device, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(spectral, "ROW_STEP", 1)
    return changes


@pytest.fixture
def pair(tmp_path):
    members = [toys.entry(tmp_path, name, [1, 0.5]) for name in ("first", "last")]
    return toys.bundle(tmp_path, members, gates=[toys.entry(tmp_path, "gate", [1])])


def test_the_starter_passes_the_self_test_with_the_gpus_front_end(faults):
    analyser = Analyser(Settings(embeddings=True), bundle=Bundle.load(STARTER))
    assert (analyser.on_gpu, analyser.model.problem) == (True, None)
    assert analyser.model.embeds


@pytest.mark.parametrize("name", ["gate", "first", "last"])
def test_any_wrong_graph_sends_auto_to_the_cpu_and_says_why(faults, pair, caplog, name):
    faults[name] = lambda output: output / 3
    analyser = Analyser(Settings(model=pair))
    assert not analyser.on_gpu
    assert f"{name} gives other scores" in analyser.model.problem
    assert analyser.model.problem in caplog.text
    with pytest.raises(UsageError, match="gives other scores"):
        Analyser(Settings(model=pair, device="cuda"))


def test_a_wrong_front_end_fails_the_self_test(faults, pair, monkeypatch):
    assert Analyser(Settings(model=pair)).on_gpu
    response = spectral._response
    monkeypatch.setattr(spectral, "_response", lambda *given: response(*given) / 3)
    assert not Analyser(Settings(model=pair)).on_gpu


def test_a_machine_without_a_driver_has_no_problem(pair, monkeypatch):
    monkeypatch.setattr(device, "has_nvidia_driver", lambda: False)
    assert Analyser(Settings(model=pair)).model.problem is None
    with pytest.raises(UsageError, match="no NVIDIA driver"):
        Analyser(Settings(model=pair, device="cuda"))


def test_a_job_is_short_while_its_files_together_are_small(tmp_path):
    names = [str(tmp_path / name) for name in "ab"]
    for name in names:
        with open(name, "wb") as file:  # noqa: PTH123
            file.truncate(device.WORTH_A_GPU_BYTES // 2)
    assert device.is_short_job([names[0], str(tmp_path / "missing")])
    assert not device.is_short_job(names)
