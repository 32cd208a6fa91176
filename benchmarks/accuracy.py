"""A bundle beside BirdNET 2.4 on the corpus's test files, and the speech detector."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import typer

from benchmarks.support import RATE_HZ, import_birdnet, peer, timed
from monitor.audio.decode import Block, read_audio
from monitor.evaluation.annotations import read_annotations
from monitor.models.bundle import STARTER, Bundle, find_bundle
from monitor.models.labels import canonical
from monitor.models.model import Model
from monitor.pipeline.intervals import Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.station.speech import SpeechCheck
from tests.support import CORPUS, SONGPOST, corpus_rows, write

app = typer.Typer()
SETS = {
    "species": "species/test.csv",
    "nips4b": "soundscapes/nips4b/annotations.csv",
    "sapsucker": "soundscapes/sapsucker/annotations.csv",
    "nonbird": "nonbird/test.csv",
    "presence": "presence/test.csv",
}
SHOWN = (
    "mrr",
    "cmap",
    "cmap_by_recording",
    "precision",
    "recall",
    "unlisted_birds_named",
    "birdless_named",
    "false_detections",
    "calibration_error",
    "gate_auc",
    "shortcuts",
)
CLIP_S = 7
LEAD_IN_S = 2


def evaluate(name, *flags):
    """The JSON result of `songpost evaluate` on one of the sets."""
    command = [*SONGPOST, "evaluate", CORPUS / SETS[name], "--json", *flags]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def wav_copies(paths, folder, **options):
    return [
        write(Path(folder, f"{path.stem}.wav"), read_audio(path).samples, **options)
        for path in paths
    ]


def birdnet_flags(name, out):
    """The flags that score BirdNET on a set too. Its table is made once, and kept in `out`."""
    table = out / f"{name}.birdnet.csv"
    if not table.exists():
        annotations = read_annotations(CORPUS / SETS[name])
        names = {event.name for event in annotations.events}
        names |= {label.scientific_name for label in Bundle.load(STARTER).manifest.labels}
        os.environ["PEER_SPECIES"] = ";".join(names | set(map(canonical, names)))
        with tempfile.TemporaryDirectory() as scratch:
            # Opus decoders differ enough to move a rare species' AP, so both get the same samples.
            peer(table, wav_copies(annotations.recordings, scratch, subtype="FLOAT"))
    return ["--birdnet", table, "--birdnet-confidence", "0.5"]


@app.command()
def starter(out: Path, model: str = "starter", sets: list[str] = tuple(SETS)):
    """A bundle beside BirdNET on each set. Reports and full results go to `out`."""
    out.mkdir(exist_ok=True)
    for name in sets:
        report = out / f"{name}.html"
        result = evaluate(name, "--model", model, "--report", report, *birdnet_flags(name, out))
        (out / f"{name}.json").write_text(json.dumps(result))
        for program, figures in ((model, result), ("BirdNET", result["birdnet"])):
            shown = {key: figures[key] for key in SHOWN if figures.get(key) is not None}
            print(name, program, shown, flush=True)


def time_sapsucker(bundle):
    with tempfile.TemporaryDirectory() as scratch:
        files = wav_copies(sorted(CORPUS.glob("soundscapes/sapsucker/*.opus")), scratch)
        replay = [*SONGPOST, "replay", *files, "--model", bundle, "--format", "csv"]
        alone_s = peer(Path(scratch, "peer.csv"), files).wall_s
        exhaustive_s = timed(*replay, "--exhaustive").wall_s
        gated_s = timed(*replay).wall_s
    print(
        f"Sapsucker Woods: BirdNET alone {alone_s:.1f} s, --exhaustive {exhaustive_s:.1f} s,",
        f"with the gate {gated_s:.1f} s",
    )


@app.command()
def imported(out: Path, timing: bool = True):
    """BirdNET as a member, as it is imported, against BirdNET alone."""
    bundle = out / "birdnet"
    if not bundle.exists():
        import_birdnet(bundle)
        for name in ("sapsucker", "nips4b"):
            result = evaluate(name, "--model", bundle, *birdnet_flags(name, out))
            print(
                f"{name}: class-wise mAP {result['cmap']}, BirdNET alone {result['birdnet']['cmap']};",
                result["shortcuts"],
                flush=True,
            )
    if timing:
        time_sapsucker(bundle)


def write_float_copy(bundle, run_folder, folder):
    """Copy a bundle, with each member replaced by the run's own weights in float32."""
    import onnx

    from export.float_graph import float_graph
    from train.run import Run

    run = Run(run_folder)
    recipes = {member.name: member for member in run.plan.recipe.members}
    shutil.copytree(bundle.folder, folder)
    members = []
    for entry in bundle.manifest.members:
        example = np.zeros((1, *entry.front_end.shape), np.float32)
        recipe = recipes[entry.name]
        network = run.network(recipe, run.load(recipe)["network"])
        onnx.save(float_graph(network, [example]), folder / entry.file)
        members.append(entry.model_copy(update={"quantised": False}))
    Bundle.write(folder, bundle.manifest.model_copy(update={"members": tuple(members)}))


@app.command()
def rounding(run: Path, model: str = "starter"):
    """MRR with every member, as shipped in int8 and as the run's own weights in float32."""
    with tempfile.TemporaryDirectory() as scratch:
        in_float = Path(scratch, "float")
        write_float_copy(Bundle.load(find_bundle(model)), run, in_float)
        for title, bundle in (("int8", model), ("float32", in_float)):
            result = evaluate("species", "--exhaustive", "--model", bundle)
            print(title, "MRR", result["mrr"], flush=True)


def hears_speech(check, clip):
    whole_clip = WindowPlan(CLIP_S, frozenset([Grid(CLIP_S, CLIP_S)]))
    interval = next(cut([Block(clip, RATE_HZ)], Origin("", ""), whole_clip))
    return check.hears_speech(interval, (0, len(clip)))


@app.command()
def speech():
    """Clips of 7 s from the test recordings, alone and with test speech at the same RMS level."""
    check = SpeechCheck(Model(Bundle.load(STARTER)))
    shape = (CLIP_S * RATE_HZ, 1)
    voices = [
        read_audio(row["path"]).samples
        for row in corpus_rows("nonbird/test.csv")
        if row["label"] == "speech"
    ]
    flagged = []
    for row, voice_samples in zip(corpus_rows("species/test.csv"), cycle(voices)):
        bird = np.resize(read_audio(row["path"]).samples, shape)
        voice = np.resize(voice_samples, shape)
        voice *= bird.std() / voice.std()
        lead_in = voice.copy()
        lead_in[LEAD_IN_S * RATE_HZ :] = 0
        clips = (bird, bird + voice, bird + lead_in)
        flagged.append([hears_speech(check, clip) for clip in clips])
    alone, throughout, at_first = np.mean(flagged, axis=0)
    print(
        f"flagged: birds alone {alone:.1%}, with speech {throughout:.1%},",
        f"with speech in the lead-in only {at_first:.1%}",
    )


if __name__ == "__main__":
    sys.exit(app())
