"""The tutorial that goes from one odd call to a station, run as it is written."""

import re
import shlex

from tests.monitor.search import sounds
from tests.support import ROOT, songpost, until


def test_the_commands_of_the_teaching_tutorial(tmp_path, broker, heard):
    tutorial = (ROOT / "docs/tutorials/teach-a-sound.md").read_text()
    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^songpost .*", tutorial)]
    survey, search, teach, run = commands
    sounds.write_card(tmp_path / "card")
    sounds.save(tmp_path / "odd.wav", sounds.frog(50))
    sounds.save(tmp_path / "dusk.wav", sounds.frog(51))

    songpost(*survey, "--workers", 1, cwd=tmp_path)
    songpost(*search, cwd=tmp_path)
    background = tmp_path / "examples/background"
    background.mkdir()
    for clip in list(tmp_path.glob("examples/Frog/*")):
        if float(clip.stem.split("_")[-2].removesuffix("s")) < 15:  # the frogs begin there
            clip.rename(background / clip.name)
    figures = songpost(*teach, cwd=tmp_path).stdout
    assert figures.splitlines()[0].split() == re.search(r"(?m)^label .*", tutorial)[0].split()

    station = ["--source", "dusk.wav", "--mqtt", broker.url, "--port", 0, "--data-dir", "data"]
    songpost(*run, *station, cwd=tmp_path)
    (report,) = until(lambda: heard.on("/detections"))
    assert (report["station"], report["model"]) == ("pond", "frog-model")
    assert [each["scientific_name"] for each in report["detections"]] == ["Frog"]
