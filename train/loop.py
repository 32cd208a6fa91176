"""The one training loop."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor, nn

from monitor.errors import SongpostError
from monitor.pipeline.analyser import usable_cores
from train.batches import Batch, Batches
from train.mixing import Draw
from train.optimiser import build_optimiser, learning_rate, loss
from train.pictures import draw_curves
from train.ranks import Rank
from train.recipe import MemberRecipe
from train.run import Run, snapshot_names
from train.validation import validate

log = logging.getLogger(__name__)

CHECKPOINT_EVERY_S = 120
GRADIENT_LIMIT = 5.0
MOST_DRAWING_THREADS = 8
MOST_AT_ONCE_ON_CPU = 34  # a larger batch is learnt in parts, to fit in memory


class Trainer:
    """Trains one member. Each step has its own seed, so a resumed run ends as an unbroken one."""

    def __init__(self, run: Run, member: MemberRecipe, rank: Rank) -> None:
        self._run, self._member, self._rank, self._config = run, member, rank, member.optimiser
        checkpoint = run.load(member) or {}
        torch.manual_seed(run.plan.recipe.seed)
        self.network = run.network(member, checkpoint.get("network")).to(rank.device)
        self.network.to(memory_format=torch.channels_last)
        self._shared = (
            nn.parallel.DistributedDataParallel(self.network) if rank.of > 1 else self.network
        )
        self._optimiser = build_optimiser(self._config, self.network)
        self.batches = Batches(run, member, ~run.held_out(member), rank.device)
        self.step: int = checkpoint.get("step", 0)
        self.history: list[dict[str, float]] = checkpoint.get("history", [])
        if checkpoint:
            self._optimiser.load_state_dict(checkpoint["optimiser"])

    @property
    def rate(self) -> float:
        return learning_rate(
            self._config, self.step, [line["score"] for line in self.history if "score" in line]
        )

    def _draw(self, step: int) -> tuple[Draw, np.random.Generator]:
        rng = np.random.default_rng(
            [self._run.plan.recipe.seed, step, self._rank.number, *self._member.name.encode()]
        )
        return self.batches.draw(max(2, self._config.batch_size // self._rank.of), rng), rng

    def upcoming(self, last: int) -> Iterator[Batch]:
        """Batches up to a step. For a GPU, threads draw them while it works."""
        threads = (
            min(usable_cores(), MOST_DRAWING_THREADS) if self._rank.device.type == "cuda" else 1
        )
        with ThreadPoolExecutor(threads) as pool:
            ahead = deque(
                pool.submit(self._draw, step)
                for step in range(self.step, min(self.step + threads, last))
            )
            for step in range(self.step + threads, last + threads):
                draw, rng = ahead.popleft().result()
                if step < last:
                    ahead.append(pool.submit(self._draw, step))
                torch.manual_seed(int(rng.integers(2**31)))
                yield self.batches.finish(draw, rng)

    def take_step(self, batch: Batch) -> Tensor:
        for group in self._optimiser.param_groups:
            group["lr"] = self.rate
        self._optimiser.zero_grad()
        on_cpu = self._rank.device.type == "cpu"
        parts = -(-len(batch.targets) // MOST_AT_ONCE_ON_CPU) if on_cpu else 1
        pieces = zip(
            *(tensor.chunk(parts) for tensor in (batch.targets, *batch.inputs)), strict=True
        )
        value = sum(
            self._learn(inputs, targets, len(targets) / len(batch.targets))
            for targets, *inputs in pieces
        )
        nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT)
        self._optimiser.step()
        self.step += 1
        return torch.as_tensor(value)

    def _learn(self, inputs: list[Tensor], targets: Tensor, share: float) -> Tensor:
        with torch.autocast(self._rank.device.type, torch.bfloat16, self._rank.has_bfloat16):
            heads = self._shared(*inputs).float().view(-1, *targets.shape)
        value = loss(self._config, heads[0], targets)
        if len(heads) > 1:
            value = value + self._member.network.auxiliary_weight * loss(
                self._config, heads[1], targets
            )
        (value * share).backward()  # type: ignore[no-untyped-call]
        return value.detach() * share

    def _record(self, losses: list[Tensor], *, validating: bool) -> None:
        run, member, is_first = self._run, self._member, self._rank.number == 0
        line = {"step": self.step, "loss": torch.stack(losses).mean().item()}
        if not math.isfinite(line["loss"]):
            raise SongpostError(
                f"{member.name} diverged by step {self.step}; lower its learning_rate"
            )
        if validating:
            score = self._rank.agree(
                validate(run, member, self.network.eval(), self._rank.device) if is_first else 0
            )
            line |= {} if math.isnan(score) else {"score": score}
            self.network.train()
        self.history.append(line)
        if not is_first:
            return
        weights, best = {"network": self.network.state_dict()}, snapshot_names(member, self.history)
        if f"snapshot-{self.step}" in best:
            run.save(member, weights, f"snapshot-{self.step}")
        run.save(
            member,
            {
                **weights,
                "optimiser": self._optimiser.state_dict(),
                "step": self.step,
                "history": self.history,
                "finished": not self.rate,
            },
        )
        for path in (run.folder / member.name).glob("snapshot-*.pt"):
            if path.stem not in best:
                path.unlink()
        metric = "MRR" if member.role == "species" else "AUC"
        draw_curves(self.history, metric, run.folder / member.name / "curves.png")
        log.info(
            "%s: step %d, loss %.4g%s",
            member.name,
            self.step,
            line["loss"],
            f", {metric} {line['score']:.3f}" if "score" in line else "",
        )

    def train(self, max_steps: int | None = None) -> None:
        config = self._config
        last = min(config.steps, max_steps or config.steps)
        losses, saved_s = [], time.monotonic()
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(
            *columns, console=Console(stderr=True), disable=self._rank.number > 0
        ) as progress:
            task = progress.add_task(self._member.name, total=last, completed=self.step)
            for batch in self.upcoming(last):
                if not self.rate:
                    break
                losses.append(self.take_step(batch))
                progress.advance(task)
                validating = self.step % config.validate_every == 0 or self.step == config.steps
                if (
                    validating
                    or self.step == last
                    or time.monotonic() - saved_s > CHECKPOINT_EVERY_S
                ):
                    self._record(losses, validating=validating)
                    losses, saved_s = [], time.monotonic()
