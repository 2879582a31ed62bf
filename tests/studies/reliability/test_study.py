"""The reliability study on a workspace: which papers it takes, its tables and its audit."""

import random
from itertools import product

import numpy as np
import pandas as pd
import pytest

from helpers import DISCUSSED, decision, ms, review, submission, unique_text, write_notes
from peerscope import PeerscopeError, ReliabilityConfig, study_reliability
from peerscope.reports.sections import get_section
from peerscope.reports.write import write_report
from peerscope.studies.store import ResultStore, visible_results

FIRST = ReliabilityConfig(phase="review")


def add_scores(corpus, venue, papers, phase="decision"):
    """Import a score list of (ratings, decision) pairs, which may have a title too."""
    rows = [
        (f"{venue}-{n}", ";".join(map(str, ratings)), outcome, *(title or [None]))
        for n, (ratings, outcome, *title) in enumerate(papers)
    ]
    path = corpus.workspace.root.with_name(f"{venue}-{phase}.csv")
    pd.DataFrame(rows, columns=["forum", "ratings", "decision", "title"]).to_csv(path, index=False)
    assert corpus.import_paths(path, venue=venue, phase=phase).problems == []


def random_papers(n, seed=0):
    rng, papers = random.Random(seed), []
    for _ in range(n):
        quality = rng.gauss(5.5, 1)
        ratings = [min(max(round(rng.gauss(quality, 1.3)), 1), 10) for _ in range(3)]
        papers.append((ratings, "Accept" if sum(ratings) + rng.gauss(0, 1) > 18 else "Reject"))
    return papers


def shown(corpus, result):
    """Return the result's report, after it was stored and read again."""
    store = ResultStore(corpus.workspace)
    store.write(folder := store.folder("reliability", 0), result)
    store.set_run(folder, "run")
    assert list(get_section(result).terminal_details())
    return write_report(corpus).read_text()


def test_the_phase_chooses_the_ratings_and_the_tables_have_both(corpus):
    add_scores(corpus, "iclr2021", [([3, 6], None), ([4, 7], None), ([5, 5], None)], "review")
    add_scores(corpus, "iclr2021", [([6, 6], "Accept"), ([4, 4], "Reject"), ([5, 5], "Withdrawn")])
    first, final = study_reliability(corpus, FIRST), study_reliability(corpus)
    assert first.metrics["exact_agreement"].value == pytest.approx(1 / 3)
    assert final.metrics["exact_agreement"].value == final.metrics["icc"].value == 1
    assert first.data.phase == "review" and first.notes == final.notes[1:]
    assert "read each other" in final.notes[0] and "No second panel" in final.notes[1]
    pd.testing.assert_frame_equal(first.tables["agreement"], final.tables["agreement"])
    changes = final.tables["changes"].iloc[0]
    assert [changes[name] * 6 for name in ("rose", "stayed", "fell")] == pytest.approx([1, 4, 1])
    by_change = final.tables["outcome_by_change"].set_index("change")["accepted"]
    assert by_change.to_dict() == {"rose": 1, "stayed": 0, "fell": 0}
    assert "accepted_again" not in final.metrics and "give a paper the same" in shown(corpus, final)


def test_venues_are_averaged_so_that_different_scales_do_not_count_as_agreement(corpus):
    add_scores(corpus, "iclr2021", [([6, 7], "Accept"), ([7, 6], "Reject"), ([6, 6], "Reject")] * 9)
    add_scores(corpus, "iclr2027", [([1, 2], "Accept"), ([2, 1], "Reject"), ([1, 1], "Reject")] * 3)
    result = study_reliability(corpus)
    rows = result.tables["agreement"].set_index("venue")["reviewer_correlation"]
    assert rows.to_dict() == pytest.approx(dict.fromkeys(["iclr2021", "iclr2027", "all"], -0.5))
    assert result.counts["n_papers"] == result.metrics["icc"].n == 36
    alone = study_reliability(corpus, ReliabilityConfig(venues="iclr2027"))
    assert alone.counts["n_papers"] == 9 and alone.command.endswith("--venues iclr2027")


