"""Scoring a row of an ablation."""

from export.ablation_scores import ReplayWithContext
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from tests.support import write
from tests.toys import hum
from train.data.dataset import read_recordings


def test_a_recording_gets_the_place_and_time_of_its_row(tmp_path, toy):
    audio = str(write(tmp_path / "a.wav", hum(0.5, 0.5), 8000))
    table = tmp_path / "birds.csv"
    table.write_text(
        "file,scientific_name,latitude,longitude,date,time\n"
        "a.wav,Turdus merula,48,5,2027-05-01,05:30\n"
    )
    (row,) = read_recordings(table, birds=True)
    job = ReplayWithContext(Analyser(Settings(model=toy)), [audio], table)
    _, second = job.intervals([audio])
    assert second.origin.place[:2] == (48, 5)
    assert second.start_s == row.when.timestamp() + 5
