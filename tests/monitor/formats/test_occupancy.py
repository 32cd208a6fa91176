"""Detection histories."""

from monitor.store.database import Store
from tests.monitor.formats.surveys import (
    BLACKBIRD,
    MARSH,
    OAK,
    TIT,
    cells,
    judge,
    listen,
    records,
    table,
)


def histories(survey, *arguments, prefix="y."):
    return {
        (row["scientific_name"], row["site"]): " ".join(
            cell for column, cell in row.items() if column.startswith(prefix)
        )
        for row in table(records(survey, "--format", "occupancy", *arguments).stdout)
    }


def test_an_occasion_that_is_dead_lost_or_of_unknown_effort_is_never_a_zero(survey):
    with Store(survey) as store, store.transaction() as db:
        listen(db, "marsh", "05-03T06:00")
        listen(db, "oak", "05-04T07:00")
    assert histories(survey) == {
        (TIT, MARSH): "1 NA 0 NA NA",
        (TIT, OAK): "0 0 NA 0 0",
        (BLACKBIRD, MARSH): "0 NA 0 NA NA",
        (BLACKBIRD, OAK): "1 0 NA 0 0",
    }
    assert "unknown effort" in records(survey, "--format", "occupancy").stderr


def test_longer_occasions_pool_days_and_their_effort(survey):
    flags = ("--occasion-days", "2")
    assert histories(survey, *flags)[BLACKBIRD, OAK] == "1 0"
    assert histories(survey, *flags, prefix="listened_h.")[TIT, OAK] == "0.05 0.0166667"
    assert histories(survey, *flags, prefix="date.")[TIT, MARSH] == "2027-05-01 2027-05-05"
    from_april = histories(survey, *flags, "--since", "2027-04-30", prefix="date.")
    assert from_april[TIT, OAK] == "2027-04-30 2027-05-02 2027-05-04"


def test_a_folder_gets_a_table_a_species_in_the_layout_that_unmarked_reads(survey, tmp_path):
    records(survey, "--format", "occupancy", "--occasion-days", "3", "--output", f"{tmp_path}/r/")
    assert sorted(path.name for path in (tmp_path / "r").iterdir()) == [
        "Parus_major.csv",
        "Turdus_merula.csv",
    ]
    header, _, oak = (tmp_path / "r/Turdus_merula.csv").read_text().splitlines()
    assert header.startswith("site,y.1,y.2,listened_h.1,listened_h.2,date.1,date.2,scientific_name")
    assert ",46.71,5.92," in oak


def test_a_site_that_never_listened_is_named_and_left_out(survey):
    done = records(survey, "--format", "occupancy", "--since", "2027-05-02")
    assert {row["site"] for row in table(done.stdout)} == {OAK}
    assert f"not listening then: {MARSH}" in done.stderr
    records(survey, "--format", "occupancy", "--since", "2028-01-01", status=1)


def test_a_folder_written_again_keeps_no_rejected_bird_and_replaces_no_own_file(survey, tmp_path):
    flags = ("--format", "occupancy", "--output", f"{tmp_path}/r/")
    records(survey, *flags)
    judge(survey, "marsh", 5, TIT, "rejected")
    records(survey, *flags)
    assert cells(table((tmp_path / "r/Parus_major.csv").read_text()), "y.1") == [("0",), ("0",)]
    (tmp_path / "r/Turdus_merula.csv").write_text("my notes")
    records(survey, *flags, status=2)
