"""A student of BirdNET 2.4 beside a twin that learns labels alone, and a cascade of the two.

Each command resumes in its folder. The weights must not be shipped, since they learn from BirdNET.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import typer

from benchmarks.accuracy import SETS
from benchmarks.support import RATE_HZ, import_birdnet, sound
from export.ablation_scores import score_bundle
from export.bundles import export_bundle
from export.checkpoints import trained_in
from export.held_out import choose_held_out, held_out_calibration_set
from export.manifest import Options
from export.student import cascade_allowances
from monitor.audio.decode import Block
from monitor.evaluation.calibration.fitting import fit_early_exits
from monitor.models.bundle import Bundle
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Origin
from monitor.pipeline.recordings import cut
from monitor.settings import Settings
from tests.support import CORPUS
from train.cli.plan import make_plan
from train.data.teacher import find_teacher
from train.engine.loop import Trainer
from train.engine.ranks import process_group
from train.recipe import Recipe, expanded
from train.run import Run

app = typer.Typer()
KEEPS = (0.99, 0.95, 0.9, 0.8, 0.6)


def thinned(plan, per_species):
    """At most so many recordings of each listed species, and the same share of all the others."""
    listed = {label.scientific_name for label in plan.labels}
    order = np.random.default_rng(0).permutation(len(plan.recordings))
    shuffled = [plan.recordings[index] for index in order]
    seen = Counter()
    kept = []
    for recording in shuffled:
        seen[recording.species] += 1
        if recording.species in listed and seen[recording.species] <= per_species:
            kept.append(recording)
    others = [each for each in shuffled if each.species not in listed]
    kept += others[: len(others) * len(kept) // (len(shuffled) - len(others))]
    return plan.model_copy(update={"recordings": tuple(kept)})


def plans(out, steps, per_species):
    """The two differ only in the teacher."""
    if not (out / "birdnet").exists():
        import_birdnet(out / "birdnet")
    teacher = find_teacher(str(out / "birdnet"), None)
    changes = {"optimiser": {"steps": steps, "validate_every": steps}}
    recipe = Recipe(**expanded({"base": "distil", "every_member": changes}))
    members = tuple(member.with_window(teacher.interval_s) for member in recipe.members)
    recipe = recipe.model_copy(update={"members": members})
    tables = [CORPUS / "species/train.csv"], [CORPUS / "nonbird/train.csv"]
    twin = thinned(make_plan(recipe, *tables, CORPUS / "species/listed.txt"), per_species)
    return {"student": twin.model_copy(update={"teacher": teacher}), "twin": twin}


@app.command()
def students(out: Path, steps: int = 10_000, per_species: int = 200, device: str = "auto"):
    """Train both for `steps` batches of 32, and score them on the test sets."""
    out.mkdir(exist_ok=True)
    for name, plan in plans(out, steps, per_species).items():
        results = out / f"{name}.json"
        if not results.exists():
            run = Run.start(out / f"{name}-run", plan)
            with process_group(device) as rank:
                Trainer(run, plan.recipe.members[0], rank).train()
            options = Options(name, base=str(out / "birdnet"), fit_intervals=2)
            manifest = export_bundle([run.folder], out / name, options)
            bare = {"interval_s": plan.recipe.members[0].front_end.window_s, "range_model": None}
            Bundle(out / name, manifest.model_copy(update=bare | {"gates": ()})).saved()
            figures = {}
            for test in ("species", "nips4b"):
                figures |= score_bundle(out / name, CORPUS / SETS[test], is_gate=False)
            results.write_text(json.dumps(figures))
        print(name, f"{len(plan.recordings)} recordings", results.read_text(), flush=True)


def analyser_for(folder, manifest):
    anywhere = manifest.model_copy(update={"region": None, "range_model": None})
    return Analyser(Settings(device="cpu", workers=1), bundle=Bundle(folder, anywhere))


def detections(analyser, wave):
    """(intervals, species) pairs, the CPU seconds, and the share of intervals that reach BirdNET."""
    analyser.warm_up()
    began_s = time.process_time()
    intervals = cut([Block(wave[:, None], RATE_HZ)], Origin("dawn", "dawn"), analyser.window_plan)
    found = set()
    reached = []
    for at, item in enumerate(analyser.scored(intervals)):
        found |= {(at, column) for column in item.detected().tolist()}
        reached.append(len(item.member_scores) == len(analyser.manifest.members))
    return found, time.process_time() - began_s, np.mean(reached)


@app.command()
def curve(out: Path, minutes: int = 40, fit_intervals: int = 3000):
    """After `students`: the cascade's speed at dawn against its share of BirdNET's detections."""
    run = Run(out / "student-run")
    folder = out / "cascade"
    if not folder.exists():
        export_bundle([run.folder], folder, Options("cascade", fit_intervals=2, cascade=True))
    manifest = Bundle.load(folder).manifest
    held_out = choose_held_out(list(trained_in(run)), for_cascade=True)
    scores = held_out_calibration_set(held_out, analyser_for(folder, manifest), fit_intervals)
    wave = sound("dawn")[: minutes * 60 * RATE_HZ]
    alone = {"gates": (), "members": manifest.members[-1:], "exits": manifest.exits[-1:]}
    reference, alone_s, _ = detections(
        analyser_for(folder, manifest.model_copy(update=alone)), wave
    )
    print(
        f"fitted on {len(scores.presence)} intervals; BirdNET alone: {len(reference)} detections in {alone_s:.1f} CPU s"
    )
    for keep in KEEPS:
        fitted = fit_early_exits(manifest, scores, cascade_allowances(keep))
        found, taken_s, reached = detections(analyser_for(folder, fitted), wave)
        kept, added = (len(own) / len(reference) for own in (found & reference, found - reference))
        print(
            f"--keep {keep}: {kept:.0%} kept, {added:.0%} added, {reached:.0%} reach BirdNET,",
            f"{alone_s / taken_s:.2f} times its speed",
            flush=True,
        )


if __name__ == "__main__":
    sys.exit(app())
