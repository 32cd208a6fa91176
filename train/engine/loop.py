"""The one training loop."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor

from monitor.common.errors import SongpostError
from monitor.common.processes import usable_cores
from train.engine.batches import Batch, Batches
from train.engine.loader import prefetched
from train.engine.plots import draw_curves
from train.engine.ranks import Rank
from train.engine.step import Learner
from train.engine.validation import validate
from train.models.optimiser import build_optimiser, learning_rate
from train.recipe import MemberRecipe
from train.run import Run, snapshot_names

log = logging.getLogger(__name__)

CHECKPOINT_EVERY_S = 120
MOST_LOADER_WORKERS = 14
STEPS_AHEAD = 2  # that the host may queue for a GPU; each holds a batch in its memory


def _loader_workers(rank: Rank) -> int:
    """On a CPU the step needs every core, and planning a batch costs little beside it."""
    if rank.device.type != "cuda":
        return 0
    spare_cores = usable_cores() // rank.local_world_size - 1
    return max(0, min(spare_cores, MOST_LOADER_WORKERS))


def _beside_the_step(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Has a GPU make each batch on a stream of its own, while it learns from the one before."""
    main = torch.cuda.current_stream()
    side = torch.cuda.Stream(priority=-1)  # type: ignore[no-untyped-call]
    side.wait_stream(main)
    queued: deque[torch.cuda.Event | torch.Event] = deque()
    while True:
        with torch.cuda.stream(side):
            batch = next(batches, None)
        if batch is None:
            return
        main.wait_stream(side)
        for tensor in batch.tensors:
            tensor.record_stream(main)
        yield batch
        queued.append(main.record_event())
        if len(queued) > STEPS_AHEAD:
            queued.popleft().synchronize()


class Trainer:
    """Trains one member. Each step has its own seed, so a resumed run ends as an unbroken one."""

    def __init__(self, run: Run, member: MemberRecipe, rank: Rank) -> None:
        self._run = run
        self._member = member
        self._rank = rank
        self._config = member.optimiser
        checkpoint = run.load(member) or {}
        torch.manual_seed(run.plan.recipe.seed)
        self.network = run.network(member, checkpoint.get("network")).to(rank.device)
        self.network.to(memory_format=torch.channels_last)
        self._learner = Learner(run, member, self.network, rank)
        self._optimiser = build_optimiser(self._config, self.network)
        if checkpoint:
            self._optimiser.load_state_dict(checkpoint["optimiser"])
        self.batches = Batches(run, member, run.trains_on(member), rank.device)
        self.loader_workers = _loader_workers(rank)
        self.step: int = checkpoint.get("step", 0)
        self.history: list[dict[str, float]] = checkpoint.get("history", [])

    @property
    def rate(self) -> float:
        """The learning rate, which is 0 once training is over."""
        scores = [line["score"] for line in self.history if "score" in line]
        return learning_rate(self._config, self.step, scores)

    def _finished_batches(self, steps: range) -> Iterator[Batch]:
        rank = self._rank
        batch_size = max(2, self._config.batch_size // rank.world_size)
        seed = [self._run.plan.recipe.seed, rank.number, *self._member.name.encode()]
        on_gpu = rank.device.type == "cuda"
        for plan, rng in prefetched(
            self.batches.mixer, batch_size, seed, steps, self.loader_workers, pinned=on_gpu
        ):
            torch.manual_seed(int(rng.integers(2**31)))
            yield self.batches.finish(plan, rng)

    def upcoming(self, last: int) -> Iterator[Batch]:
        """The batches from this step up to `last`."""
        batches = self._finished_batches(range(self.step, last))
        return _beside_the_step(batches) if self._rank.device.type == "cuda" else batches

    def take_step(self, batch: Batch) -> Tensor:
        """Learn from one batch, and give its loss."""
        for group in self._optimiser.param_groups:
            group["lr"] = self.rate
        loss = self._learner.learn(batch)
        self._optimiser.step()
        self.step += 1
        return loss

    def _validation_score(self) -> float:
        """Rank 0 works it out for all."""
        score = 0.0
        if self._rank.number == 0:
            self.network.eval()
            score = validate(self._run, self._member, self.network, self._rank.device)
            self.network.train()
        return self._rank.broadcast(score)

    def _save(self) -> None:
        """The checkpoint, and the best snapshots so far."""
        weights = {"network": self.network.state_dict()}
        best = snapshot_names(self._member, self.history)
        if f"snapshot-{self.step}" in best:
            self._run.save(self._member, weights, f"snapshot-{self.step}")
        progress = {
            "optimiser": self._optimiser.state_dict(),
            "step": self.step,
            "history": self.history,
            "finished": not self.rate,
        }
        self._run.save(self._member, weights | progress)
        for path in (self._run.folder / self._member.name).glob("snapshot-*.pt"):
            if path.stem not in best:
                path.unlink()

    def _show(self, line: dict[str, float]) -> None:
        name = self._member.name
        metric = "MRR" if self._member.role == "species" else "AUC"
        draw_curves(self.history, metric, self._run.folder / name / "curves.png")
        score = f", {metric} {line['score']:.3f}" if "score" in line else ""
        log.info("%s: step %d, loss %.4g%s", name, self.step, line["loss"], score)

    def _checkpoint(self, losses: list[Tensor], *, validating: bool) -> None:
        line = {"step": self.step, "loss": torch.stack(losses).mean().item()}
        if not math.isfinite(line["loss"]):
            raise SongpostError(
                f"{self._member.name} diverged by step {self.step}; lower its learning_rate"
            )
        if validating:
            score = self._validation_score()
            if not math.isnan(score):
                line["score"] = score
        self.history.append(line)
        if self._rank.number == 0:
            self._save()
            self._show(line)

    def train(self, max_steps: int | None = None) -> None:
        config = self._config
        last = min(config.steps, max_steps or config.steps)
        losses = []
        saved_s = time.monotonic()
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        is_quiet = self._rank.number > 0
        with Progress(*columns, console=Console(stderr=True), disable=is_quiet) as progress:
            task = progress.add_task(self._member.name, total=last, completed=self.step)
            for batch in self.upcoming(last):
                if not self.rate:
                    break
                losses.append(self.take_step(batch))
                progress.advance(task)
                validating = self.step % config.validate_every == 0 or self.step == config.steps
                is_due = time.monotonic() - saved_s > CHECKPOINT_EVERY_S
                if validating or is_due or self.step == last:
                    self._checkpoint(losses, validating=validating)
                    losses = []
                    saved_s = time.monotonic()
