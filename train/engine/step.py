"""From one batch to a network's gradients."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from train.engine.batches import Batch
from train.engine.ranks import Rank
from train.models.optimiser import activate, distillation_loss, loss
from train.recipe import MemberRecipe
from train.run import Run

GRADIENT_LIMIT = 5.0
MOST_AT_ONCE_ON_CPU = 34  # a larger batch is learnt in parts, to fit in memory
REHEARSALS = 2  # before a CUDA graph is recorded, for the libraries to set themselves up


def _teacher(run: Run, member: MemberRecipe, device: torch.device) -> nn.Module:
    network = run.network(member, run.trained(member.name)).to(device).eval().requires_grad_(False)
    return network.to(memory_format=torch.channels_last)


class Learner:
    """On one GPU the work is recorded once and replayed, since Python cannot issue it as fast."""

    def __init__(self, run: Run, member: MemberRecipe, network: nn.Module, rank: Rank) -> None:
        self._member, self._rank = member, rank
        self._network = (
            nn.parallel.DistributedDataParallel(network) if rank.world_size > 1 else network
        )
        self._teachers = [
            (each.optimiser, _teacher(run, each, rank.device))
            for each in run.plan.recipe.teachers_of(member)
        ]
        self._recorded: tuple[torch.cuda.CUDAGraph, Batch, Tensor] | None = None

    def _loss(
        self, inputs: Sequence[Tensor], targets: Tensor, teacher_inputs: Sequence[Tensor]
    ) -> Tensor:
        member = self._member
        with torch.autocast(self._rank.device.type, torch.bfloat16, self._rank.has_bfloat16):
            heads = self._network(*inputs).float().view(-1, *targets.shape)
            teacher_scores = [
                activate(config, teacher(spectrograms).float())
                for (config, teacher), spectrograms in zip(
                    self._teachers, teacher_inputs, strict=True
                )
            ]
        value = loss(member.optimiser, heads[0], targets)
        if teacher_scores:
            taught = distillation_loss(
                member.teaching, heads[0], torch.stack(teacher_scores).mean(dim=0)
            )
            value = torch.lerp(value, taught, member.teaching.share)
        for auxiliary in heads[1:]:
            value = value + member.network.auxiliary_weight * loss(
                member.optimiser, auxiliary, targets
            )
        return value

    def _learn(self, batch: Batch) -> Tensor:
        self._network.zero_grad()
        count, shares = len(batch.targets), []
        parts = -(-count // MOST_AT_ONCE_ON_CPU) if self._rank.device.type == "cpu" else 1
        for targets, *rest in zip(*(tensor.chunk(parts) for tensor in batch.tensors), strict=True):
            inputs, teacher_inputs = rest[: len(batch.inputs)], rest[len(batch.inputs) :]
            value = self._loss(inputs, targets, teacher_inputs) * (len(targets) / count)
            value.backward()  # type: ignore[no-untyped-call]
            shares.append(value.detach())
        nn.utils.clip_grad_norm_(self._network.parameters(), GRADIENT_LIMIT)
        return torch.stack(shares).sum()

    def _record(self, batch: Batch) -> tuple[torch.cuda.CUDAGraph, Batch, Tensor]:
        own = Batch(
            [tensor.clone() for tensor in batch.inputs],
            batch.targets.clone(),
            [tensor.clone() for tensor in batch.teacher_inputs],
        )
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            for _ in range(REHEARSALS):
                self._learn(own)
        self._network.zero_grad()
        with torch.cuda.graph(graph, stream=stream):
            return graph, own, self._learn(own)

    def learn(self, batch: Batch) -> Tensor:
        """Replaces the gradients, and gives the loss."""
        if self._rank.device.type != "cuda" or self._rank.world_size > 1:
            return self._learn(batch)
        graph, own, value = self._recorded = self._recorded or self._record(batch)
        for into, tensor in zip(own.tensors, batch.tensors, strict=True):
            into.copy_(tensor)
        graph.replay()
        return value.clone()
