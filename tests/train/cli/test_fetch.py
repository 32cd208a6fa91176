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
