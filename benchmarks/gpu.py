"""`replay` on a GPU: a dawn chorus from WAV files in the page cache to JSON Lines."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from benchmarks.support import looped, sound
from tests.support import CORPUS, SONGPOST

app = typer.Typer()
FILE_S, FILES, INTERVAL_S = 600, 18, 5


@app.command()
def paper(out: Path, classes: int = 1500):
    """A bundle of M1, M2 and M3 at the paper's size, barely trained, with one window an interval."""
    from export.bundles import Options, export_bundle
    from monitor.models.labels import Label
    from train.cli.train import make_plan
    from train.engine.loop import Trainer
    from train.engine.ranks import process_group
    from train.recipe import Recipe, expanded
    from train.run import Run

    changes = {"scoring": {"hop_s": INTERVAL_S}, "optimiser": {"batch_size": 8}}
    trees = [expanded({"base": f"lasseck-m{n}", "every_member": changes}) for n in (1, 2, 3)]
    recipe = Recipe(members=[tree["members"][0] for tree in trees])
    plan = make_plan(recipe, [CORPUS / "species/train.csv"], None)
    spare = [
        Label(scientific_name=f"Avis n{n}", common_name=f"Bird {n}")
        for n in range(len(plan.labels), classes)
    ]
    plan = plan.model_copy(
        update={"recordings": plan.recordings[::50], "labels": (*plan.labels, *spare)}
    )
    with tempfile.TemporaryDirectory() as scratch, process_group("auto") as rank:
        run = Run.start(Path(scratch), plan)
        for member in recipe.members:
            Trainer(run, member, rank).train(1)
        export_bundle([run.folder], out, Options("paper", fit_intervals=2))


@app.command()
def speed(
    folder: Path,
    hours: float = 120,
    model: str = "starter",
    exhaustive: bool = False,
    workers: int = 0,
    device: str = "cuda",
):
    """Three hours are written to `folder` once, and linked to as often as needed."""
    files = sorted(folder.glob("*.wav")) or looped(sound("dawn"), folder, FILES, FILE_S)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for number in range(round(hours * 3600 / FILE_S)):
            Path(scratch, f"{number:05}.wav").hardlink_to(files[number % FILES])
        command = [
            *SONGPOST,
            "replay",
            scratch,
            "--format",
            "jsonl",
            "--model",
            model,
            "--device",
            device,
        ]
        command += ["--exhaustive"] * exhaustive + ["--workers", str(workers)] * bool(workers)
        began_s = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            times_s = [time.perf_counter() - began_s for _ in process.stdout]
        whole_s = time.perf_counter() - began_s
    if process.returncode:
        sys.exit(process.returncode)
    later = times_s[len(times_s) // 4 :]
    print(
        f"{model}, {len(times_s) * INTERVAL_S / 3600:.0f} hours: the first report after {times_s[0]:.1f} s;",
        f"{len(later) * INTERVAL_S / (later[-1] - later[0]):.0f}x real time over the last three quarters,",
        f"{len(times_s) * INTERVAL_S / whole_s:.0f}x as a whole",
    )


if __name__ == "__main__":
    app()
