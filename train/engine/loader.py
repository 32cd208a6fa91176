"""Planning batches ahead of the step that learns from them, with torch's DataLoader.

A GPU learns faster than one core can read audio, so loader workers do that. A batch's chunks take
a hundred megabytes, too much to send through the loader's queue. Each worker therefore writes them
into a slot of one shared buffer, which is pinned for the GPU, and sends only the rest of the plan.
"""

import multiprocessing
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.context import BaseContext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from monitor.common.errors import SongpostError
from train.augment.batch_plan import BatchPlan
from train.augment.mixing import Mixer


class PlannedStep(NamedTuple):
    plan: BatchPlan
    rng: np.random.Generator  # goes on to draw the rest of the step's augmentation


class _Plans(Dataset[PlannedStep | SongpostError]):
    """By step. A plan depends only on the seed and its step, never on which worker makes it."""

    def __init__(self, mixer: Mixer, batch_size: int, seed: Sequence[int], slots: Tensor) -> None:
        self._mixer = mixer
        self._batch_size = batch_size
        self._seed = seed
        self._slots = slots

    def __getitem__(self, step: int) -> PlannedStep | SongpostError:
        first, *rest = self._seed
        rng = np.random.default_rng([first, step, *rest])
        slot = self._slots[step % len(self._slots)].numpy()
        try:
            plan = self._mixer.draw(self._batch_size, rng, slot)
        except SongpostError as error:  # if raised, the loader would add a traceback to its text
            return error
        return PlannedStep(replace(plan, chunks=plan.chunks[:0]), rng)


def _unchanged[T](item: T) -> T:
    return item


def _worker_context() -> BaseContext:
    """Never a plain fork: the child of a process that has started CUDA is unsafe."""
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])  # so that torch is imported once
    return context


def _shared_slots(shape: tuple[int, ...]) -> Tensor:
    slots = torch.empty(shape, dtype=torch.int16)
    try:
        return slots.share_memory_()  # type: ignore[no-untyped-call,no-any-return]
    except RuntimeError:
        raise SongpostError(
            f"training needs {slots.nbytes / 1e9:.1f} GB of shared memory; enlarge /dev/shm "
            "(in Docker, with --shm-size), or lower the batch_size"
        ) from None


def _pin(slots: Tensor, stack: ExitStack) -> None:
    runtime: Any = torch.cuda.cudart()  # type: ignore[no-untyped-call]
    torch.cuda.check_error(runtime.cudaHostRegister(slots.data_ptr(), slots.nbytes, 0))
    stack.callback(runtime.cudaHostUnregister, slots.data_ptr())


def prefetched(
    mixer: Mixer, batch_size: int, seed: Sequence[int], steps: range, workers: int, *, pinned: bool
) -> Iterator[PlannedStep]:
    """In order. A plan's chunks last only until the next plan is taken."""
    if not steps:
        return
    workers = min(workers, len(steps))
    shape = (workers + 1, *mixer.most_chunks(batch_size))  # one for each worker, and one in use
    slots = _shared_slots(shape) if workers else torch.empty(shape, dtype=torch.int16)
    loader = DataLoader(
        _Plans(mixer, batch_size, seed, slots),
        batch_size=None,
        sampler=steps,
        collate_fn=_unchanged,
        num_workers=workers,
        prefetch_factor=1 if workers else None,
        multiprocessing_context=_worker_context() if workers else None,
    )
    with ExitStack() as stack:
        if pinned:
            _pin(slots, stack)
        for step, planned in zip(steps, loader, strict=True):
            if isinstance(planned, SongpostError):
                raise planned
            chunks = slots[step % len(slots), : len(planned.plan.rows)].numpy()
            yield PlannedStep(replace(planned.plan, chunks=chunks), planned.rng)
