"""Tests that the audit finds the leaks that the simulator plants, and no others."""

import pytest

from helpers import write
from peerscope import AcceptanceConfig, Corpus, audit, study_acceptance
from peerscope.simulator.conference import Conference
from peerscope.simulator.config import Cycle, DemoConfig, Leak
from peerscope.simulator.load import load_demo

IN_PAPERS = [leak for leak in Leak if leak != Leak.REVIEW_UPDATES]


def config(*leaks, seed=0, papers=60):
    return DemoConfig(seed=seed, years=(2024,), papers_per_year=papers, leaks=leaks)


def run_audit(corpus, **options):
    return study_acceptance(corpus, AcceptanceConfig(model="logistic_regression", **options)).audit


def import_late_pdfs(folder, demo):
    """Return a corpus of the last PDFs, imported with labels but no hint of their date."""
    conference, lines = Conference(demo), ["file,forum_id,label"]
    for paper in conference.papers(2024):
        lines.append(f"{paper.id}.pdf,{paper.id},{'accept' if paper.accepted else 'reject'}")
        write(folder / "labels.csv", "\n".join(lines))
        content = conference.pdf(paper, Cycle(2024).snapshot_times()[-1])
        (folder / f"{paper.id}.pdf").write_bytes(content)
    corpus = Corpus(folder.with_name("undated"))
    corpus.import_paths(folder, venue="other2024")
    return corpus


@pytest.mark.long
@pytest.mark.parametrize("leak", IN_PAPERS)
def test_each_leak_is_found_in_the_last_versions_and_not_in_the_first(corpus, leak):
    load_demo(corpus, config(leak))
    assert run_audit(corpus, phase="latest").verdict == "leaks"
    assert run_audit(corpus).verdict == "clean"


@pytest.mark.long
@pytest.mark.parametrize(
    ("leak", "cue"),
    [
        (Leak.PUBLISHED_HEADER, "published_header"),
        (Leak.AUTHOR_NAMES, "named_authors"),
        (Leak.CODE_LINK, "code_link"),
        (Leak.LONGER_CAMERA_READY, None),
    ],
)
def test_without_dates_a_leak_is_found_by_its_cue_or_left_unverified(tmp_path, leak, cue):
    result = run_audit(import_late_pdfs(tmp_path / "pdfs", config(leak)))
    assert result.verdict == ("leaks" if cue else "unverified")
    assert cue in {finding.cue for finding in result.findings}


@pytest.mark.parametrize(
    ("leaks", "verdict"), [((), "unverified"), ((Leak.REVIEW_UPDATES,), "leaks")]
)
def test_updates_in_reviews(corpus, leaks, verdict):
    load_demo(corpus, config(*leaks, papers=250))
    view = corpus.view("latest")
    reviews = view.reviews.merge(view.outcomes[["paper_id", "label"]])
    assert audit(reviews.query("label in ['accept', 'reject']"), text="text").verdict == verdict


@pytest.mark.long
def test_at_most_one_in_twenty_clean_conferences_is_called_leaky(tmp_path):
    verdicts = []
    for seed in range(20):
        load_demo(corpus := Corpus(tmp_path / str(seed)), config(seed=seed, papers=40))
        verdicts.append(run_audit(corpus, phase="latest", folds=2).verdict)
    assert verdicts.count("clean") >= 19
