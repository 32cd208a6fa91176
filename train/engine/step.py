"""The forward and backward pass: from one batch to a network's gradients."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from train.engine.batches import Batch
from train.engine.ranks import Rank
from train.models.losses import activate, distillation_loss, loss
from train.recipe import MemberRecipe
from train.run import Run

MOST_AT_ONCE_ON_CPU = 34  # a larger batch is learnt in parts, to fit in memory
WARM_UP_PASSES = 2  # before a CUDA graph is recorded, for the libraries to set themselves up


class _Recording(NamedTuple):
    """A CUDA graph, the tensors that it reads, and the loss that it writes."""

    graph: torch.cuda.CUDAGraph
    batch: Batch
    loss: Tensor


def _teacher(run: Run, member: MemberRecipe, device: torch.device) -> nn.Module:
    network = run.network(member, run.trained(member.name)).to(device).eval().requires_grad_(False)
    return network.to(memory_format=torch.channels_last)


class Learner:
    """On one GPU the work is recorded once and replayed, since Python cannot issue it as fast."""

    def __init__(self, run: Run, member: MemberRecipe, network: nn.Module, rank: Rank) -> None:
        self._member = member
        self._rank = rank
        self._network = network
        if rank.world_size > 1:
            self._network = nn.parallel.DistributedDataParallel(network)
        self._teachers = [
            (each.optimiser, _teacher(run, each, rank.device))
            for each in run.plan.recipe.teachers_of(member)
        ]
        # Under mixed precision cuDNN runs a GRU in float16, where small gradients vanish.
        self.mixed_precision = rank.has_bfloat16 and member.network.kind != "cbrnn"
        self._recording: _Recording | None = None

    def _loss(self, batch: Batch) -> Tensor:
        inputs, targets, teacher_inputs, soft_targets = batch
        member = self._member
        with torch.autocast(self._rank.device.type, torch.bfloat16, self.mixed_precision):
            logits, *auxiliary_logits = self._network(*inputs).float().view(-1, *targets.shape)
            teacher_scores = soft_targets + [
                activate(config, teacher(own).float())
                for (config, teacher), own in zip(self._teachers, teacher_inputs, strict=True)
            ]
        total = loss(member.optimiser, logits, targets)
        if teacher_scores:
            mean_scores = torch.stack(teacher_scores).mean(dim=0)
            distilled = distillation_loss(member.teaching, logits, mean_scores)
            total = torch.lerp(total, distilled, member.teaching.share)
        for own in auxiliary_logits:
            total = total + member.network.auxiliary_weight * loss(member.optimiser, own, targets)
        return total

    def _learn(self, batch: Batch) -> Tensor:
        self._network.zero_grad()
        count = len(batch.targets)
        parts = math.ceil(count / MOST_AT_ONCE_ON_CPU) if self._rank.device.type == "cpu" else 1
        losses = []
        for tensors in zip(*(tensor.chunk(parts) for tensor in batch.tensors), strict=True):
            part = batch.with_tensors(tensors)
            part_loss = self._loss(part) * (len(part.targets) / count)
            part_loss.backward()  # type: ignore[no-untyped-call]
            losses.append(part_loss.detach())
        if limit := self._member.optimiser.gradient_limit:
            nn.utils.clip_grad_norm_(self._network.parameters(), limit)
        return torch.stack(losses).sum()

    def _warm_up(self, batch: Batch, stream: torch.cuda.Stream) -> None:
        """Leaves no trace in BatchNorm or the generator, or a resumed run would differ."""
        statistics = [buffer.clone() for buffer in self._network.buffers()]
        torch.cuda.synchronize()
        with torch.random.fork_rng([self._rank.device]), torch.cuda.stream(stream):
            for _ in range(WARM_UP_PASSES):
                self._learn(batch)
        torch.cuda.synchronize()
        for buffer, before in zip(self._network.buffers(), statistics, strict=True):
            buffer.copy_(before)
        self._network.zero_grad()

    def _record(self, example: Batch) -> _Recording:
        batch = example.with_tensors(tensor.clone() for tensor in example.tensors)
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._warm_up(batch, stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            return _Recording(graph, batch, self._learn(batch))

    def learn(self, batch: Batch) -> Tensor:
        """Replaces the gradients, and gives the loss."""
        if self._rank.device.type != "cuda" or self._rank.world_size > 1:
            return self._learn(batch)
        if self._recording is None:
            self._recording = self._record(batch)
        for into, tensor in zip(self._recording.batch.tensors, batch.tensors, strict=True):
            into.copy_(tensor)
        self._recording.graph.replay()
        return self._recording.loss.clone()
