"""The starter's scores for audio that it never trained on, in parts that share no recordist."""

from itertools import islice
from pathlib import Path

import numpy as np

from export.held_out import SOUNDSCAPE, HeldOut, mixed_intervals, recorded_intervals
from monitor.evaluation.predicting import is_tail
from monitor.models.bundle import STARTER, Bundle
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.support import CORPUS
from train.augment.mixing_options import Overlay
from train.cli.plan import make_plan
from train.data.dataset import read_recordings
from train.data.folds import assign_folds
from train.recipe import load_recipe
from train.run import Run

PARTS = 3
MIXTURES_PER_PART = 500
MIXTURE = -1  # in place of a recording's index
MOSTLY_UNLISTED = SOUNDSCAPE.model_copy(
    update={
        "foreground": {"listed": 0.35, "other": 0.58, "noise": 0.06, "speech": 0.01},
        "overlays": (
            Overlay(pool="listed", probability=0.15, level_db=(-15, 0)),
            Overlay(pool="other", probability=0.5, level_db=(-15, 0)),
            *SOUNDSCAPE.overlays[2:],
        ),
    }
)


def unseen_run(folder):
    """A run of the starter's held-out fold, dealt again, and of the corpus's further recordings."""
    if (folder / "run.json").exists():
        return Run(folder)
    recipe = load_recipe("starter")
    data, noise = CORPUS / "species/train.csv", CORPUS / "nonbird/train.csv"
    plan = make_plan(recipe, [data], [noise], CORPUS / "species/listed.txt")
    assert plan.labels == Bundle.load(STARTER).manifest.labels
    held_out = np.flatnonzero(Run(folder, plan).held_out(recipe.members[-1]))
    print(f"{len(held_out)} of {len(plan.recordings)} recordings were held out", flush=True)
    recordings = [plan.recordings[index] for index in held_out]
    recordings += read_recordings(CORPUS / "species/more.csv", birds=True)
    recordings += read_recordings(CORPUS / "nonbird/more.csv", birds=False)
    return Run.start(folder, type(plan)(recipe=recipe, labels=plan.labels, recordings=recordings))


def _scores(labelled, analyser):
    """Arrays with a row for each interval."""
    names = np.array([label.scientific_name for label in analyser.manifest.labels])
    present = {}

    def intervals():
        for interval, species in labelled:
            if not is_tail(interval):
                present[id(interval)] = np.isin(names, species)
                yield interval

    rows = [
        (item.presence, item.member_scores, truth, int(index) if index.isdigit() else MIXTURE)
        for item in analyser.scored(intervals(), exhaustive=True)
        for truth, index in [(present.pop(id(item.interval)), item.interval.origin.identity)]
        if item.member_scores
    ]
    keys = ("presence", "member_scores", "ground_truth", "recording")
    return dict(zip(keys, map(np.array, zip(*rows, strict=True)), strict=True))


def scored_parts(cache: Path):
    """The run, and each part's scores. What has been scored is kept in `cache`."""
    run = unseen_run(cache)
    parts = assign_folds(run.plan.recordings, run.plan.labels, PARTS, "recordist")
    starter = Bundle.load(STARTER)
    anywhere = Bundle(STARTER, starter.manifest.model_copy(update={"region": None}))
    analyser = Analyser(Settings(device="cpu", workers=1), bundle=anywhere)
    makers = {
        "recorded": lambda part: recorded_intervals(part, analyser, None),
        "mixed": lambda part: islice(
            mixed_intervals(part, analyser, MOSTLY_UNLISTED), MIXTURES_PER_PART
        ),
    }
    found = [[] for _ in range(PARTS)]
    for kind, make in makers.items():
        for number, own in enumerate(found):
            path = cache / f"{kind}-{number}.npz"
            if not path.exists():
                part = HeldOut(run, parts == number, is_unseen=True)
                np.savez(path, **_scores(make(part), analyser))
            own.append(dict(np.load(path)))
    return run, [{key: np.concatenate([a[key], b[key]]) for key in a} for a, b in found]
