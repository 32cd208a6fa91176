"""Where training runs: the device, and this process's place among those of `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import distributed

from monitor.common.errors import UsageError


class Rank(NamedTuple):
    """One of the processes that train a network together, or the only one."""

    device: torch.device
    number: int = 0
    world_size: int = 1
    local_world_size: int = 1  # ranks on this machine

    @property
    def has_bfloat16(self) -> bool:
        """Whether the device computes in bfloat16. Emulating it is many times slower."""
        if self.device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def broadcast(self, value: float) -> float:
        """Rank 0's value, on every rank."""
        if self.world_size == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, 0)
        return shared.item()


@contextmanager
def process_group(wanted: str) -> Iterator[Rank]:
    """Choose the device (`auto`, `cpu` or `cuda`), and under torchrun join the other ranks."""
    if wanted == "cuda" and not torch.cuda.is_available():
        raise UsageError("torch finds no CUDA device; check the driver, or use --device cpu")
    device = torch.device("cpu")
    if wanted != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Rank(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Rank(
            device,
            distributed.get_rank(),
            distributed.get_world_size(),
            int(os.environ.get("LOCAL_WORLD_SIZE", 1)),
        )
    finally:
        distributed.destroy_process_group()
