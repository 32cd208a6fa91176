"""Tiny classifiers with the shapes and label files of the published ones."""

import numpy as np

from tests.toys import write_graph

SHAPES = {
    "birdnet-2.4": (
        144_000,
        "Dog_Dog\r\nThinornis dubius_Little Ringed Plover\r\nAcris gryllus_Southern Cricket Frog\r\n",
        1 / (1 + np.exp(-0.8)),
    ),
    "birdnet-3.0": (
        160_000,
        "\ufeffidx;sci_name;com_name\n0;Canis lupus;Wolf\n1;Thinornis dubius;Little Ringed Plover\n2;Bufo bufo;Toad\n",
        0.8,
    ),
    "perch-2": (160_000, "inat2024_fsd50k\nAccordion\nThinornis dubius\nBufo bufo\n", 1 / 3),
}


def write_classifier(folder, kind):
    size, labels, _ = SHAPES[kind]
    (folder / "labels.txt").write_text(labels)
    return write_graph(
        folder / "model.onnx", size, [1, 1, 1], outputs=("embedding", "label")
    ), folder / "labels.txt"
