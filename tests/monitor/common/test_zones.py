"""Zones as people write them."""

import pickle
from datetime import datetime

import pytest

from monitor.common.zones import find_zone


@pytest.mark.parametrize(
    ("spellings", "offset"),
    [
        ("UTC|utc|Z|GMT|UTC+0|+00:00|UTC\u00b10", "+00:00"),
        ("UTC+2|utc +2|GMT+2|+2|+02|+0200|UTC+02:00|(UTC+02:00)|UTC+2h|Etc/GMT-2", "+02:00"),
        ("UTC+5:30|+05:30|+0530|UTC+530|UTC+5.5|UTC+5,5|GMT+5.30|UTC+5h30", "+05:30"),
        ("UTC+5:45|UTC+5.75|asia/kathmandu", "+05:45"),
        ("UTC-3:30|UTC\u22123:30|-0330|UTC - 3.5", "-03:30"),
        ("UTC-0:30", "-00:30"),
        ("UTC+14", "+14:00"),
    ],
)
def test_an_offset_holds_all_year_and_its_key_finds_it_again(spellings, offset):
    for text in spellings.split("|"):
        zone = find_zone(text)
        for month in (1, 7):
            assert datetime(2026, month, 1, tzinfo=zone).isoformat().endswith(offset), text
        assert find_zone(zone.key) is zone
        assert pickle.loads(pickle.dumps(zone)) is zone


def test_a_name_may_have_spaces_and_any_case():
    assert find_zone("america/new york").key == "America/New_York"


@pytest.mark.parametrize("text", ["UTC+15", "UTC-13", "UTC+5:75", "UTC+5.1", "530", "", "../x"])
def test_what_is_no_zone_is_refused(text):
    with pytest.raises(ValueError, match="unknown zone"):
        find_zone(text)
