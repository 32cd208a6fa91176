"""The tutorial of a survey, run as it is written."""

import csv
import re
import shlex

from tests.monitor.station.watch import wav
from tests.support import ROOT, songpost
from tests.support.cards import Cards

HISTORIES = {"card1": "0011", "card2": "0011", "card3": "0100", "card4": "10"}


def test_its_commands_lead_from_four_cards_to_its_occupancy_table(tmp_path, toy, monkeypatch):
    tutorial = (ROOT / "docs/tutorials/first-survey.md").read_text()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "songpost").mkdir()
    (tmp_path / "songpost/songpost.yaml").write_text(f"model: {toy}")
    (tmp_path / "sites.csv").write_text(re.search(r"(?s)```csv\n(.*?)```", tutorial)[1])
    cards = Cards(tmp_path, toy)
    for card, history in HISTORIES.items():
        for day, is_heard in enumerate(history, 20):
            cards.put(f"{card}/201905{day}_000500.wav", wav(0.9 if int(is_heard) else 0.35))

    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^songpost .*", tutorial)]
    assert [words[0] for words in commands] == ["survey", "survey", "clips", "records", "records"]
    first, second, *_ = (songpost(*words, cwd=tmp_path) for words in commands)

    assert first.stdout.splitlines()[0] in tutorial
    assert "nothing is new; files: 14 analysed before" in second.stderr
    assert len(list(tmp_path.glob("clips/Turdus merula/*_201905??_000500_0.900.flac"))) == 2
    days = [
        ",".join(row[:6]) for row in csv.reader((tmp_path / "days.csv").read_text().splitlines())
    ]
    assert days[0] in tutorial and len(days) == 1 + 14
    rows = csv.reader((tmp_path / "occupancy.csv").read_text().splitlines())
    assert "```text\n" + "".join(",".join(row[:5]) + "\n" for row in rows) + "```" in tutorial
