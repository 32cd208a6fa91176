"""Names in the user's language, from the settings to every place where one is shown."""

import csv
import io
import json

import pytest

from monitor.common.errors import UsageError
from monitor.models.labels import Label
from monitor.models.languages import install_language
from monitor.models.translation import translation_of
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings, load_settings
from monitor.store import effort, ingest
from monitor.store.database import Store
from tests.monitor.station.bench import Bench, SetClock
from tests.support import replay, songpost, write
from tests.toys import LABELS, MAY_DAY_S, hum, report, summary

pytestmark = pytest.mark.usefixtures("languages")

JACKDAW = Label(scientific_name="Corvus monedula", common_name="Eurasian Jackdaw")
ROBIN = Label(scientific_name="Erithacus rubecula", common_name="European Robin")


def saved(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def shown(settings, labels):
    return [label.common_name for label in translation_of(settings, labels).of_labels(labels)]


@pytest.fixture
def song(tmp_path):
    write(tmp_path / "song.wav", hum(0.9, 0), 8000)
    return tmp_path / "song.wav"


@pytest.fixture
def history(tmp_path):
    """As a fleet stores it: the station spoke English, and then French."""
    french = LABELS[0].model_copy(update={"common_name": "Merle noir"})
    with Store(tmp_path / "data") as store, store.transaction() as db:
        for number, label in enumerate([LABELS[0], french, LABELS[1], ROBIN], 1):
            ingest.add_report(db, report(number, label), 0)
        effort.add_summary(db, summary(MAY_DAY_S))
    return tmp_path / "data"


def records(folder, *flags):
    return songpost("records", "--data-dir", folder, *flags).stdout


def test_own_names_go_before_the_languages_and_those_before_the_models(tmp_path):
    saved(tmp_path / "mine.txt", "Parus major_Spiegelmeise\n")
    config = saved(tmp_path / "songpost.yaml", "language: de-DE\nspecies_names: mine.txt\n")
    names = shown(load_settings(config), [*LABELS, JACKDAW, ROBIN])
    assert names == ["Amsel", "Spiegelmeise", "Dohle", "European Robin"]


def test_a_slip_in_a_file_of_names_is_pointed_out(tmp_path, caplog):
    path = saved(tmp_path / "mine.txt", "Turdus merulla_Amsel\nParus minor_Japanmeise\n")
    assert shown(Settings(species_names=path), LABELS) == ["Eurasian Blackbird", "Great Tit"]
    assert "none of the model's species" in caplog.text
    assert "seems to have 'Turdus merulla' for 'Turdus merula'\n" in caplog.text


def test_a_missing_language_is_refused_as_a_flag_and_warned_of_as_a_setting(toy, song, tmp_path):
    command = ["replay", song, "--model", toy]
    assert "choose from de, fr" in songpost(*command, "--language", "sv", status=2).stderr
    config = saved(tmp_path / "songpost.yaml", "language: sv\n")
    result = songpost(*command, "--config", config)
    assert "Eurasian Blackbird" in result.stdout
    assert result.stderr.count("choose from de, fr") == 1
    own = saved(tmp_path / "mine.txt", "Turdus merula_koltrast\n")
    assert "koltrast" in songpost(*command, "--language", "sv", "--species-names", own).stdout


def test_a_replay_differs_in_nothing_but_the_names(toy, song):
    english = json.dumps(replay(song, "--model", toy))
    german = json.dumps(replay(song, "--model", toy, "--language", "de"))
    assert german == english.replace("Eurasian Blackbird", "Amsel") != english
    table = songpost("replay", song, "--model", toy, "--language", "de").stdout
    assert table.count("Amsel") == 2  # the detection, and the total


def test_lists_and_thresholds_are_read_in_the_language_and_in_english(toy, tmp_path):
    def analyser(listed, thresholds, **settings):
        settings["species_list"] = saved(tmp_path / "list.txt", listed)
        settings["thresholds"] = saved(tmp_path / "thresholds.txt", thresholds)
        return Analyser(Settings(model=str(toy), **settings))

    english = analyser("Great Tit", "Great Tit 0.75")
    french = analyser("mésange  charbonnière", "Mésange charbonnière;0,75", language="fr")
    assert french.species_filter.thresholds.tolist() == [float("inf"), 0.75]
    assert french.revision == english.revision
    assert analyser("Great Tit", "Great Tit 0.75", language="fr").revision == english.revision
    with pytest.raises(UsageError, match="did you mean 'Kohlmeise'"):
        analyser("Kohlmeisse", "", language="de")


def test_a_real_name_is_no_slip_and_a_shared_one_is_refused():
    install_language("xx", {"Turdus merula": "Waldvogel", "Turdus pilaris": "Wildvogel"})
    names = translation_of(Settings(language="xx")).names(LABELS)
    assert (names.meant_by("Wildvogel"), names.meant_by("Woldvogel")) == (None, "Waldvogel")
    install_language("xx", {"Parus major": "Waldvogel"})
    names = translation_of(Settings(language="xx")).names(LABELS)
    assert names.find("Parus major_Waldvogel") == 1
    with pytest.raises(UsageError, match="of Parus major and of Turdus merula"):
        names.find("waldvogel")


def test_a_station_that_changes_its_language_keeps_one_history(toy, tmp_path):
    clock = SetClock()
    mqtt = {"birdnet_topic": "birdnet"}
    with Store(tmp_path / "data") as store:
        printed = []
        for language in ("de", "fr", None):
            bench = Bench(store, clock, model=str(toy), language=language, mqtt=mqtt)
            bench.hear(hum(0.9))
            bench.finish()
            printed += [each.common_name for made in bench.reports for each in made.detections]
        sent = [(each.topic, json.loads(each.payload)) for each in bench.station.outbox.oldest(99)]

    def on(ending):
        return [content for topic, content in sent if topic.endswith(ending)]

    assert printed == ["Amsel", "Merle noir", "Eurasian Blackbird"]
    assert [each["detections"][0]["common_name"] for each in on("detections")] == printed
    assert [each["CommonName"] for each in on("birdnet")] == printed
    assert [each["common_name"] for each in on("sighting")] == ["Amsel"]
    totals = records(tmp_path / "data", "--summary", "species", "--format", "csv")
    assert [row[:3] for row in csv.reader(io.StringIO(totals))][1:] == [
        ["Turdus merula", "Eurasian Blackbird", "3"]
    ]


@pytest.mark.parametrize(
    "flags", ["jsonl", "csv", "raven", "audacity", "table", "csv --summary hour"]
)
def test_records_give_old_history_in_the_language(history, flags):
    flags = ["--format", *flags.split()]
    expected = records(history, *flags).replace("Great Tit", "Kohlmeise")
    expected = expected.replace("Eurasian Blackbird", "Amsel").replace("Merle noir", "Amsel")
    assert records(history, *flags, "--language", "de").split() == expected.split()
    assert "Amsel" in expected


def test_records_read_thresholds_in_both_languages(history, tmp_path):
    path = saved(tmp_path / "thresholds.csv", "Amsel,0.95\nGreat Tit,0.95\n")
    (line,) = records(history, "--language", "de", "--thresholds", path).splitlines()
    assert "European Robin" in line


def test_a_package_says_which_language_a_name_is_in(history, tmp_path):
    place = ["--latitude", 48, "--longitude", 2]
    records(history, "--format=camtrap-dp", "--output", tmp_path / "out", "--language=de", *place)
    taxa = json.loads((tmp_path / "out" / "datapackage.json").read_text())["taxonomic"]
    assert [taxon["vernacularNames"] for taxon in taxa][:2] == [
        {"eng": "European Robin"},
        {"eng": "Great Tit", "deu": "Kohlmeise"},
    ]


def test_an_evaluation_reads_and_shows_the_language(toy, song, tmp_path):
    labels = saved(tmp_path / "song.txt", "0\t2\tAmsel\n2\t4\tEurasian Blackbird\n")
    flags = ["--audio", song, "--model", toy, "--json", "--language", "de"]
    result = json.loads(songpost("evaluate", labels, *flags).stdout)
    assert [row["common_name"] for row in result["species"]] == ["Amsel"]
    assert "Blackbird" not in json.dumps(result)
