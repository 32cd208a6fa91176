"""The evaluation's report, as its reader meets it."""

import base64
import re

import pytest

from monitor.evaluation import wording
from monitor.evaluation.annotations import read_annotations
from monitor.evaluation.evaluation import Evaluation
from monitor.evaluation.report import write_report
from monitor.formats.spectrogram import LEFT, WIDTH
from monitor.models.labels import Label
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.support import write
from tests.toys import LABELS, bundle, entry, hum

OWL = Label(scientific_name="Strix aluco", common_name="Tawny Owl")
ROOK = Label(scientific_name="Corvus frugilegus", common_name="Rook")
CALLS = (
    "1,2,Parus major",
    "11,12.5,Turdus merula",
    "14,14.2,Turdus merula",
    "6,7,Strix aluco",
    "3,4,Pica pica",
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The tit is found and the blackbird missed. The owl is not on the list, and the magpie unknown."""
    folder = tmp_path_factory.mktemp("report")
    write(folder / "a.wav", hum(0.9, 0.6, 0.2), 8000)
    rows = "".join(f"a.wav,{call}\n" for call in CALLS)
    (folder / "truth.csv").write_text(f"file,start_s,end_s,species\n{rows}")
    (folder / "list.txt").write_text("Turdus merula\nParus major\n")
    (folder / "own.csv").write_text("scientific_name,threshold\nParus major,0.75\n")
    members = [entry(folder / "toy", "all", [1, 1, 1, 0])]
    settings = Settings(
        model=bundle(folder / "toy", members, labels=(*LABELS, OWL, ROOK)),
        species_list=folder / "list.txt",
        thresholds=folder / "own.csv",
        min_confidence=0.4,
    )
    evaluation = Evaluation(
        Analyser(settings), read_annotations(folder / "truth.csv", None), {}, 0.9
    )
    write_report(folder / "r.html", evaluation.result, evaluation.metrics, None)
    assert "none: too few reviews" in wording.as_text(evaluation.result)
    assert "counted as missed: Tawny Owl." in wording.as_text(evaluation.result)
    return folder / "r.html"


def test_it_explains_itself_and_plays_its_mistakes(report, page):
    page.open(report.as_uri())
    page.find("th", "Of the detections, the share that were right")
    page.find("p", "from a confidence of 0.4, but for those below")
    page.find("li:has(+ li)", "false detection: Pica pica (1)")
    page.find("li", "counted as missed: Tawny Owl")
    page.find("li", "Not annotated: 1 of the model's 4 species")
    rows = "[aria-label=Species] tr"
    assert page.texts(f"{rows} i")[0] == "Parus major"
    assert sorted(page.texts(f"{rows} td:nth-last-child(2)")) == ["0.4", "0.75", "ruled out"]
    page.check_accessibility()
    page.click("audio", offset=(24 - page.find("audio").rect["width"] / 2, 0))
    page.wait(lambda: page.js("return document.querySelector('audio').currentTime") > 0)


def test_a_missed_call_is_marked_where_it_lies(report):
    misses = report.read_text().partition("The clearest misses")[2]
    pictures = dict(re.findall(r'svg\+xml;base64,([^"]*)" alt="Spectrogram of ([^"]*)', misses))
    (encoded,) = (picture for picture, where in pictures.items() if "10 to 15 s" in where)
    picture = base64.b64decode(encoded).decode()
    edges = re.search(r'class="mark" x1="(.*?)%" x2="(.*?)%"', picture).groups()
    assert [5 * (float(x) - LEFT) / WIDTH for x in edges] == pytest.approx([1, 2.5], abs=0.01)
    assert "kHz" in picture


def test_every_figure_has_a_meaning():
    assert wording.MEANINGS.keys() == wording.TITLES.keys()
