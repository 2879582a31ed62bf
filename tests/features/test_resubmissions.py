import pandas as pd
import pytest

from helpers import unique_text
from peerscope import PeerscopeError

TITLE = "Sparse gating for long sequences of events"
ABSTRACT = unique_text("abstract", 120)


def add(corpus, venue, *papers):
    """Import (id, title, abstract, decision) rows, among papers that match nothing."""
    others = [(f"{venue}-{n}", unique_text(venue + str(n), 7), None, "Reject") for n in range(20)]
    table = pd.DataFrame([*papers, *others], columns=["forum", "title", "abstract", "decision"])
    table.to_csv(path := corpus.workspace.root.with_name(f"{venue}.csv"), index=False)
    corpus.import_paths(path, venue=venue, phase="submission")


def links(corpus, *venues):
    table = corpus.table("resubmissions", venues or None)
    return list(table[["earlier_paper_id", "paper_id", "evidence"]].itertuples(False, None))


@pytest.mark.parametrize(
    ("title", "abstract", "evidence"),
    [
        ("SPARSE Gating for Long Sequences of Events!", None, "same title"),
        ("Quite another name here", f"{unique_text(1)} {ABSTRACT[:350]}", "similar abstract"),
        ("For long sequences of events: sparse gating", None, "similar title"),
        (
            "Sparse gating for long videos",
            f"{unique_text(1, 120)} {ABSTRACT[:80]}",
            "related title and abstract",
        ),
        ("Sparse gating for long videos", unique_text(1, 120), None),
        ("Quite another name here", f"{unique_text(1, 120)} {ABSTRACT[:80]}", None),
    ],
)
def test_each_link_has_its_evidence(corpus, title, abstract, evidence):
    add(corpus, "iclr2020", ("old", TITLE, ABSTRACT, "Reject"))
    add(corpus, "iclr2021", ("new", title, abstract, "Accept"))
    assert links(corpus) == ([("old", "new", evidence)] if evidence else [])


def test_an_id_or_a_title_without_spaces_is_evidence_too(corpus):
    title = "\u57fa\u4e8e\u6df1\u5ea6\u5b66\u4e60\u7684\u56fe\u50cf\u5206\u7c7b"
    add(corpus, "iclr2020", ("old", title, None, "Reject"), ("kept", TITLE, None, "Reject"))
    add(corpus, "iclr2021", ("new", title, None, "Reject"), ("kept", "Renamed", None, "Reject"))
    assert links(corpus) == [("kept", "kept", "same id"), ("old", "new", "same title")]


def test_a_paper_that_returns_twice_is_a_chain(corpus):
    for year, outcome in ((2021, "Accept"), (2019, "Withdrawn"), (2020, "Reject")):
        add(corpus, f"iclr{year}", (str(year), TITLE, ABSTRACT, outcome))
    assert links(corpus) == [("2019", "2020", "same title"), ("2020", "2021", "same title")]
    [row] = corpus.table("resubmissions", "iclr2020").to_dict("records")
    assert (row["earlier_outcome"], row["outcome"]) == ("withdrawn", "reject")
    assert (row["title_similarity"], row["abstract_overlap"]) == (1, 1)


def test_accepted_papers_placeholders_and_twins_of_one_year_are_no_resubmissions(corpus):
    notice, twin = "This paper has been withdrawn", unique_text("twin", 8)
    twins = [(name, twin, None, "Reject") for name in "ab"]
    add(corpus, "iclr2020", ("c", TITLE, None, "Accept"), ("d", notice, None, "Withdrawn"), *twins)
    add(corpus, "iclr2021", ("e", TITLE, None, "Reject"), ("f", notice, None, "Withdrawn"))
    assert links(corpus) == []


def test_a_workspace_without_titles_has_an_empty_table(corpus, tmp_path):
    (path := tmp_path / "scores.csv").write_text("forum,ratings\na,3;5\n")
    corpus.import_paths(path, venue="iclr2021")
    assert links(corpus) == []


def test_the_features_are_a_table_like_the_others(corpus, add_papers):
    add_papers(2020), add_papers(2021)
    table = corpus.table("features", "iclr2021", ["paper_id", "total_words"])
    assert list(table["paper_id"]) == list(corpus.table("documents", "iclr2021")["paper_id"])
    assert list(table) == ["paper_id", "total_words"] and table["total_words"].min() > 100
    for name in ("features", "papers"):
        with pytest.raises(PeerscopeError, match=f"'words' is no column of {name}. It has: venue"):
            corpus.table(name, columns=["words"])
