"""Choosing between the CPU and a GPU. A GPU is used only once it has passed a self-test."""

import ctypes
import logging
import sys
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Literal

import numpy as np

from monitor.audio.decode import Block
from monitor.audio.files import file_size
from monitor.audio.samples import Floats, resample
from monitor.common.errors import SongpostError, UsageError
from monitor.models.bundle import Bundle, Entry
from monitor.models.model import Model, logit
from monitor.pipeline.cascade import Cascade, Scored
from monitor.pipeline.intervals import Origin, WindowPlan
from monitor.pipeline.recordings import cut

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "cuda"]
WORTH_A_GPU_BYTES = 64 << 20
TEST_RATE_HZ = 48_000
TEST_VERSES = (0, 3)  # on the first each CUDA graph is recorded, and on the second replayed
LOGIT_TOLERANCE = 0.5
SCORE_RANGE = (1e-6, 1 - 1e-4)  # beyond it, float32 scores say little about their logits


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def is_short_job(names: Iterable[str]) -> bool:
    """Whether the CPU would finish these files before a GPU had started."""
    return all(total < WORTH_A_GPU_BYTES for total in accumulate(map(file_size, names)))


def _reference(model: Model) -> Model:
    """The graphs that a GPU runs, on the CPU."""

    def for_cpu(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
        return tuple(
            entry.model_copy(update={"file": entry.gpu_file or entry.file}) for entry in entries
        )

    changes = {"gates": for_cpu(model.manifest.gates), "members": for_cpu(model.manifest.members)}
    return Model(Bundle(model.folder, model.manifest.model_copy(update=changes)))


def _test_logits(model: Model, window_plan: WindowPlan) -> Iterator[list[Floats]]:
    """For each synthetic song: the gate's logit, then each member's."""
    from monitor.audio import synthetic

    cascade = Cascade(model, window_plan)
    thresholds = np.zeros(len(model.manifest.labels), np.float32)
    for number in TEST_VERSES:
        song = resample(synthetic.verse(number), synthetic.RATE_HZ, TEST_RATE_HZ)
        # Resampling leaves the top empty, and there a spectrogram would show only rounding.
        song += np.random.default_rng(number).normal(0, 1e-3, song.shape)
        intervals = cut([Block(song, TEST_RATE_HZ)], Origin("self-test", "self-test"), window_plan)
        item = Scored(next(intervals), thresholds)
        cascade.score([item], exhaustive=True)
        scores = [np.array([item.presence], np.float32), *item.member_scores]
        yield [logit(np.nan_to_num(own).clip(*SCORE_RANGE)) for own in scores]


def self_test(model: Model, window_plan: WindowPlan) -> dict[str, float]:
    """Run the front end, the gate and every member, and compare them with the CPU's.

    Returns each one's largest difference in logits. Raises if that is more than rounding explains.
    """
    names = ["the gate", *(member.name for member in model.manifest.members)]
    differences = dict.fromkeys(names, 0.0)
    expected = _test_logits(_reference(model), window_plan)
    for ours, theirs in zip(_test_logits(model, window_plan), expected, strict=True):
        for name, own, other in zip(names, ours, theirs, strict=True):
            differences[name] = max(differences[name], float(np.abs(own - other).max()))
            if differences[name] > LOGIT_TOLERANCE:
                raise SongpostError(f"{name} gives other scores than on the CPU")
    return differences


def _tested_gpu_model(bundle: Bundle, window_plan: WindowPlan) -> Model:
    if not has_nvidia_driver():
        raise SongpostError("no NVIDIA driver is installed")
    model = Model(bundle, "cuda")
    try:
        self_test(model, window_plan)
    except ModuleNotFoundError as error:
        raise SongpostError(f"the extra 'cuda' is not installed ({error})") from None
    except Exception as error:  # CuPy's and ONNX Runtime's errors share no base class
        raise SongpostError(str(error).strip().partition("\n")[0] or repr(error)) from None
    return model


def choose_model(bundle: Bundle, device: Device, window_plan: WindowPlan) -> Model:
    """Call it on the thread that will use a GPU. The self-test is also that GPU's warm-up."""
    if device == "cpu" or (device == "auto" and not has_nvidia_driver()):
        return Model(bundle)
    try:
        return _tested_gpu_model(bundle, window_plan)
    except SongpostError as error:
        if device == "cuda":
            raise UsageError(
                f"CUDA does not work here: {error}; mend that, or use --device cpu"
            ) from None
        model = Model(bundle)
        model.problem = f"the GPU is not used: {error}; mend that, or set device to cpu"
        log.warning("%s", model.problem)
        return model
