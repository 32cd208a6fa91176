"""Window grids, the order of pooling, the cascade and the choice of species."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio.decode import Block
from monitor.common.errors import UsageError
from monitor.common.text import read_text
from monitor.models.bundle import Exit, Region
from monitor.pipeline.analyser import Analyser
from monitor.pipeline.intervals import Capture, Grid, Origin, WindowPlan
from monitor.pipeline.recordings import cut
from monitor.settings import Settings
from tests.toys import analyse, bundle, entry, hum

GRIDS = [
    Grid(5, 5),
    Grid(6, 1.2),
    Grid(3, 3),
    Grid(0.74304, 0.37152),
    Grid(10, 5),
    Grid(5, 1),
    Grid(6, 5),
]
ORIGIN = Origin("test", "test")


def confidences(reports):
    return [
        {each.common_name: pytest.approx(each.confidence, abs=0.01) for each in report.detections}
        for report in reports
    ]


@given(st.sampled_from(GRIDS), st.integers(1, 3200), st.integers(1, 900), st.sampled_from([0, 2]))
def test_windows_cover_the_audio_and_count_for_the_interval_of_their_centre(
    grid, size, block, lead_in_s
):
    ramp = np.arange(size, dtype=np.float32)[:, None]
    window_plan = WindowPlan(5, frozenset([grid]), lead_in_s)
    intervals = list(
        cut(
            (Block(ramp[at : at + block], 100) for at in range(0, size, block)), ORIGIN, window_plan
        )
    )
    assert [each.span for each in intervals] == [
        (at, min(at + 500, size)) for at in range(0, size, 500)
    ]
    assert [each.windows for each in intervals] == [
        each.windows for each in cut([Block(ramp, 100)], ORIGIN, window_plan)
    ]
    covered = np.zeros(size, bool)
    for interval in intervals:
        assert interval.windows[grid] or covered.all()
        for begin, end in interval.windows[grid]:
            np.testing.assert_array_equal(interval.cut((begin, end)), ramp[begin:end])
            covered[begin:end] = True
            if begin > 0 and end < size:
                assert interval.span[0] - 1 <= (begin + end) / 2 <= interval.span[1] + 1
    assert covered.all()


def test_no_window_spans_a_gap_or_a_change_of_rate():
    blocks = [
        Block(np.full((700, 1), 1, np.float32), 100),
        Block(np.full((300, 1), 2, np.float32), 100, gap_s=4),
        Block(np.full((400, 2), 3, np.float32), 200),
    ]
    intervals = list(cut(blocks, ORIGIN, WindowPlan(5, frozenset(GRIDS))))
    assert [(each.offset_s, each.duration_s) for each in intervals] == [
        (0, 5),
        (5, 2),
        (11, 3),
        (14, 2),
    ]
    assert [np.unique(each.audio).tolist() for each in intervals] == [[1], [1], [2], [3]]


def test_a_live_capture_drops_its_oldest_audio():
    capture = Capture(ORIGIN, WindowPlan(5, frozenset(GRIDS[:1])), 100, 1, slack_s=5)
    capture.write(np.arange(6001, dtype=np.float32)[:, None])
    intervals = list(iter(capture.take, None))
    assert [each.offset_s for each in intervals] == [40, 45, 50, 55]
    assert [each.cut(each.span)[0, 0] for each in intervals] == [4000, 4500, 5000, 5500]


def test_windows_and_channels_are_pooled_then_members_averaged_then_calibrated(tmp_path):
    members = [
        entry(
            tmp_path,
            "short",
            [1, 0],
            rate_hz=4000,
            window_s=2.5,
            pooling="mean_square",
            channels="each",
        ),
        entry(tmp_path, "long", [1, 0.5], rate_hz=11_025, window_s=5),
    ]
    model = bundle(tmp_path, members, exits=[Exit(), Exit(slope=2, bias=1)])
    stereo = np.stack([hum(0.8, 0.4, seconds=2.5), hum(0.2, 0.6, seconds=2.5)], axis=1)
    averaged = np.array([(np.mean(np.square([0.8, 0.4, 0.2, 0.6])) + 0.5) / 2, 0.25 / 2])
    expected = 1 / (1 + np.exp(-(2 * np.log(averaged / (1 - averaged)) + 1)))
    reports = analyse(stereo, 8000, Settings(model=model, min_confidence=0))
    assert confidences(reports) == [{"Eurasian Blackbird": expected[0], "Great Tit": expected[1]}]
    assert reports[0].members == ["short", "long"]


def test_a_sliver_at_the_end_does_not_repeat_the_last_window(tmp_path):
    model = bundle(tmp_path, [entry(tmp_path, "three", [1, 0], window_s=3)])
    reports = analyse(hum(0.8, seconds=5.5), 8000, Settings(model=model))
    assert [(each.members, len(each.detections)) for each in reports] == [(["three"], 1), ([], 0)]


def test_a_member_has_no_vote_on_a_species_that_it_does_not_know(tmp_path):
    members = [entry(tmp_path, "both", [0.5, 1]), entry(tmp_path, "one", [1, 1], columns=(0, -1))]
    reports = analyse(hum(0.8), 8000, Settings(model=bundle(tmp_path, members)))
    assert confidences(reports) == [{"Great Tit": 0.8, "Eurasian Blackbird": 0.6}]
    assert reports[0].detections[0].common_name == "Great Tit"


def test_an_interval_leaves_the_cascade_once_it_is_sure(tmp_path):
    members = [entry(tmp_path, "cheap", [1, 0]), entry(tmp_path, "dear", [1, 0])]
    model = bundle(
        tmp_path,
        members,
        exits=[Exit(margins=(1, 1)), Exit()],
        gates=[entry(tmp_path, "gate", [1])],
        gate_threshold=0.1,
    )
    wave = hum(0.05, 0.2, 0.45, 0.6, 0.9)
    for threshold in (None, 0):
        reports = analyse(wave, 8000, Settings(model=model, min_confidence=threshold))
        assert [len(report.members) for report in reports] == [0, 1, 2, 2, 1]
        assert [report.gated for report in reports] == [True, False, False, False, False]
    assert [
        len(each.members) for each in analyse(wave, 8000, Settings(model=model, min_confidence=0.9))
    ] == [0, 1, 1, 1, 2]
    assert [
        len(each.members) for each in analyse(wave, 8000, Settings(model=model, exhaustive=True))
    ] == [2] * 5


@pytest.mark.parametrize(
    "wave", [np.zeros(40_000), np.full(40_000, 0.9), np.full(40_000, np.nan), np.sign(hum(1))]
)
def test_a_dead_microphone_names_nothing(toy, wave):
    (report,) = analyse(
        wave.astype(np.float32), 8000, Settings(model=toy, exhaustive=True, min_confidence=0)
    )
    assert (report.detections, report.presence) == ([], 0)


def test_a_stray_nan_does_not_hide_a_bird(toy):
    wave = hum(0.8)
    wave[[100, 200]] = np.nan, np.inf
    assert confidences(analyse(wave, 8000, Settings(model=toy))) == [{"Eurasian Blackbird": 0.8}]


def test_outside_its_region_a_bundle_reports_presence_only(tmp_path, caplog):
    model = bundle(tmp_path, region=Region(name="Fiji", south=-21, west=176, north=-12, east=-178))
    inside, outside = (
        analyse(hum(0.8), 8000, Settings(model=model, latitude=-17, longitude=east))[0]
        for east in (-179, 10)
    )
    assert inside.detections
    assert (outside.detections, outside.presence) == ([], pytest.approx(0.8))
    assert "models pull" in caplog.text


def test_valid_utf_8_is_never_read_as_another_encoding(tmp_path):
    text = (
        "file,scientific_name,common_name,recordist\n"
        "train/Parus_major/XC1.opus,居挥踞跨居挥踞跨居挥踞,Great Tit,A\n"
    ) + "train/Turdus_merula/XC2.opus,Turdus merula,Eurasian Blackbird,B\n" * 4
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    assert read_text(tmp_path / "a.csv") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "Parus major_Mésange charbonnière\r\n\r\n",
        "great tit\n",
        "n;Scientific name\n1;Parus\xa0major\n",
        '"Parus major";;\n',
    ],
)
def test_species_lists_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "list.txt").write_bytes(text.encode(encoding))
    model = bundle(tmp_path / "toy", [entry(tmp_path / "toy", "both", [1, 1])])
    assert confidences(
        analyse(hum(0.8), 8000, Settings(model=model, species_list=tmp_path / "list.txt"))
    ) == [{"Great Tit": 0.8}]


def test_a_misspelt_species_is_named_with_its_nearest_match(tmp_path, toy):
    (tmp_path / "list.txt").write_text("Parus major\nTurdus merola\n")
    with pytest.raises(UsageError, match=r"'Turdus merola'.*'Turdus merula'"):
        Analyser(Settings(model=toy, species_list=tmp_path / "list.txt"))


def test_thresholds_are_reread_and_a_bad_edit_changes_nothing(tmp_path, toy):
    path = tmp_path / "thresholds.csv"
    path.write_text("species;threshold\nTurdus merula;0,75\n")
    species_filter = Analyser(Settings(model=toy, thresholds=path)).species_filter
    assert species_filter.thresholds.tolist() == [0.75, 0.5]
    for text, is_bad in (("Great Tit: 25%\n", False), ("Great Tit, 25\n", True)):
        path.write_text(text)
        species_filter.refresh()
        assert (species_filter.thresholds.tolist(), bool(species_filter.problem)) == (
            [0.5, 0.25],
            is_bad,
        )


def test_a_calibrated_bundle_refuses_another_interval(tmp_path):
    assert len(analyse(hum(0.8), 8000, Settings(model=bundle(tmp_path / "a"), interval_s=2))) == 3
    with pytest.raises(UsageError, match="calibrated for intervals of 5 s"):
        Analyser(Settings(model=bundle(tmp_path / "b", calibrated=True), interval_s=2))
