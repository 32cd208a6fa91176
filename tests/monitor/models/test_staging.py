"""What writing a bundle may replace."""

import json
from pathlib import Path

import pytest

from monitor.common.errors import UsageError
from monitor.models.bundle import CREDITS, MANIFEST, Bundle
from monitor.models.staging import staged
from tests.toys import bundle


def write_again(out):
    with staged(out) as folder:
        bundle(folder, name="again")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("content", [None, b"", b"{}", b'{"format": 1, "na', b"\xff\0"])
@pytest.mark.parametrize("name", ["only.onnx", MANIFEST])
def test_a_damaged_bundle_is_replaced_and_only_listed_files_are_deleted(tmp_path, name, content):
    out = tmp_path / "toy"
    out.mkdir()
    (out / CREDITS).write_text("recordist\n")
    bundle(out)
    (out / name).unlink()
    if content is not None:
        (out / name).write_bytes(content)
    before = contents(out)
    write_again(out)
    assert Bundle.load(out).manifest.name == "again"
    set_aside = [contents(folder) for folder in tmp_path.glob("toy.earlier-*/toy")]
    assert set_aside == ([before] if name == MANIFEST else [])


@pytest.mark.parametrize(
    "files",
    [
        {"model.onnx": "mine"},
        {MANIFEST: json.dumps({"name": "my app"}), "model.onnx": "mine"},
        {MANIFEST: "", "notes.txt": "mine"},
    ],
)
def test_someones_own_folder_is_refused(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    with pytest.raises(UsageError, match="not a bundle's"):
        write_again(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_beside_a_whole_bundle_keeps_it_unless_it_is_litter(toy):
    out = Path(toy)
    (out / "mine.onnx").write_text("mine")
    with pytest.raises(UsageError, match=r"mine\.onnx"):
        write_again(out)
    (out / "mine.onnx").rename(out / ".DS_Store")
    write_again(out)
    assert Bundle.load(out).manifest.name == "again"


def test_a_link_to_a_bundle_stays_a_link(tmp_path, toy):
    (tmp_path / "current").symlink_to(toy)
    write_again(tmp_path / "current")
    assert (tmp_path / "current").is_symlink()
    assert Bundle.load(Path(toy)).manifest.name == "again"
