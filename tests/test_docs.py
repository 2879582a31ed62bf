import os
import re
import subprocess
import tomllib

import pytest

from helpers import REPOSITORY, write
from pdfs import save, whole_paper
from peerscope import Corpus, __version__, load_recipe
from peerscope.core.config import flatten_dict
from peerscope.core.settings import Settings
from peerscope.corpus.families import describe_venue
from peerscope.corpus.importers.manifest import Manifest
from peerscope.corpus.schemas import FROM_RECORD
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo

DOCS = REPOSITORY / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_python_examples_run_on_the_demo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PEERSCOPE_WORKSPACE", raising=False)
    load_demo(corpus := Corpus(), DemoConfig(papers_per_year=20))
    corpus.refresh()
    save(tmp_path, whole_paper())
    printed = {}
    for page in ("tables.md", "researchers.md", "rebuttals.md", "audit.md", "extraction.md"):
        for example in examples(page, "python"):
            exec(example, {})
        printed[page] = capsys.readouterr().out
    assert printed["researchers.md"].count(" clean\n") == 2 and "own" in printed["researchers.md"]
    assert " unverified\n" in printed["researchers.md"] and "verdict" in printed["rebuttals.md"]
    assert "'code link'" in printed["audit.md"]
    assert (tmp_path / "figure.png").exists()


def test_the_citation_has_the_packages_version():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    cited = re.findall(r"^version: (.*)", (REPOSITORY / "CITATION.cff").read_text(), re.MULTILINE)
    assert cited == [__version__] == [project["version"]]


def test_the_example_settings_are_valid(tmp_path):
    (example,) = examples("extraction.md", "toml")
    assert Settings.from_toml(write(tmp_path / "s.toml", example)).extraction.limits.seconds == 120


def test_the_example_family_is_valid(tmp_path):
    (example,) = examples("venues.md", "toml")
    settings = Settings.from_toml(write(tmp_path / "s.toml", example))
    assert describe_venue("kite2026", settings).group == "kites.org/KITE/2026/Conference"
    assert describe_venue("iclr2028", settings).accept_from == 3


def test_the_example_recipe_is_valid_and_every_key_is_documented(tmp_path):
    (example,) = examples("training.md", "toml")
    recipe = load_recipe(write(tmp_path / "own.toml", example))
    assert (recipe.name, recipe.lora.rank, recipe.pretrain.epochs) == ("own", 16, 3)
    pages = "".join((DOCS / name).read_text() for name in ("training.md", "gpus.md"))
    named = set(re.findall(r"`([\w.]+)`", pages))
    for key in flatten_dict(recipe.model_dump(exclude={"origin", "changes", "classes"})):
        assert {key, re.sub(r"^(pretrain|finetune)\.", "", key)} & named, key


def test_the_example_manifest_is_valid(tmp_path):
    (example,) = examples("importing.md", "toml")
    assert len(Manifest.from_toml(write(tmp_path / "m.toml", example)).source[0].scores) == 2


@pytest.mark.parametrize("table", FROM_RECORD)
def test_every_column_is_documented(table):
    named = set(re.findall(r"`(\w+)`", (DOCS / "tables.md").read_text()))
    assert {table, *FROM_RECORD[table].names} <= named


@pytest.mark.parametrize(
    "page", [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_measuring_the_figures_resumes_with_the_steps_that_failed(tmp_path):
    program = f"""#!/bin/sh
echo "$*" >> {tmp_path}/calls
case "$*" in *BENCHMARKS*) echo crawl scale ;; *"$FAILING") exit 1 ;; esac
"""
    for name in ("peerscope", "python"):
        write(tmp_path / name, program).chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "FIGURES": f"{tmp_path}/out"}

    def measure(failing):
        write(tmp_path / "calls", "")
        script = ["bash", REPOSITORY / "benchmarks" / "figures.sh"]
        status = subprocess.run(script, env=env | {"FAILING": failing}, check=False).returncode
        calls = (tmp_path / "calls").read_text().splitlines()
        return status, [call for call in calls if "BENCHMARKS" not in call]

    status, calls = measure("study reliability")
    assert (status, calls[-1]) == (1, "benchmarks/run.py scale")
    assert measure("nothing") == (0, ["study reliability"])
    assert measure("nothing") == (0, [])
