"""YAML is read as it was typed."""

import pytest
from pydantic import Field

from monitor.common.config import Config, read_yaml, validated
from monitor.common.errors import UsageError


@pytest.fixture
def read(tmp_path):
    def saved_and_read(text):
        (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
        return read_yaml(tmp_path / "a.yaml")

    return saved_and_read


@pytest.mark.parametrize(
    ("typed", "password"),
    [
        ('"a\tb"', "a\tb"),
        ("'\xa0a\xa0'", "\xa0a\xa0"),
        ("a\xa0b", "a\xa0b"),
        ("007  # a\xa0comment\twith both", "007"),
    ],
)
def test_a_password_stays_exact(read, typed, password):
    assert read(f"mqtt:\n  password: {typed}\n") == {"mqtt": {"password": password}}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("\tpassword: hunter2", "a tab"),
        ("  password:\thunter2", "a tab"),
        ("  password: hunter2\t# old", "a tab"),
        ("  password: hunter2\tx", "a tab"),
        ("\xa0\xa0password: hunter2", "a no-break space"),
        ("  password:\xa0hunter2", "a no-break space"),
        ("  password: hunter2\xa0", "a no-break space"),
        ("  password: hunter2\xa0# old", "a no-break space"),
        ("  password: 'a # b'\xa0", "a no-break space"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_false_space_is_named_with_its_line_and_no_password(read, line, cause, newline):
    with pytest.raises(UsageError, match=f"line 3: {cause}") as caught:
        read(newline.join(["station: garden", "mqtt:", line, ""]))
    assert "hunter2" not in str(caught.value)


class Options(Config):
    quota_mb: float = 1
    lead_in_s: float | None = None
    share: float = Field(default=0, le=1)
    steps: int = 1
    range_hz: tuple[float, float] = (0, 1)
    name: str = ""


def test_numbers_are_read_in_the_unit_that_their_key_ends_in(read):
    text = "quota_mb: 2 GB\nlead_in_s: 500 ms\nshare: 7,5 %\nsteps: 20 000\nname: 1,5\n"
    options = validated(Options, read(text + "range_hz: [150, 12 kHz]"), "a.yaml")
    assert list(dict(options).values()) == [2000, 0.5, 0.075, 20_000, (150, 12_000), "1,5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("quota_mb: 2,000", "quota_mb: '2,000' could mean 2000 or 2"),
        ("steps: 2.000", "steps: '2.000' could mean 2000 or 2"),
        ("quota_mb: 2 h", "quota_mb: Input should be a valid number"),
        ("{quota_mb: 2,000}", "line 1: a comma between brackets splits a number"),
        ("range_hz: [12,000]", "line 1: a comma between brackets splits a number"),
        ("name: &a\n  url: *a", "line 1: an alias"),
        ("&a {name: *a}", "line 1: an alias"),
        ("name: " + "[" * 600 + "]" * 600, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_an_unclear_value_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(UsageError, match=cause):
        validated(Options, read(text), "a.yaml")
