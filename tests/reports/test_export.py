import json

import openpyxl
import pandas as pd
import pytest

from helpers import (
    DISCUSSED,
    comment,
    decision,
    markdown,
    note,
    peerscope,
    review,
    submission,
    write,
    write_notes,
)
from peerscope import Corpus, to_latex
from peerscope.reports.spreadsheets import write_sheet, write_table
from peerscope.reports.table import Table


@pytest.fixture
def export(corpus, tmp_path):
    notes = [
        *(submission("kept"), review("r1", "kept", 8), decision("kept", "Accept (Oral)")),
        *(submission("gone"), review("r2", "gone", 2, text="Hopeless.")),
        note("w", "gone", "Withdraw", DISCUSSED, {"withdrawal confirmation": "Yes"}),
    ]
    source = {"name": "<b>ours</b>", "origin": "a | lab", "licence": "CC BY 4.0"}
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes), **source)
    for paper in ("kept", "gone"):
        corpus.import_paths(write(tmp_path / f"{paper}.md", markdown(paper)), venue="iclr2021")

    def run(*flags, status=0):
        where = (tmp_path / "out", "-w", corpus.workspace.root)
        return peerscope("export", *where, *flags, "--json", status=status)

    return run


def test_full_texts_and_withdrawn_papers_come_only_when_asked(export, tmp_path):
    out = tmp_path / "out"
    assert json.loads(export("--full-texts", "--withdrawn", "--format", "parquet").stdout)["card"]
    texts = pd.read_parquet(out / "texts.parquet")
    assert sorted(texts["paper_id"]) == ["gone", "kept"] and "The method works" in texts["text"][0]
    assert "belong to their authors" in (out / "README.md").read_text()
    user_file = write(out / "notes.txt", "Mine.")
    assert json.loads(export().stdout)["withdrawn"] == 1
    assert not list(out.glob("*.parquet")) and user_file.exists()
    everything = "".join(path.read_text() for path in out.glob("*.csv"))
    assert "kept" in everything
    assert not any(word in everything for word in ("gone", "Hopeless", "The method works"))


def test_the_card_credits_each_source_and_counts_each_file(export, tmp_path):
    files = json.loads(export("--phase", "review").stdout)["files"]
    card = (tmp_path / "out/README.md").read_text()
    assert r"| \<b\>ours\</b\> | iclr2021 | a \| lab | CC BY 4.0 |" in card
    assert "| `reviews.csv` | 1 |" in card and "end of the phase `review`" in card
    listed = json.loads((tmp_path / "out/datapackage.json").read_text())["resources"]
    assert {str(tmp_path / "out" / file["path"]): file["rows"] for file in listed} == files


@pytest.mark.parametrize("name", ["README.md", "reviews.csv"])
def test_an_export_overwrites_nobodys_file(export, tmp_path, name):
    user_file = write(tmp_path / "out" / name, "Mine.")
    assert f"a {name} of its own" in export(status=2).stderr and user_file.read_text() == "Mine."
    assert list(user_file.parent.iterdir()) == [user_file]


@pytest.mark.parametrize("flags", [(), ("--phase", "review"), ("--phase", "latest")])
def test_nothing_tells_of_what_was_never_public(corpus, tmp_path, flags):
    closed = {"readers": ["ICLR.cc/2021/Conference"]}
    public = [submission("a", "2020-10-05"), review("r", "a", 6, DISCUSSED), comment("c", "a", "r")]
    private = [
        submission("a", title="A secret title") | closed,
        review("r", "a", 2, text="A secret draft.") | closed,
        comment("aside", "a", "r") | closed,
        decision("a", "Reject") | closed,
        note("w", "a", "Withdraw", DISCUSSED, {"withdrawal confirmation": "Yes"}) | closed,
    ]
    tables = []
    for name, notes in (("anyone", public), ("chair", public + private)):
        imported = Corpus(tmp_path / name)
        imported.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
        peerscope("export", "--withdrawn", *flags, "-w", imported.workspace.root)
        tables.append({f.name: f.read_text() for f in imported.workspace.exports.glob("*/*.csv")})
    assert tables[0] == tables[1] and "The paper a" in tables[1]["papers.csv"]
    assert imported.table("earlier_reviews")["visibility"].tolist() == ["private"]
    assert imported.table("reviews")["visibility"].tolist() == ["public"]


def test_no_text_is_executable_in_any_format(tmp_path):
    table = pd.DataFrame(
        {
            "paper_id": ["-a1", "=1+1"],
            "any_column": ["\t=cmd()", None],
            "title": [r"\input{x} 5% & $", "@a\x1b[31m"],
            "gain": [-0.5, None],
        }
    )
    write_table(table, tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv", dtype=str).fillna("").to_numpy().tolist() == [
        ["-a1", "'\t=cmd()", r"\input{x} 5% & $", "-0.5"],
        ["'=1+1", "", "'@a\x1b[31m", ""],
    ]
    shown = Table("t", "A table", table, {"paper_id": "Paper ID", "title": "Title"})
    for latex in (to_latex(table), shown.to_latex()):
        assert r"\textbackslash{}input\{x\} 5\% \& \$" in latex and "Paper ID &" in latex
        assert "\x1b" not in latex
    assert "'=1+1" in shown.to_csv()
    write_sheet(table, tmp_path / "t.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active for cell in row]
    assert "f" not in {cell.data_type for cell in cells}
