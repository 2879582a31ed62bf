import re

import pytest

from helpers import REPOSITORY, write
from pdfs import save, whole_paper
from peerscope import Corpus
from peerscope.core.settings import Settings
from peerscope.corpus.demo.config import DemoConfig
from peerscope.corpus.demo.load import load_demo
from peerscope.corpus.importers.manifest import Manifest
from peerscope.corpus.schemas import FROM_RECORD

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
    for page in ("tables.md", "commands.md", "audit.md", "extraction.md"):
        for example in examples(page, "python"):
            exec(example, {})
        printed[page] = capsys.readouterr().out
    assert printed["commands.md"].endswith("clean\n") and "'code link'" in printed["audit.md"]
    assert (tmp_path / "figure.png").exists()


def test_the_example_settings_are_valid(tmp_path):
    (example,) = examples("extraction.md", "toml")
    assert Settings.from_toml(write(tmp_path / "s.toml", example)).extraction.caps.seconds == 120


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
        text = (page.parent / file if file else page).read_text()
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings
        ]
