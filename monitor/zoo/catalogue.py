"""The published models that can be pulled, and where their files are.

A pinned checksum is the one that the publisher's own program states: the `birdnet` package 1.8.0
for BirdNET 3.0 and Geomodel, and BirdNET-Go for its author's build of Perch. None is stated for
BirdNET 2.4, so that is checked against its hub's listing.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from monitor.zoo.presets import Kind

Hub = Literal["zenodo", "huggingface", "github"]


class Download(NamedTuple):
    hub: Hub
    record: str  # or repository
    path: str
    size_bytes: int
    sha256: str | None = None


@dataclass(frozen=True)
class CatalogueEntry:
    """A model's downloads, and patterns for its parts among them. The first that matches counts."""

    summary: str
    downloads: tuple[Download, ...]
    model: tuple[str, ...]
    labels: tuple[str, ...]
    range_model: tuple[str, ...]
    range_labels: tuple[str, ...] = ()
    further_licences: str = ""

    @property
    def size_mb(self) -> int:
        return round(sum(download.size_bytes for download in self.downloads) / 1e6)


GEOMODEL = Download(
    "github",
    "birdnet-team/geomodel",
    "releases/download/v3.0.4/BirdNET+_Geomodel_V3.0.4_Global_14K_FP32.onnx",
    15_503_473,
    "0de81d222c23dcb6fa428e958b4dac978783191357e01b7268a103fc6f08e61a",
)
GEOMODEL_LABELS = Download(
    "github",
    "birdnet-team/geomodel",
    "releases/download/v3.0.4/BirdNET+_Geomodel_V3.0.4_Global_14K_Labels.txt",
    671_823,
    "8250b457e45d43fc3e77b5cbd06a1d311baf585ab9c51ed8d42e011d98534835",
)
GEOMODEL_TAXONOMY = Download(
    "github",
    "birdnet-team/geomodel",
    "raw/refs/tags/v3.0.4/taxonomy_v0.2-Jun2026.csv",
    11_078_402,
    "98b27fc4a77c5e321c7bbf96f924fc4b58170de9688e79ebf3ea8263d522580a",
)
GEOMODEL_LICENCE = "its range model, BirdNET's Geomodel: Apache-2.0, with an acceptable use policy"

CATALOGUE: dict[Kind, CatalogueEntry] = {
    "birdnet-2.4": CatalogueEntry(
        summary="6,400 birds worldwide",
        downloads=(Download("zenodo", "15050749", "BirdNET_v2.4_tflite.zip", 76_822_925),),
        model=("*.tflite",),
        labels=("*en_us.txt", "*Labels.txt", "*labels.txt"),
        range_model=("*meta*.tflite", "*MData*.tflite"),
    ),
    "birdnet-3.0": CatalogueEntry(
        summary="11,725 classes worldwide",
        downloads=(
            Download(
                "zenodo",
                "24362980",
                "BirdNET+_V3.0_Global_12K_FP32.onnx",
                345_363_389,
                "1486452fd754cbddca267f1ef6f15bd244178f117fd1461a4fbc0b14a8dca223",
            ),
            Download(
                "zenodo",
                "24362980",
                "BirdNET+_V3.0_Global_12K_Labels.csv",
                8_007_144,
                "88d976477fac81127ac8ac4c215c37749d0a6537944112ea606d321317cb7640",
            ),
            GEOMODEL,
            GEOMODEL_LABELS,
        ),
        model=("*.onnx",),
        labels=("*Labels.csv",),
        range_model=("*Geomodel*.onnx",),
        range_labels=("*Geomodel*Labels.txt",),
        further_licences=GEOMODEL_LICENCE,
    ),
    "perch-2": CatalogueEntry(
        summary="14,795 classes, in a third party's ONNX form",
        downloads=(
            Download(
                "huggingface",
                "tphakala/Perch-v2-Models",
                "full/perch_v2_no_dft_fp32.onnx",  # ONNX Runtime's DFT has no CUDA kernel
                413_350_933,
                "4dcf71c18a147198545944bb5149697e89e3ad2e16637fa8f0edf6d13035a017",
            ),
            Download(
                "huggingface",
                "tphakala/Perch-v2-Models",
                "full/perch_v2_labels.txt",
                312_716,
                "e4d5c0397d8fb08bf90c6b13a34810af53504faad927e472fcc567793c9de057",
            ),
            GEOMODEL,
            GEOMODEL_LABELS,
            GEOMODEL_TAXONOMY,
        ),
        model=("*.onnx",),
        labels=("*perch*labels.txt",),
        range_model=("*Geomodel*.onnx",),
        range_labels=("*Geomodel*Labels.txt",),
        further_licences=GEOMODEL_LICENCE,
    ),
}
