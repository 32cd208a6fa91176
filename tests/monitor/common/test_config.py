"""YAML is read as it was typed."""

import pytest

from monitor.common.config import read_yaml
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
