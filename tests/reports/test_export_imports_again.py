import pytest

from helpers import (
    DECIDED,
    DISCUSSED,
    REVIEWED,
    all_tables,
    assert_same_tables,
    column,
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
from peerscope import Corpus
from peerscope.reports.export import ExportOptions, export

FIELDS = {
    "summary": "- It lists, and a spreadsheet would run that.",
    "strengths_and_weaknesses": "Strengths: it is short.\r\n\r\nWeaknesses: NA",
    "rating": 6,
    "soundness": "3 good",
}
MANIFEST = """
[[source]]
name = "week 1"
path = "scores.csv"
licence = "MIT"
venue = "iclr2021"
scores = [{ order = "ascending", seen = 2020-11-10 }]

[[source]]
path = "kite2024.csv"
venue = "kite2024"
phase = "review"
seen = 2024-03-02
inferred = true

[[source]]
name = "an earlier table"
path = "titles.csv"
venue = "kite2024"
phase = "review"

[venues.kite2024]
review = 2024-03-01
scale = [1, 2.5, 4]
"""


@pytest.fixture
def filled(corpus, tmp_path):
    notes = [
        submission("-a", authors=["One", "Two"], keywords=["tides, high", "moss"]) | {"number": 7},
        submission("-a", DECIDED, title="=Camera ready") | {"number": 7},
        *(review("r1", "-a", 4), review("r1", "-a", 6, at=DISCUSSED, text="Better now.")),
        note("r2", "-a", "Official_Review", REVIEWED, FIELDS, "Reviewer_x", number=2),
        review("shut", "b", 1, readers=["chairs"]),
        *(comment("c1", "-a", "r1"), comment("c2", "-a", "c1", signer="AnonReviewer1")),
        comment("c3", "-a", "r2", signer="~A_Reader1"),
        *(decision("-a", "Accept (Oral)"), submission("b"), submission("c")),
        note("w", "c", "Withdraw", DISCUSSED, {"withdrawal confirmation": "Yes"}),
    ]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes), name="ours", origin="a lab")
    write(tmp_path / "scores.csv", "id,ratings,confidences\n-a,4;6,3;2\nb,5;;3,")
    write(tmp_path / "kite2024.csv", "id,title,label,rating\n007,NA,reject,2.5")
    write(tmp_path / "titles.csv", "id,title\n007,It stands over the score list")
    corpus.import_paths(write(tmp_path / "m.toml", MANIFEST))
    return corpus


def public_tables(corpus):
    return {name: corpus.visible(name) for name in all_tables(corpus) if name != "notices"}


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_an_export_gives_the_same_tables_again(filled, tmp_path, file_format):
    export(filled, tmp_path / "out", ExportOptions(file_format, withdrawn=True))
    result = (reimported := Corpus(tmp_path / "again")).import_paths(tmp_path / "out")
    assert result.problems == result.remarks == []
    assert_same_tables(public_tables(filled), public_tables(reimported))
    assert len(reimported.table("reviews")) == 2


def test_an_export_of_one_phase_gives_that_phase(filled, tmp_path):
    export(filled, tmp_path / "out", ExportOptions("csv", phase="review"))
    reimported = Corpus(tmp_path / "again")
    assert reimported.import_paths(tmp_path / "out").problems == []
    view = reimported.view("review", "iclr2021")
    assert column(view.reviews, "review_id", "rating") == {"r1": 4, "r2": 6}
    assert column(view.papers, "paper_id", "title")["-a"] == "The paper -a"
    assert column(reimported.table("papers"), "paper_id", "tier")["-a"] == "oral"


@pytest.mark.parametrize("part", ["", "reviews.csv"])
def test_private_notes_come_back_private(filled, tmp_path, part):
    peerscope("export", tmp_path / "out", "--include-private", "-w", filled.workspace.root)
    (reimported := Corpus(tmp_path / "again")).import_paths(tmp_path / "out" / part)
    for name in ("visibility", "rating", "summary"):
        assert column(reimported.table("reviews"), "review_id", name) == column(
            filled.table("reviews"), "review_id", name
        )
    assert column(reimported.table("reviews"), "review_id", "visibility")["shut"] == "private"


def test_what_an_export_cannot_give_back_is_named(filled, tmp_path):
    filled.import_paths(write(tmp_path / "b.md", markdown()), venue="iclr2021")
    export(filled, out := tmp_path / "out", ExportOptions("csv"))
    write(out / "comments.csv", "venue;paper_id\niclr2021;b")
    (problem,) = Corpus(tmp_path / "again").import_paths(out).problems
    assert "comments.csv is not as `peerscope export` wrote it" in problem.message
    export(filled, out, ExportOptions("csv"))
    (remark,) = Corpus(tmp_path / "third").import_paths(out).remarks
    assert "no papers' files" in remark
