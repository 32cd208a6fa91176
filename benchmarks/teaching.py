"""`songpost teach` on five sounds that are not birds, and what embeddings and taught labels cost."""

import argparse
import resource
import shutil
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.support import import_birdnet, looped, sound, timed
from tests.support import CORPUS, SONGPOST, corpus_rows, replay

SOUNDS = ("chainsaw", "clock_tick", "crickets", "dog", "helicopter")
CLIPS_A_LABEL = 10
CLIPS = 200  # in all. Birds make up the rest of the background
MINUTES = {"birdnet": 10, "starter": 60}  # of audio with birds, for the costs


def cpu_s(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed(*SONGPOST, *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_examples(folder):
    """Ten clips of each sound in train.csv. Those of all but five are the background."""
    counts = Counter()
    chosen = []
    for row in corpus_rows("nonbird/train.csv"):
        counts[row["label"]] += 1
        if counts[row["label"]] <= CLIPS_A_LABEL:
            chosen.append((row["label"] if row["label"] in SOUNDS else "background", row["path"]))
    birds = corpus_rows("species/train.csv")[::50][: CLIPS - len(chosen)]
    for label, path in chosen + [("background", row["path"]) for row in birds]:
        (folder / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / label)


def accuracy(taught):
    named = {}
    for report in replay(CORPUS / "nonbird/test", "--model", taught, "--workers", 1):
        names = {each["scientific_name"] for each in report["detections"]}
        named.setdefault(Path(report["file"]), set()).update(names & set(SOUNDS))
    rows = corpus_rows("nonbird/test.csv")
    found = [row["label"] in named[row["path"]] for row in rows if row["label"] in SOUNDS]
    others = [bool(named[row["path"]]) for row in rows if row["label"] not in SOUNDS]
    print(
        f"  found {sum(found)} of {len(found)}; named {sum(others)} of {len(others)} other sounds"
    )


def costs(model, taught, card, rounds):
    """The runs take turns, since a machine's pace drifts."""

    def survey(bundle, *flags):
        with tempfile.TemporaryDirectory() as data:
            return cpu_s(
                "survey", card, "--model", bundle, "--data-dir", data, "--workers", 1, *flags
            )

    runs = [
        (survey(model, "--no-embeddings"), survey(model), survey(taught, "--no-embeddings"))
        for _ in range(rounds)
    ]
    plain_s, storing_s, taught_s = map(statistics.median, zip(*runs, strict=True))
    print(
        f"  a survey takes {plain_s:.2f} CPU s; {storing_s:.2f} with embeddings; {taught_s:.2f} taught"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="of the costs; 0 leaves them out")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        import_birdnet(folder / "birdnet")
        write_examples(folder / "examples")
        dawn = sound("dawn")
        for name, model in (("birdnet", folder / "birdnet"), ("starter", "starter")):
            taught = folder / f"{name}-taught"
            teach_s = cpu_s("teach", folder / "examples", "--model", model, "--out", taught)
            print(f"{name}: taught from {CLIPS} clips in {teach_s:.1f} CPU s", flush=True)
            accuracy(taught)
            if not rounds:
                continue
            looped(dawn, folder / f"{name}-card/site", MINUTES[name], 60)
            costs(model, taught, folder / f"{name}-card", rounds)


if __name__ == "__main__":
    main()
