"""The names that a data folder keeps for a station and sources that were given none."""

from monitor.settings import Settings
from monitor.station.naming import with_lasting_names
from monitor.store.database import Store
from tests.toys import report

POND = "rtsp://127.0.0.1/pond"
HEDGE = "rtsp://127.0.0.1/hedge"


def station_name(store, **settings):
    return with_lasting_names(Settings(**settings), store).station


def source_names(store, *sources):
    return [each.name for each in with_lasting_names(Settings(sources=sources), store).sources]


def test_two_new_stations_get_names_of_their_own_and_keep_them(tmp_path, store, outbox):
    first = station_name(store)
    outbox.add_report(report(1, station=first))
    outbox.commit()
    with Store(tmp_path / "other") as other:
        assert station_name(store) == first != station_name(other)


def test_a_given_name_and_one_with_a_history_are_kept(store, outbox):
    assert station_name(store, station="songpost") == "songpost"
    outbox.add_report(report(1, station="songpost"))
    outbox.commit()
    assert station_name(store) == "songpost"


def test_names_follow_their_sources_through_reordering_and_removal(store):
    assert source_names(store, POND, HEDGE, "mic") == ["stream", "stream-2", "mic"]
    assert source_names(store, "mic", HEDGE, POND) == ["mic", "stream-2", "stream"]
    assert source_names(store, HEDGE) == ["stream-2"]
    assert source_names(store, f"{POND}/new", HEDGE) == ["stream-3", "stream-2"]


def test_a_new_password_keeps_the_name_and_is_not_stored(store):
    source_names(store, POND, HEDGE)
    assert source_names(store, HEDGE.replace("//", "//me:hunter2@"), POND) == ["stream-2", "stream"]
    assert b"hunter2" not in b"".join(path.read_bytes() for path in store.folder.glob("*.db*"))


def test_the_only_stream_may_change_its_address(store):
    assert source_names(store, POND) == source_names(store, HEDGE) == ["stream"]


def test_two_channels_of_one_microphone_are_told_apart(store):
    left, right = ({"spec": "mic:USB", "channels": channel} for channel in (1, 2))
    assert source_names(store, left, right) == source_names(store, right, left)[::-1]
