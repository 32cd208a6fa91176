"""A second peer: BirdNET 2.4 through its makers' `birdnet` package, which has a venv of its own.

Usage: package_peer.py MODEL_FOLDER OUT.csv THRESHOLD FILE...
"""

import os
import sys
from pathlib import Path

import birdnet

if __name__ == "__main__":
    folder, out, threshold, *files = sys.argv[1:]
    model = birdnet.load_custom(
        "acoustic",
        "2.4",
        "tf",
        next(Path(folder).glob("*Model_FP32.tflite")),
        next(Path(folder).glob("*Labels.txt")),
        check_validity=False,
        library="litert",
    )
    found = model.predict(
        files,
        n_workers=len(os.sched_getaffinity(0)),
        default_confidence_threshold=float(threshold),
    )
    found.to_csv(out, silent=True)
