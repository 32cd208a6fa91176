"""What pyproject.toml installs, and the Python that the project's files name."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.support import ROOT, songpost

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHON = (ROOT / ".python-version").read_text().strip()


@pytest.mark.parametrize(
    ("system", "machine", "wheel"),
    [
        ("linux", "x86_64", "onnxruntime-gpu"),
        ("linux", "aarch64", "onnxruntime"),
        ("win32", "AMD64", "onnxruntime-gpu"),
        ("win32", "ARM64", "onnxruntime"),
        ("darwin", "arm64", "onnxruntime"),
        ("darwin", "x86_64", "onnxruntime"),
    ],
)
def test_with_every_extra_a_platform_gets_one_onnx_runtime(system, machine, wheel):
    lists = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    requirements = [Requirement(line) for lines in lists for line in lines]
    platform = {"sys_platform": system, "platform_machine": machine}
    names = {
        each.name for each in requirements if not each.marker or each.marker.evaluate(platform)
    }
    assert {name for name in names if name.startswith("onnxruntime")} == {wheel}
    assert ("cupy-cuda13x" in names) == (wheel == "onnxruntime-gpu")


def test_birdnet_needs_no_extra():
    plain = [Requirement(line) for line in PROJECT["dependencies"]]
    assert {"ai-edge-litert", "onnx"} <= {each.name for each in plain if not each.marker}


def test_the_version_is_the_projects_and_heads_the_changelog():
    assert songpost("--version", own_process=True).stdout == f"songpost {PROJECT['version']}\n"
    headings = re.findall(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text())
    assert headings[0] == PROJECT["version"]


def test_every_file_names_the_same_python():
    assert SpecifierSet(PROJECT["requires-python"]) == f"=={PYTHON}.*"
    assert f"FROM python:{PYTHON}-" in (ROOT / "deploy/Dockerfile").read_text()
    assert f"--python {PYTHON} " in (ROOT / "deploy/songpost.service").read_text()
