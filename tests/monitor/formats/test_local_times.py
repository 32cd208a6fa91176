from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from monitor.formats.local_times import LocalTimes


def read_back(zone, instants_s, *, with_offsets=False):
    times = LocalTimes(zone)
    moments = [datetime.fromtimestamp(each, zone) for each in instants_s]
    return [
        times.unix_time(f"{at:%F}", f"{at:%T}", "mic", "bird", str(at) if with_offsets else None)
        for at in moments
    ]


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Paris", "2025-03-30"),
        ("Europe/Paris", "2025-10-26"),
        ("America/New_York", "2025-11-02"),
        ("Australia/Lord_Howe", "2025-04-06"),  # by half an hour
        ("America/Santiago", "2025-04-06"),  # at midnight
        ("America/Santiago", "2025-09-07"),
        ("America/Havana", "2025-11-02"),
    ],
)
@pytest.mark.parametrize("step_s", [431, 900])
def test_a_log_across_a_change_of_clocks_keeps_its_instants(zone, day, step_s):
    noon_s = int(datetime.fromisoformat(f"{day}T12:00Z").timestamp())
    instants_s = list(range(noon_s - 3 * 86_400, noon_s + 2 * 86_400, step_s))
    assert read_back(ZoneInfo(zone), instants_s) == instants_s


def test_a_stated_offset_places_a_lone_row_in_the_second_pass():
    time_s = datetime.fromisoformat("2025-10-26T02:30+01:00").timestamp()
    assert read_back(ZoneInfo("Europe/Paris"), [time_s]) == [time_s - 3600]
    assert read_back(ZoneInfo("Europe/Paris"), [time_s], with_offsets=True) == [time_s]


def test_rows_a_few_seconds_out_of_order_stay_in_the_first_pass():
    time_s = datetime.fromisoformat("2025-10-26T02:30+02:00").timestamp()
    assert read_back(ZoneInfo("Europe/Paris"), [time_s, time_s - 9]) == [time_s, time_s - 9]
