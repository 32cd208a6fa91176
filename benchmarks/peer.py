"""The peer: BirdNET 2.4 in a lean LiteRT loop, one process a core. It imports nothing of Songpost.

Usage: peer.py MODEL_FOLDER OUT.csv THRESHOLD FILE...
For the species in PEER_SPECIES, split by semicolons, it writes every score.
"""

import csv
import multiprocessing
import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from ai_edge_litert.interpreter import Interpreter

RATE_HZ, WINDOW = 48_000, 144_000
FOLDER, OUT, THRESHOLD, *FILES = sys.argv[1:]


@cache
def model():
    interpreter = Interpreter(str(next(Path(FOLDER).glob("*Model_FP32.tflite"))), num_threads=1)
    interpreter.allocate_tensors()
    labels = next(Path(FOLDER).glob("*Labels.txt")).read_text(encoding="utf-8").splitlines()
    wanted = os.environ.get("PEER_SPECIES", "").casefold().split(";")
    thresholds = [
        0 if label.partition("_")[0].casefold() in wanted else float(THRESHOLD) for label in labels
    ]
    return interpreter, interpreter.get_output_details()[0]["index"], labels, np.array(thresholds)


def analyse(name):
    (interpreter, output, labels, thresholds), rows = model(), []
    with soundfile.SoundFile(name) as file:
        for number, block in enumerate(file.blocks(3 * file.samplerate, dtype="float32")):
            wave = block if block.ndim == 1 else block.mean(axis=1)
            if file.samplerate != RATE_HZ:
                wave = soxr.resample(wave, file.samplerate, RATE_HZ)[:WINDOW]
            interpreter.set_tensor(0, np.pad(wave, (0, WINDOW - wave.size))[None])
            interpreter.invoke()
            scores = 1 / (1 + np.exp(-interpreter.get_tensor(output)[0]))
            for column in np.flatnonzero(scores >= thresholds):
                rows.append(
                    (
                        3 * number,
                        3 * number + 3,
                        *labels[column].split("_"),
                        f"{scores[column]:.6g}",
                        name,
                    )
                )
    return rows


if __name__ == "__main__":
    with Path(OUT).open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(
            ("Start (s)", "End (s)", "Scientific name", "Common name", "Confidence", "File")
        )
        if len(FILES) == 1:
            writer.writerows(analyse(FILES[0]))
        else:
            with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
                for rows in pool.imap(analyse, FILES):
                    writer.writerows(rows)
