"""Drawing batches ahead of the step that learns from them.

A GPU learns faster than one core can draw. Forked processes therefore copy chunks straight into
memory that is shared with the trainer, and pinned for the GPU.
"""

import gc
import mmap
import multiprocessing
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from monitor.common.processes import serve_parent
from train.augment.mixing import BatchPlan
from train.data.audio_cache import Int16Array

Drawn = tuple[BatchPlan, np.random.Generator]
Drawer = Callable[[int, Int16Array], Drawn]  # a step's draw, with its chunks in the given array

_inherited: list[Callable[[int], Drawn]] = []


def _fill(drawer: Drawer, slots: Int16Array, step: int) -> Drawn:
    draw, rng = drawer(step, slots[step % len(slots)])
    return replace(draw, chunks=draw.chunks[:0]), rng


def _inherit(fill: Callable[[int], Drawn]) -> None:
    serve_parent()
    _inherited.append(fill)


def _fill_in_worker(step: int) -> Drawn:
    return _inherited[0](step)


def drawn_ahead(
    drawer: Drawer, steps: range, shape: tuple[int, int], workers: int, *, pinned: bool
) -> Iterator[Drawn]:
    """In order. A draw's chunks, at most `shape`, last only until the next draw is taken."""
    count = min(workers, len(steps)) + 1
    memory = mmap.mmap(-1, 2 * count * shape[0] * shape[1])
    slots = np.frombuffer(memory, np.int16).reshape(count, *shape)
    fill: Callable[[int], Drawn] = partial(_fill, drawer, slots)
    pool: Executor = ThreadPoolExecutor(workers)
    if workers > 1 and sys.platform == "linux":
        gc.collect()  # or a worker might collect what lives on the GPU, and die of it
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _inherit, (fill,))
        fill = _fill_in_worker
    with ExitStack() as stack:
        stack.callback(pool.shutdown, cancel_futures=True)
        ahead = deque(pool.submit(fill, step) for step in steps[:count])
        if pinned:  # only now, since a fork does not inherit pinned memory
            runtime: Any = torch.cuda.cudart()  # type: ignore[no-untyped-call]
            torch.cuda.check_error(runtime.cudaHostRegister(slots.ctypes.data, slots.nbytes, 0))
            stack.callback(runtime.cudaHostUnregister, slots.ctypes.data)
        for step in steps:
            draw, rng = ahead.popleft().result()
            yield replace(draw, chunks=slots[step % count, : len(draw.rows)]), rng
            if step + count in steps:
                ahead.append(pool.submit(fill, step + count))
