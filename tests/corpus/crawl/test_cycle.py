import bz2
import datetime as dt
import hashlib
import json

import pytest

from crawling import V1, V2, demo_site, facts, new_corpus, run
from helpers import DATA, GROUP, assert_same_tables, column, review, submission
from peerscope import Corpus, PeerscopeError
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.run import crawl
from standin.api import FILES
from standin.sites import fixed_site

BOTH_APIS = pytest.mark.parametrize("year", [V1, V2])


def hashes(site, at):
    return {
        name: hashlib.sha256(site.conference.pdf(p, at)).hexdigest()
        for name, p in site.papers.items()
    }


def assert_history_is_the_truth(corpus, site):
    first, *_, last = site.cycle.snapshot_times()
    papers = site.papers.values()
    reviews = [review for paper in papers for review in paper.reviews]
    assert column(corpus.view("submission").documents, "paper_id", "sha256") == hashes(site, first)
    assert column(corpus.view("latest").documents, "paper_id", "sha256") == hashes(site, last)
    before, after = corpus.view("review"), corpus.view("discussion")
    assert column(before.reviews, "review_id", "rating") == {
        r.id: r.rating_initial for r in reviews
    }
    assert column(after.reviews, "review_id", "rating") == {r.id: r.rating_final for r in reviews}
    assert before.comments.empty and not before.reviews["text"].str.contains("Update").any()
    assert "decision" not in set(after.comments["kind"])
    assert column(after.threads, "review_id", "n_reviewer_replies") == {
        r.id: r.reviewer_replied for r in reviews
    }
    for name in ("accepted", "withdrawn"):
        assert column(after.outcomes, "paper_id", name) == {p.id: getattr(p, name) for p in papers}
    assert corpus.table("notices").empty


@pytest.mark.parametrize("year", [V1, 2024])
def test_a_cycle_crawled_on_four_dates_equals_the_truth(serve, tmp_path, year):
    site, corpus = demo_site(year, papers=30), new_corpus(tmp_path)
    standin = serve(site)
    for at in site.cycle.snapshot_times():
        site.move_to(at)
        result = run(corpus, site)
        stats = result.venues[site.cycle.venue]
        assert (result.problems, stats.pdfs_owed, vars(stats.lost)) == (
            [],
            0,
            {"first_pdfs": 0, "first_reviews": 0},
        )
    assert any(p.withdrawn for p in site.papers.values())
    assert_history_is_the_truth(corpus, site)
    assert sum(map(len, standin.downloads())) == 30 + sum(
        bool(p.accepted) for p in site.papers.values()
    )
    assert {login.api for login in standin.logins} == {2}


@BOTH_APIS
def test_public_revisions_recover_the_history_after_the_decisions(serve, tmp_path, year):
    site, corpus = demo_site(year, phase=3, open_history=True), new_corpus(tmp_path)
    standin = serve(site)
    assert not any(vars(run(corpus, site).venues[site.cycle.venue].lost).values())
    assert_history_is_the_truth(corpus, site)
    standin.log.clear()
    run(corpus, site)
    assert {request.path for request, _ in standin.log} == {
        "/login",
        "/groups",
        "/notes",
        "/invitations",
    }


def test_a_first_crawl_after_the_decisions_says_what_is_lost(serve, tmp_path):
    site, corpus = demo_site(papers=30, phase=3), new_corpus(tmp_path)
    serve(site)
    result = run(corpus, site)
    stats = result.venues["demo2023"]
    changed = sum(
        r.rating_final != r.rating_initial for p in site.papers.values() for r in p.reviews
    )
    assert (stats.lost.first_pdfs, stats.lost.first_reviews) == (30, changed)
    lost, selected = corpus.view("review").dropped("reviews").counts().values()
    assert lost.total() == changed == len(corpus.table("reviews")) - selected.total()
    assert corpus.view("submission").documents.empty
    assert stats.closed_history == ["submissions", "reviews"] and not stats.revisions_owed
    assert result.requests["/notes/edits"] == 20 + changed


def test_a_pdf_downloaded_late_is_the_first_version_if_the_note_named_it_from_the_start(
    serve, tmp_path
):
    site, corpus = demo_site(), new_corpus(tmp_path)
    serve(site)
    assert run(corpus, site, pdfs=False).venues["demo2023"].pdfs_owed == 12
    site.move_to(site.cycle.snapshot_times()[3])
    lost = run(corpus, site).venues["demo2023"].lost.first_pdfs
    unchanged = {name for name, paper in site.papers.items() if not paper.accepted}
    assert set(corpus.view("submission").documents["paper_id"]) == unchanged
    assert lost == 12 - len(unchanged) > 0


def test_a_pdf_replaced_during_the_crawl_does_not_count_as_the_listed_version(serve, tmp_path):
    site, corpus = demo_site(phase=1), new_corpus(tmp_path)
    standin = serve(site)

    def overwrite(request, reply):
        site.move_to(site.cycle.snapshot_times()[3])
        return standin.answer(request)

    standin.inject(lambda request: request.path in FILES, overwrite)
    run(corpus, site)
    accepted = {name for name, paper in site.papers.items() if paper.accepted}
    assert set(corpus.table("files").query("phase != 'submission'")["paper_id"]) == accepted


