"""Replaying an archive in several processes, since one can decode and dispatch for only a few cores."""

import logging
import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from monitor.common.errors import SongpostError
from monitor.common.processes import serve_parent
from monitor.messages import Report
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay
from monitor.replay.shards import analyse_shard, spread

GPU_BYTES_EACH, MOST_ON_A_GPU = 4 << 30, 8


def _begin(gpus: list[str], started: Any) -> None:
    serve_parent()
    logging.getLogger().addHandler(logging.NullHandler())  # the parent does the telling
    if gpus:
        with started.get_lock():
            os.environ["CUDA_VISIBLE_DEVICES"] = gpus[started.value % len(gpus)]
            started.value += 1


class LocalReplay(Replay):
    def __init__(self, analyser: Analyser, names: list[str], processes: int) -> None:
        super().__init__(analyser, names)
        self._processes = processes
        self._gpus: list[str] = []
        if analyser.on_gpu:
            from monitor.models.cuda import gpu_count, gpu_memory_bytes

            count = gpu_count()
            visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
            self._gpus = visible.split(",")
            free_bytes, _ = gpu_memory_bytes()
            each = min(max(free_bytes // GPU_BYTES_EACH, 1), MOST_ON_A_GPU)
            self._processes = min(processes, count * each)

    def reports(self, names: list[str], done_s: float = 0.0) -> Iterator[Report]:
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(
            self._processes, context, _begin, (self._gpus, context.Value("i"))
        )
        try:
            yield from spread(
                self,
                names,
                done_s,
                lambda shard: pool.submit(analyse_shard, shard, self.analyser.on_gpu).result,
                self._processes,
                workers=min(-(-self.analyser.cores // self._processes), self.analyser.threads),
                device="cuda" if self._gpus else "cpu",
            )
        except BrokenExecutor:
            raise SongpostError(
                "a worker was killed, perhaps for want of memory; try fewer --workers"
            ) from None
        finally:
            for process in context.active_children():
                process.kill()
            pool.shutdown(cancel_futures=True)
