"""The wheel, and the example settings and the docs."""

import json
import re
import subprocess
import sys
import sysconfig
import zipfile

from monitor.messages import json_schemas
from monitor.settings import Settings, load_settings
from tests.support import ROOT, song, write


def test_a_wheel_replays_outside_the_checkout_without_torch_or_telemetry(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    script = f"""if 1:
        import sys
        sys.path[:0] = [{str(tmp_path / "site")!r}, {sysconfig.get_path("purelib")!r}]
        sys.modules.update(torch=None, onnx=None, timm=None)
        from monitor.cli.main import main
        main()"""

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-S", "-c", script, *arguments],
            cwd=tmp_path,
            env={"HOME": str(tmp_path / "home")},
            capture_output=True,
            text=True,
        )

    assert "Zitting Cisticola" in run("replay", write(tmp_path / "a.wav", song())).stdout
    assert not (tmp_path / "home").exists()
    assert "train" in run("--help").stdout
    assert "extra 'train'" in run("train", "gate", "--data", "a", "--out", "b").stderr
    assert all(
        (tmp_path / "site" / path).exists()
        for path in (
            "monitor/dashboard/static/app.js",
            "monitor/store/schema.sql",
            "train/recipes/starter.yaml",
        )
    )


def test_the_example_settings_load_and_show_every_key(tmp_path):
    text = (ROOT / "deploy/songpost.yaml").read_text()
    own = {"station": True, "sources": True, "mqtt": {"broker_autosave_s"}}
    example = load_settings(ROOT / "deploy/songpost.yaml")
    assert example.model_dump(exclude=own) == Settings().model_dump(exclude=own)
    (tmp_path / "all.yaml").write_text(re.sub(r"(?m)^( *)# (- \{|[a-z_]+: )", r"\1\2", text))
    everything = load_settings(tmp_path / "all.yaml")
    assert everything.model_fields_set == set(Settings.model_fields)
    assert everything.thresholds == tmp_path / "thresholds.csv"


def test_the_published_schemas_are_current():
    assert {
        path.stem: json.loads(path.read_text()) for path in (ROOT / "docs/schemas").glob("*.json")
    } == json_schemas(), "run `make schemas`"


def anchors(path):
    """Those that GitHub gives a page's headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", path.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_in_the_docs_lead_somewhere():
    for path in (*ROOT.glob("*.md"), ROOT / "benchmarks/README.md", *ROOT.glob("docs/**/*.md")):
        for link in re.findall(r"\]\((?!http)([^)]+)", path.read_text()):
            file, _, anchor = link.partition("#")
            target = path.parent / file if file else path
            assert target.exists(), f"{path}: {link}"
            if anchor and target.suffix == ".md":
                assert anchor in anchors(target), f"{path}: {link}"