def test_a_second_crawl_stores_only_what_changed(serve, tmp_path):
    site, corpus = demo_site(phase=2), new_corpus(tmp_path)
    standin = serve(site)
    run(corpus, site)
    with corpus.record.snapshot() as snapshot:
        before = list(snapshot.sightings("demo2023"))
    tables = facts(corpus)
    standin.log.clear()
    site.move_to(site.at + dt.timedelta(days=1))
    assert run(corpus, site).venues["demo2023"].new_notes == 0 and standin.downloads() == []
    with corpus.record.snapshot() as snapshot:
        assert list(snapshot.sightings("demo2023")) == before
    corpus.undo(1)
    assert_same_tables(facts(corpus), tables)


def test_only_a_complete_crawl_marks_what_has_vanished(serve, tmp_path):
    site, corpus = demo_site(phase=1), new_corpus(tmp_path)
    serve(site)
    run(corpus, site, pdfs=False)
    first, *_, last = sorted(site.forums)
    site.at += dt.timedelta(hours=1)
    gone = site.forums.pop(last)
    site.forums[first][1]["readers"] = [site.group]
    assert run(corpus, site, pdfs=False, limit=7).venues["demo2023"].papers == 7
    assert set(corpus.table("reviews")["visibility"]) == {"public"}
    assert run(corpus, site, pdfs=False).venues["demo2023"].vanished == len(gone) + 1
    assert corpus.table("papers").query("visibility == 'vanished'")["paper_id"].tolist() == [last]
    assert (corpus.table("reviews")["visibility"] == "vanished").sum() == len(gone)


@BOTH_APIS
def test_a_chairs_account_stores_no_more_than_anyones(serve, tmp_path, year):
    site, corpus = demo_site(year, phase=2), new_corpus(tmp_path)
    serve(site).is_chair = True
    private_paper, other, *_ = site.forums.values()
    private_paper[0]["readers"] = other[1]["readers"] = [site.group]
    other[0]["content"]["authors"] = {"value": ["SECRET"], "readers": [site.group]}
    other[2]["tauthor"] = "SECRET"
    stats = run(corpus, site).venues[site.cycle.venue]
    with corpus.record.snapshot() as snapshot:
        stored = list(snapshot.sightings(site.cycle.venue))
    assert (stats.papers, stats.private_notes, stats.new_revisions) == (
        11,
        len(private_paper) + 1,
        0,
    )
    assert not {private_paper[0]["id"], other[1]["id"]} & {sighting.item for sighting in stored}
    assert "SECRET" not in repr(stored)


def test_one_budget_goes_to_the_pdfs_that_are_about_to_be_overwritten(serve, tmp_path):
    over, running, corpus = demo_site(V1, phase=3), demo_site(V2, papers=60), new_corpus(tmp_path)
    standin = serve(over, running)
    stats = run(corpus, over, running, max_downloads=3).venues
    assert [len(ids) for ids in standin.downloads()] == [50, 10, 1]
    assert (stats["demo2023"].pdfs_owed, stats["demo2022"].pdfs_owed) == (0, 11)


def test_a_forgotten_paper_is_neither_stored_nor_downloaded_again(serve, tmp_path):
    site, corpus = demo_site(), new_corpus(tmp_path)
    standin = serve(site)
    run(corpus, site)
    corpus.forget(min(site.papers))
    standin.log.clear()
    assert run(corpus, site).venues["demo2023"].papers == len(corpus.table("papers")) == 11
    assert standin.downloads() == []


def test_another_venue_needs_no_code_and_what_is_unknown_is_only_noticed(serve, tmp_path):
    group = "Other.example/2030/Workshop/New"
    names = {
        "submission_id": f"{group}/-/Paper",
        "review_name": "Assessment",
        "review_rating": "overall",
    }
    names |= {
        "decision_name": "Verdict",
        "decision_field_name": "result",
        "accept_decision_options": ["In"],
    }
    names |= {"withdrawn_venue_id": f"{group}/Gone", "review_confidence": {"unexpected": "type"}}

    def note(name, forum, action, **content):
        fields = {key: {"value": value} for key, value in content.items()}
        times = {"tcdate": 1, "tmdate": 1, "readers": ["everyone"], "signatures": [group]}
        return {
            "id": name,
            "forum": forum,
            "invitations": [f"{group}/-/{action}"],
            "content": fields,
            **times,
        }

    notes = [note(name, name, "Paper", title=name) for name in "ab"]
    notes += [note("c", "c", "Paper", title="c", venueid=f"{group}/Gone")]
    notes += [note("r", "a", "Assessment", overall="4: fine", hunch="yes")]
    notes += [note("da", "a", "Verdict", result="In"), note("db", "b", "Verdict", result="Perhaps")]
    site, corpus = fixed_site(group, 2, notes, names=names), new_corpus(tmp_path)
    serve(site)
    assert list(run(corpus, site).venues) == ["other2030-workshop-new"]
    assert column(corpus.view("latest").outcomes, "paper_id", "label") == {
        "a": "accept",
        "b": "undecided",
        "c": "withdrawn",
    }
    assert corpus.table("reviews")["rating"].tolist() == [4]
    assert column(corpus.table("notices"), "kind", "item") == {
        "unknown decision": "b",
        "unknown review field": "hunch",
    }


