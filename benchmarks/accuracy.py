"""A bundle beside BirdNET 2.4 on the corpus's test files, and the speech detector."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import typer

from benchmarks.support import RATE_HZ, peer, timed
from monitor.audio.decode import Block, read_audio
from monitor.evaluation.annotations import read_annotations
from monitor.models.bundle import STARTER, Bundle, find_bundle
from monitor.models.labels import canonical
from monitor.models.model import Model
from monitor.pipeline.intervals import Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.station.speech import SpeechCheck
from tests.support import BIRDNET, CORPUS, SONGPOST, corpus_rows, write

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


def evaluate(name, out, *more):
    """BirdNET's table is made once, and kept in `out`."""
    table = out / f"{name}.birdnet.csv"
    if not table.exists():
        recordings = read_annotations(CORPUS / SETS[name]).recordings
        names = {event.name for events in recordings.values() for event in events}
        names |= {label.scientific_name for label in Bundle.load(STARTER).manifest.labels}
        os.environ["PEER_SPECIES"] = ";".join(names | set(map(canonical, names)))
        with tempfile.TemporaryDirectory() as scratch:
            # Opus decoders differ enough to move a rare species' AP, so both get the same samples.
            copies = [
                write(Path(scratch, f"{path.stem}.wav"), read_audio(path).samples, subtype="FLOAT")
                for path in recordings
            ]
            peer(table, copies)
    command = [
        *SONGPOST,
        "evaluate",
        CORPUS / SETS[name],
        "--json",
        "--birdnet",
        table,
        "--birdnet-confidence",
        "0.5",
        *more,
    ]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@app.command()
def starter(out: Path, model: str = "starter", sets: list[str] = tuple(SETS)):
    out.mkdir(exist_ok=True)
    for name in sets:
        result = evaluate(name, out, "--model", model, "--report", out / f"{name}.html")
        (out / f"{name}.json").write_text(json.dumps(result))
        for who, own in ((model, result), ("BirdNET", result["birdnet"])):
            print(
                name, who, {key: own[key] for key in SHOWN if own.get(key) is not None}, flush=True
            )


@app.command()
def imported(out: Path, timing: bool = True):
    """BirdNET as a member, with its gate fitted on the Jura day, against BirdNET alone."""
    bundle = out / "birdnet"
    if not bundle.exists():
        files = [next(BIRDNET.glob(pattern)) for pattern in ("*Model_FP32.tflite", "*Labels.txt")]
        timed(
            *SONGPOST,
            "models",
            "import",
            files[0],
            "--as",
            "birdnet-2.4",
            "--labels",
            files[1],
            "--out",
            bundle,
        )
        timed(*SONGPOST, "models", "fit", bundle, CORPUS / "soundscapes/jura")
        print("the gate opens from", Bundle.load(bundle).manifest.gate_threshold)
        for name in ("sapsucker", "nips4b"):
            result = evaluate(name, out, "--model", bundle)
            print(
                f"{name}: class-wise mAP {result['cmap']}, BirdNET alone {result['birdnet']['cmap']};",
                result["shortcuts"],
                flush=True,
            )
    if timing:
        with tempfile.TemporaryDirectory() as scratch:
            files = [
                write(Path(scratch, f"{path.stem}.wav"), read_audio(path).samples)
                for path in sorted(CORPUS.glob("soundscapes/sapsucker/*.opus"))
            ]
            replay = [*SONGPOST, "replay", *files, "--model", bundle, "--format", "csv"]
            seconds = (
                peer(Path(scratch, "peer.csv"), files).wall_s,
                timed(*replay, "--exhaustive").wall_s,
                timed(*replay).wall_s,
            )
            print(
                "Sapsucker Woods: BirdNET alone {:.1f} s, --exhaustive {:.1f} s, with the gate {:.1f} s".format(
                    *seconds
                )
            )


@app.command()
def rounding(run: Path, model: str = "starter"):
    """MRR with every member, as shipped in int8 and as the run's own weights in float32."""
    import onnx

    from export.float_graph import float_graph
    from train.run import Run

    shipped, trained = Bundle.load(find_bundle(model)), Run(run)
    members = {member.name: member for member in trained.plan.recipe.members}
    with tempfile.TemporaryDirectory() as scratch:
        folder, entries = shutil.copytree(shipped.folder, Path(scratch, "float")), []
        for entry in shipped.manifest.members:
            network = trained.network(
                members[entry.name], trained.load(members[entry.name])["network"]
            )
            example = np.zeros((1, *entry.front_end.shape), np.float32)
            onnx.save(float_graph(network, [example]), folder / entry.file)
            entries.append(entry.model_copy(update={"quantised": False}))
        Bundle.write(folder, shipped.manifest.model_copy(update={"members": tuple(entries)}))
        for title, own in (("int8", model), ("float32", folder)):
            command = [
                *SONGPOST,
                "evaluate",
                CORPUS / SETS["species"],
                "--json",
                "--exhaustive",
                "--model",
                own,
            ]
            result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
            print(title, "MRR", result["mrr"], flush=True)


@app.command()
def speech():
    """Clips of 7 s from the test recordings, alone and with test speech at the same RMS level."""
    check, size, flagged = SpeechCheck(Model(Bundle.load(STARTER))), 7 * RATE_HZ, []
    voices = [
        read_audio(row["path"]).samples
        for row in corpus_rows("nonbird/test.csv")
        if row["label"] == "speech"
    ]
    for number, row in enumerate(corpus_rows("species/test.csv")):
        bird, voice = (
            np.resize(samples, (size, 1))
            for samples in (read_audio(row["path"]).samples, voices[number % len(voices)])
        )
        voice *= bird.std() / voice.std()
        clips = (bird, bird + voice, bird + voice * (np.arange(size) < 2 * RATE_HZ)[:, None])
        flagged.append(
            [
                check.hears_speech(
                    next(
                        cut(
                            [Block(clip, RATE_HZ)],
                            Origin("", ""),
                            WindowPlan(7, frozenset([Grid(7, 7)])),
                        )
                    ),
                    (0, size),
                )
                for clip in clips
            ]
        )
    print(
        "flagged: birds alone {:.1%}, with speech {:.1%}, with speech in the lead-in only {:.1%}".format(
            *np.mean(flagged, axis=0)
        )
    )


if __name__ == "__main__":
    sys.exit(app())