def test_a_cycle_that_is_under_way_has_first_ratings_and_no_final_ones(corpus):
    add_scores(corpus, "iclr2021", random_papers(30))
    add_scores(corpus, "iclr2027", [([1, 2], None), ([3, 3], None)] * 50, "review")
    result = study_reliability(corpus)
    assert result.counts["n_papers"] == 30 and result.audit.verdict == "clean"
    assert list(result.tables["agreement"].query("venue == 'iclr2027'")["ratings"]) == ["first"]
    first = study_reliability(corpus, FIRST)
    alone = study_reliability(corpus, ReliabilityConfig(venues="iclr2027"))
    assert alone.metrics == first.metrics and alone.command.endswith("--phase review")
    assert set(alone.tables["agreement"]["ratings"]) == {"first"} and alone.audit.verdict == "clean"


def test_a_sheet_that_marks_mostly_the_winners_gives_no_second_panel(corpus):
    papers = [
        (r, d if d == "Accept" or n < 15 else None) for n, (r, d) in enumerate(random_papers(150))
    ]
    add_scores(corpus, "iclr2021", papers)
    result = study_reliability(corpus)
    assert "accepted_again" not in result.metrics and result.metrics["icc"].n == 150
    assert "have no decision" in result.notes[0]


def test_private_reviews_are_left_out_and_counted(corpus, tmp_path):
    notes = [submission(f"p{n}") for n in range(4)]
    for n, number in product(range(4), (1, 2, 3)):
        readers = ["everyone" if number < 3 else "Program_Chairs"]
        notes.append(review(f"r{n}{number}", f"p{n}", n + number, number=number, readers=readers))
    corpus.import_paths(write_notes(tmp_path / "notes.jsonl", *notes))
    public = study_reliability(corpus)
    whole = study_reliability(corpus, ReliabilityConfig(include_private=True))
    assert (public.counts["n_ratings"], public.dropped.total, public.data.private) == (8, 4, False)
    assert (whole.counts["n_ratings"], whole.dropped.total, whole.data.private) == (12, 0, True)


def test_an_unknown_scale_is_the_cause_that_the_error_names(corpus):
    add_scores(corpus, "kite2024", [([n, 100 - n], "Reject") for n in range(30)])
    with pytest.raises(PeerscopeError, match=r"scale of kite2024 is not stated.*peerscope.toml"):
        study_reliability(corpus)


def test_papers_without_a_panel_are_counted_and_withdrawn_ones_are_not_accepted(corpus):
    odd = [([5], "Reject"), ([2, 3], "Withdrawn"), ([2, 2], "Desk Reject")]
    add_scores(corpus, "iclr2021", (papers := random_papers(60)) + odd)
    result = study_reliability(corpus)
    assert result.dropped.counts() == {"with fewer than two final ratings": {"reject": 1}}
    again, accepted = result.metrics["accepted_again"], sum(p[1] == "Accept" for p in papers)
    assert (result.metrics["icc"].n, again.n) == (62, 61)
    assert again.baseline == pytest.approx(accepted / 61) and again.value > again.baseline
    assert result.audit.verdict == "clean"
    page = shown(corpus, result)
    assert f"{again.value:.1%}" in page and ">nan" not in page


def test_without_first_ratings_the_error_says_what_to_do(corpus):
    add_scores(corpus, "iclr2021", random_papers(30))
    with pytest.raises(PeerscopeError, match=r"two or more first ratings.*before the rebuttals"):
        study_reliability(corpus, FIRST)


def test_ratings_that_never_vary_give_no_correlation_and_no_crash(corpus):
    add_scores(corpus, "iclr2021", [([5, 5], "Accept"), ([5, 5], "Reject")] * 15)
    result = study_reliability(corpus)
    assert result.metrics["exact_agreement"].value == 1 and "icc" not in result.metrics
    assert result.metrics["accepted_again"].value == pytest.approx(0.5)
    assert " nan" not in shown(corpus, result)


@pytest.mark.parametrize(
    ("check", "phase", "keep"),
    [
        ("selection", "decision", lambda n, paper: paper if paper[1] == "Accept" else None),
        ("left_out", "decision", lambda n, p: p if p[1] == "Accept" or n % 2 else ([], p[1])),
        ("phase", None, lambda n, paper: paper),
    ],
)
def test_the_audit_sees_a_selection_and_undated_ratings(corpus, check, phase, keep):
    papers = [keep(n, paper) for n, paper in enumerate(random_papers(200))]
    add_scores(corpus, "iclr2021", filter(None, papers), phase)
    findings = study_reliability(corpus).audit.findings
    assert [finding.check for finding in findings if finding.verdict != "clean"] == [check]