@pytest.mark.parametrize(
    ("name", "group", "review_invitation", "venue"),
    [
        ("iclr2013", "2013/conference", "2013/-/submission/review", "iclr2013"),
        ("iclr2014", "2014/conference", "2014/-/submission/conference/review", "iclr2014"),
        ("iclr2016", "2016/workshop", "2016/workshop/-/paper/1/review/10", "iclr2016-workshop"),
    ],
)
def test_the_early_years_are_found_under_their_own_ids(
    serve, tmp_path, name, group, review_invitation, venue
):
    paper = submission("a") | {"invitation": f"ICLR.cc/{group}/-/submission"}
    report = review("r", "a", 5) | {"invitation": f"ICLR.cc/{review_invitation}"}
    serve(fixed_site(f"ICLR.cc/{group}", 1, [paper, report]))
    corpus = new_corpus(tmp_path)
    assert list(crawl(corpus.workspace, [name], CrawlConfig()).venues) == [venue]
    assert corpus.table("reviews", venue)["text"].tolist() == ["Sound work."]


def test_a_journal_is_crawled_without_a_year_a_calendar_or_a_scale(serve, tmp_path, messages):
    def note(name, forum, invitation, day, **content):
        time = 1_700_000_000_000 + day * 86_400_000
        return {
            "id": name,
            "forum": forum,
            "domain": "TMLR",
            "invitations": [f"TMLR/{invitation}"],
            "readers": ["everyone"],
            "signatures": ["TMLR/Paper1/Reviewer_abcd"],
            "tcdate": time,
            "tmdate": time,
            "content": {key: {"value": value} for key, value in content.items()},
        }

    notes = [
        note("a", "a", "-/Submission", 0, title="A", venueid="TMLR", venue="Accepted by TMLR"),
        note("r", "a", "Paper1/-/Review", 30, requested_changes="Add a proof.", audience="Yes"),
        note("d", "a", "Paper1/-/Decision", 60, recommendation="Accept as is"),
        note("b", "b", "-/Submission", 90, title="B", venue="Under review for TMLR", pdf="/b.pdf"),
    ]
    serve(fixed_site("TMLR", 2, notes))
    corpus = new_corpus(tmp_path)
    stats = crawl(corpus.workspace, ["tmlr"], CrawlConfig(pdfs=False)).venues["tmlr"]
    assert (stats.papers, stats.lost.first_pdfs, stats.lost.first_reviews, messages) == (
        2,
        0,
        0,
        [],
    )
    labels = column(corpus.view("latest").outcomes, "paper_id", "label")
    assert labels == {"a": "accept", "b": "undecided"}
    assert corpus.table("reviews")["questions"].tolist() == ["Add a proof."]
    assert set(corpus.table("paper_versions").query("paper_id == 'b'")["phase"]) == {"unknown"}


def test_2017_has_its_own_spelling_and_pages_are_capped_at_1000(serve, tmp_path):
    group = "ICLR.cc/2017/conference"
    notes = [
        submission(f"p{n}", pdf=None) | {"invitation": f"{group}/-/submission"} for n in range(1001)
    ]
    serve(fixed_site(group, 1, notes))
    corpus = new_corpus(tmp_path, page_size=1000)
    result = crawl(corpus.workspace, ["ICLR.cc/2017/Conference"], CrawlConfig(revisions=False))
    assert result.venues["iclr2017"].papers == 1001


def test_zero_submissions_is_an_error_before_anything_is_stored(serve, tmp_path):
    serve(fixed_site(GROUP, 1, [submission("a"), review("r", "a", 5)]))
    corpus = new_corpus(tmp_path)
    with pytest.raises(PeerscopeError, match=r"no public submissions for ICLR\.cc/2031"):
        crawl(corpus.workspace, ["iclr2021", "iclr2031"], CrawlConfig())
    assert corpus.venues() == []


@pytest.mark.real_data
def test_the_real_forums_of_2021_give_the_same_tables_crawled_as_imported(serve, tmp_path):
    path = DATA / "reviews/iclr2019_2021_forums/iclr2021_forums.jsonl.bz2"
    with bz2.open(path) as lines:
        site = fixed_site(GROUP, 1, [note for line in lines for note in json.loads(line)["notes"]])
    serve(site)
    crawled, imported = (
        new_corpus(tmp_path / "crawled", page_size=200),
        Corpus(tmp_path / "imported"),
    )
    assert run(crawled, site, pdfs=False).venues["iclr2021"].notes == 34542
    imported.import_paths(path)
    assert_same_tables(facts(crawled), facts(imported))
