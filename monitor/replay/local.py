"""Replaying an archive in several processes, since one can decode and dispatch for only a few cores."""

import logging
import math
import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from monitor.common.errors import SongpostError
from monitor.common.processes import serve_parent
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay, Task
from monitor.replay.shards import analyse_shard, spread

GPU_BYTES_EACH = 4 << 30  # that a process may need
MOST_ON_A_GPU = 8


def _start_worker(gpus: list[str], started: Any) -> None:
    """Workers take the GPUs in turn. `started` counts them."""
    serve_parent()
    logging.getLogger().addHandler(logging.NullHandler())  # the parent logs their messages
    if gpus:
        with started.get_lock():
            os.environ["CUDA_VISIBLE_DEVICES"] = gpus[started.value % len(gpus)]
            started.value += 1


def _gpus_and_room() -> tuple[list[str], int]:
    """The GPUs that may be used, and how many processes they have memory for."""
    from monitor.models.cuda import gpu_count, gpu_memory_bytes

    count = gpu_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else [str(number) for number in range(count)]
    free_bytes, _ = gpu_memory_bytes()
    each = min(max(free_bytes // GPU_BYTES_EACH, 1), MOST_ON_A_GPU)
    return gpus, count * each


class LocalReplay(Replay):
    def __init__(self, analyser: Analyser, names: list[str], processes: int) -> None:
        super().__init__(analyser, names)
        self._processes = processes
        self._gpus: list[str] = []
        if analyser.on_gpu:
            self._gpus, room = _gpus_and_room()
            self._processes = min(processes, room)

    def run[T](self, task: Task[T]) -> Iterator[T]:
        analyser = self.analyser
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(
            self._processes, context, _start_worker, (self._gpus, context.Value("i"))
        )
        cores_each = math.ceil(analyser.cores / self._processes)
        try:
            yield from spread(
                self,
                task,
                lambda shard: pool.submit(analyse_shard, shard, analyser.on_gpu).result,
                self._processes,
                workers=min(cores_each, analyser.threads),
                device="cuda" if analyser.on_gpu else "cpu",
            )
        except BrokenExecutor:
            raise SongpostError(
                "a worker was killed, perhaps for want of memory; try fewer --workers"
            ) from None
        finally:
            for process in context.active_children():
                process.kill()
            pool.shutdown(cancel_futures=True)
