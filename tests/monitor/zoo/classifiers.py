"""Tiny classifiers with the shapes and label files of the published ones."""

import numpy as np
import onnx
from onnx import parser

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


# The first species lives north of the equator, the second only in weeks 21 to 29, the third always.
RANGE_MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
range (float[n, 3] query) => (float[n, 3] chances)
<float[3, 3] slopes = {0.01, 0, 0, 0, 0, 0, 0, 0.2, 0}, float[3] bias = {-1, -5, -0.1}, float one = {1}>
{
    scaled = MatMul(query, slopes)
    shifted = Add(scaled, bias)
    distance = Abs(shifted)
    nearness = Sub(one, distance)
    chances = Relu(nearness)
}
"""
BIRDS = "Turdus merula_Eurasian Blackbird\nApus apus_Common Swift\nTyto alba_Barn Owl\n"
GERMAN = "Turdus merula_Amsel\nApus apus_Mauersegler\nTyto alba_Schleiereule\n"
GEOMODEL_LABELS = (
    "eurbla\tTurdus merula\tEurasian Blackbird\n"
    "comswi\tApus apus\tCommon Swift\n"
    "24832\tBufo bufo\tCommon Toad\n"
)


def write_range_model(folder):
    onnx.save(parser.parse_model(RANGE_MODEL), folder / "range.onnx")
    return folder / "range.onnx"


def write_birdnet(folder):
    """A model that hears all of `BIRDS` in any loud sound, its range model and its labels."""
    (folder / "birds.txt").write_text(BIRDS)
    model = write_graph(folder / "birds.onnx", 144_000, [3, 2, 1])
    return model, write_range_model(folder), folder / "birds.txt"
