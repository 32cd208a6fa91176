"""`songpost fetch` against a local server."""

from tests.support import songpost
from train.data.dataset import read_recordings


def test_fetch_pages_backs_off_resumes_and_credits(xeno_canto, tmp_path):
    arguments = ("fetch", "--country", "Kenya", "--out", tmp_path, "--pause-s", 0)
    done = songpost(*arguments, env=xeno_canto.env)
    assert all(
        text in done.stderr
        for text in ("1 of a restricted species", "1 under a no-derivatives", "1 under an unknown")
    )
    assert 'cnt:"Kenya"' in xeno_canto.asked[0][1]["query"]
    first = read_recordings(tmp_path / "train.csv", birds=True)
    assert (len(first), first[0].licence, first[0].place[:2], bool(first[0].recordist)) == (
        18,
        "CC BY-NC-SA 4.0",
        (-1.2, 36.8),
        True,
    )
    first[3].path.unlink()
    xeno_canto.asked[2:] = []
    songpost(*arguments, env=xeno_canto.env)
    assert [path for path, _ in xeno_canto.asked[2:] if "download" in path] == ["/3/download"]
    assert set(read_recordings(tmp_path / "train.csv", birds=True)) == set(first)
    refused = songpost(
        *arguments, env={**xeno_canto.env, "XENO_CANTO_KEY": "hunter3"}, status=2
    ).stderr
    assert "XENO_CANTO_KEY" in refused
    assert "hunter" not in refused + done.stderr


def test_fetch_goes_past_files_that_fail_and_keeps_only_audio(xeno_canto, tmp_path, monkeypatch):
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)
    for name in ("SONGPOST_XENO_CANTO_URL", "XENO_CANTO_KEY"):
        monkeypatch.setenv(name, xeno_canto.env[name])
    xeno_canto.faults |= {
        "/1/download": (503, b""),
        "/2/download": (200, b"<html>Please log in</html>"),
        "/3/download": (200, b""),
    }
    arguments = ("fetch", "--country", "Kenya", "--out", tmp_path, "--pause-s", 0, "--include-nd")
    assert "3 failed" in songpost(*arguments, status=1).stderr
    kept = read_recordings(tmp_path / "train.csv", birds=True)
    assert {each.path for each in kept} == set(tmp_path.glob("*/*"))
    assert len(kept) == 18 - 3 + 1
    assert "CC BY-NC-ND 4.0" in {each.licence for each in kept}

    xeno_canto.faults.clear()
    kept[0].path.write_text("<html>")
    songpost(*arguments)
    assert len(read_recordings(tmp_path / "train.csv", birds=True)) == 19

    xeno_canto.faults |= {f"/{number}/download": (503, b"") for number in range(18)}
    elsewhere = [tmp_path / "b" if each == tmp_path else each for each in arguments]
    assert "keeps failing" in songpost(*elsewhere, status=1).stderr
