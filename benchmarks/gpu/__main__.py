"""Runs each step in a process of its own, since one fault on a GPU spoils its whole process."""

import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import typer

from benchmarks.gpu.bench import Bench, Row
from monitor.common.processes import usable_cores
from monitor.formats.cells import aligned
from monitor.pipeline.device import has_nvidia_driver
from tests.support import ROOT
from tests.support.training import write_data

# These run side by side, the longest first.
CHECKS = {
    "paper": "lifecycle:paper_ensemble",
    "lifecycle": "lifecycle:train_export_replay",
    "birdnet": "lifecycle:birdnet_to_mqtt",
    "gradients": "agreement:gradients",
    "graphs": "agreement:graphs",
    "starter": "lifecycle:starter_to_mqtt",
    "dawn": "timing:write_dawn",
}
# These run one at a time, on what the checks have written.
TIMINGS = {
    "live": "timing:live_sources",
    "replay": "timing:replay_starter",
    "replay-paper": "timing:replay_paper",
    "replay-birdnet": "timing:replay_birdnet",
    "training": "timing:training_step",
}
STEPS = CHECKS | TIMINGS
PATIENCE_S = 900

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def kill_tree(pid):
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (*parent.children(recursive=True), parent):
            with suppress(psutil.Error):
                process.kill()


def run_step(bench, name):
    """Its rows. A step that crashes or hangs keeps those that it had, and gains one that says so."""
    rows_path = bench.folder / f"{name}.jsonl"
    rows_path.write_text("")
    log_path = bench.folder / f"{name}.log"
    command = [sys.executable, "-m", "benchmarks.gpu", name, "--inside", "--work", bench.folder]
    command += ["--device", bench.device, "--small" if bench.small else "--no-small"]
    environment = os.environ | {"SONGPOST_CACHE": str(bench.folder / "cache")}
    began_s = time.monotonic()
    with log_path.open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT, env=environment)
        try:
            process.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            kill_tree(process.pid)
    rows = [Row(*json.loads(line)) for line in rows_path.read_text().splitlines()]
    if process.returncode != 0:
        lines = log_path.read_text(errors="replace").strip().splitlines() or ["no output"]
        print(*lines[-25:], sep="\n", file=sys.stderr)
        cause = "it hung" if process.returncode is None else lines[-1][:100]
        rows.append(Row(name, cause, passed=False))
    print(f"{name}: {time.monotonic() - began_s:.0f} s", file=sys.stderr, flush=True)
    return rows


def run_inside(bench, name):
    step = pkgutil.resolve_name(f"benchmarks.gpu.{STEPS[name]}")
    with (bench.folder / f"{name}.jsonl").open("a", buffering=1) as file:
        for row in step(bench):
            print(json.dumps(row), file=file)


def run_all(bench, names):
    began_s = time.monotonic()
    if not bench.data.exists():
        write_data(bench.data)
    with ThreadPoolExecutor(usable_cores()) as pool:
        results = list(pool.map(partial(run_step, bench), filter(names.__contains__, CHECKS)))
    results += [run_step(bench, name) for name in TIMINGS if name in names]
    rows = [row for own in results for row in own]
    cells = [(row.check, "ok" if row.passed else "FAILED", row.result) for row in rows]
    print(aligned([("Check", "", "Result"), *cells]))
    failed = sum(not row.passed for row in rows)
    where = "a GPU" if bench.on_gpu else "the CPU"
    print(f"On {where}, in {time.monotonic() - began_s:.0f} s: {failed} of {len(rows)} failed.")
    return failed


@app.command()
def main(
    steps: list[str] = typer.Argument(None, help=f"Some of: {', '.join(STEPS)}."),  # noqa: B008
    small: bool = typer.Option(False, help="Tiny networks and little audio, as in CI."),
    device: str = typer.Option("auto", help="auto is cuda where there is an NVIDIA driver."),
    work: Path = typer.Option(None, help="Keep each step's files and log here."),  # noqa: B008
    inside: bool = typer.Option(False, hidden=True),
):
    if unknown := set(steps or ()) - set(STEPS):
        raise typer.BadParameter(f"no step {unknown.pop()!r}; choose from {', '.join(STEPS)}")
    if device == "auto":
        device = "cuda" if has_nvidia_driver() else "cpu"
    if inside:
        return run_inside(Bench(work, device, small), steps[0])
    with tempfile.TemporaryDirectory() as scratch:
        folder = (work or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        failed = run_all(Bench(folder, device, small), steps or STEPS)
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    app()
