"""Log lines that no name can forge."""

import json
import logging

import pytest

from monitor.common.logs import start_logging

NAMES = ["a\nerror: b", "a\rb", "\x1b[2J", "\x9b2J", "a\x85b", "a\u2028b", "\u202evaw", "\udcff"]


@pytest.fixture(autouse=True)
def own_handlers(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])


@pytest.mark.parametrize("as_json", [False, True])
def test_a_name_stays_inside_one_plain_line(capsys, as_json):
    start_logging(as_json)
    for name in NAMES:
        logging.getLogger("monitor").warning("cannot read %s", name)
    lines = capsys.readouterr().err.splitlines()
    assert [line.isprintable() for line in lines] == [True] * len(NAMES)
    if as_json:
        assert json.loads(lines[0])["message"] == "cannot read a\nerror: b"
    else:
        assert lines[0] == r"warning: cannot read a\nerror: b"


def test_no_line_of_a_traceback_passes_for_a_message(capsys):
    start_logging()
    logging.getLogger("monitor").error("Süd failed", exc_info=OSError("a\nerror: forged"))
    first, *rest = capsys.readouterr().err.splitlines()
    assert first == "error: Süd failed"
    assert {line[:2] for line in rest} == {"  "}
