import re

import pytest

from helpers import REPOSITORY, write
from peerscope import Corpus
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
    for example in examples("tables.md", "python") + examples("commands.md", "python"):
        exec(example, {})
    assert capsys.readouterr().out.endswith("clean\n")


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