def test_a_papers_return_is_followed_to_its_outcome(corpus):
    titles = [unique_text(n, 8) for n in range(80)]
    earlier = [([3, 4], "Reject")] * 12 + [([7, 8], "Accept")] * 28
    later = [([7, 7], "Accept")] * 3 + [([4, 4], "Reject")] * 30 + [([7, 7], "Accept")] * 7
    add_scores(corpus, "iclr2019", [(*p, t) for p, t in zip(earlier, titles[:40], strict=True)])
    returning = [*titles[:6], *titles[46:]]
    add_scores(corpus, "iclr2021", [(*p, t) for p, t in zip(later, returning, strict=True)])
    result = study_reliability(corpus)
    row = result.tables["returns"].iloc[0]
    assert (row["papers"], row["accepted"], row["accepted_of_all"]) == (6, 0.5, 0.25)
    assert row["earlier_percentile"] == pytest.approx(0.15)
    assert not {"title", "earlier_title"} & set(result.tables["resubmissions"])
    assert "Of 6 papers that were submitted again" in shown(corpus, result)
    corpus.forget("iclr2019-3")
    stored = visible_results(corpus)[0].result.tables["resubmissions"]
    assert "iclr2019-3" not in set(stored["earlier_paper_id"]) and len(stored) >= 5
    assert len(corpus.table("resubmissions")) == 5


def test_length_and_lateness_of_reviews(corpus, tmp_path):
    notes, edits, days = [], [], ("2020-10-28", "2020-10-28", "2020-10-28T20:00", "2020-11-02")
    for n in range(10):
        notes += [submission(f"p{n}"), decision(f"p{n}", "Accept" if n % 2 else "Reject")]
        for number, day in enumerate(days, 1):
            ids, fields = (f"r{n}-{number}", f"p{n}"), {"number": number, "tcdate": ms(day)}
            notes.append(review(*ids, 3 + n % 4, text="word " * 10 * number, **fields))
            edits.append(review(*ids, 5, DISCUSSED, text="word " * 100, **fields))
    corpus.import_paths(write_notes(tmp_path / "notes.jsonl", *notes, *edits))
    row = study_reliability(corpus).tables["reviews"].iloc[0]
    assert (row["median_words"], row["median_first_words"]) == (100, 25)
    assert (row["deadline"], row["late"], row["in_discussion"]) == ("2020-10-28 20:00", 0.25, 0)


def test_a_published_figure_agrees_or_has_a_reason(corpus):
    add_scores(corpus, "iclr2017", random_papers(400))
    add_scores(corpus, "iclr2019", random_papers(400))
    rows = study_reliability(corpus).tables["published"].set_index(["figure", "venue"])
    alpha = rows.loc["Krippendorff's alpha"]
    assert alpha.loc["iclr2017", "verdict"] == "differs" and alpha.loc["iclr2017", "reason"]
    assert alpha.loc["iclr2019", "reason"] == "The study has only 25% of these papers."
    assert alpha.loc["iclr2020", "verdict"] == "not measured"
    assert rows.loc["Accepted again", "neurips2014"]["verdict"] == "other data"
    assert ((rows["verdict"] == "agrees") == (rows["reason"] == "")).all()


def test_the_summary_gives_the_range_of_the_years_and_names_one_that_kept_its_first_ratings(corpus):
    add_scores(corpus, "iclr2021", random_papers(150))
    frozen = [([2 * (r // 2) for r in ratings], end) for ratings, end in random_papers(150, 1)]
    add_scores(corpus, "iclr2026", [(ratings, None) for ratings, _ in frozen], "review")
    add_scores(corpus, "iclr2026", frozen)
    result = study_reliability(corpus)
    years = result.tables["second_panel"].query("ratings == 'final' and area == 'all'")
    shares = years[years["venue"] != "all"]["accepted_again"]
    trust = get_section(result).trust()
    assert f"range from {shares.min():.0%} (" in trust and f"to {shares.max():.0%} (" in trust
    assert "In iclr2026, the final ratings equal the first ones." in trust
    others = years[~years["venue"].isin(["all", "iclr2026"])]
    share = np.average(others["accepted_again"], weights=others["papers"])
    assert f"The other years give {share:.0%}." in trust
