import json

import pytest

from helpers import decision, peerscope, review, submission, write, write_notes
from pages import in_chromium
from peerscope.tools.assess.similar_papers import PaperSearch, past_venues

TITLE = "Pruning Attention Heads for Tide Forecasts"
ABSTRACT = "We prune the attention heads of a tide forecaster, and keep its skill at the coast."


@pytest.fixture
def workspace(corpus, tmp_path):
    private = {"readers": ["ICLR.cc/2021/Conference"]}
    notes = [
        submission("close", title="Tide Forecasts with Fewer Attention Heads", abstract=ABSTRACT),
        submission("related", title="Pruning Attention Heads", abstract="Heads are pruned."),
        submission("far", title="The Graphs of a Molecule", abstract="We keep it at the end."),
        submission("undecided", title=TITLE, abstract=ABSTRACT),
        submission("private", title=TITLE, abstract=ABSTRACT) | private,
        review("r1", "close", 7),
        review("r2", "close", 4, number=2),
        decision("close", "Accept (Poster)"),
        *(decision(paper, "Reject") for paper in ("related", "far", "private")),
    ]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    return corpus.workspace


def search(workspace, venue=None):
    return PaperSearch(workspace, past_venues(workspace, venue)).most_similar(TITLE, ABSTRACT)


def test_public_decided_papers_come_by_similarity_with_their_ratings(workspace):
    close, related = search(workspace)
    assert (close.paper_id, close.outcome, close.ratings) == ("close", "accepted", [4, 7])
    assert (related.paper_id, related.outcome, related.ratings) == ("related", "rejected", [])
    assert close.best_rating == 10 and 1 >= close.similarity > related.similarity


@pytest.mark.parametrize(("venue", "found"), [("iclr2020", 0), ("iclr2021", 0), ("iclr2022", 2)])
def test_the_drafts_own_venue_and_later_years_are_not_past(workspace, venue, found):
    assert len(search(workspace, venue)) == found


def test_the_index_follows_imports_and_erasures(workspace, corpus, tmp_path):
    search(workspace)
    corpus.import_paths(write_notes(tmp_path / "more.jsonl", decision("undecided", "Reject")))
    assert search(workspace)[0].paper_id == "undecided"
    assert len(list(workspace.cache.rglob("similar-*"))) == 1
    corpus.forget("undecided")
    assert not list(workspace.cache.rglob("similar-*"))
    assert search(workspace)[0].paper_id == "close"


@pytest.mark.browser
def test_the_page_fits_a_phone_even_with_a_long_link(workspace, tmp_path):
    link = "https://github.com/someone/" + "long" * 30
    draft = f"# {TITLE}\n\n# Abstract\n\n{ABSTRACT}\n\n# 1 Method\n\nOur code is at {link}."
    peerscope("assess", write(tmp_path / "a.md", draft), "-w", workspace.root)
    with in_chromium(workspace.reports / "assess-a.html", 390) as page:
        assert "longlong" in page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_command_lists_them_and_outlives_a_damaged_record(workspace, tmp_path):
    draft = write(tmp_path / "a.md", f"# {TITLE}\n\n# Abstract\n\n{ABSTRACT}\n\n# 1 Method\n\nSo.")
    output = " ".join(peerscope("assess", draft, "-w", workspace.root).stdout.split())
    assert "Fewer Attention Heads (iclr2021, accepted, 4, 7 of 10)" in output
    assert "forum?id=close" in (workspace.reports / "assess-a.html").read_text()
    (workspace.record / "record.sqlite").write_bytes(b"")
    result = json.loads(peerscope("assess", draft, "-w", workspace.root, "--json").stdout)
    assert result["similar"] == [] and "could not be searched" in result["notes"][-1]
