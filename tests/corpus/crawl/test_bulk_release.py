"""Cycles like ICLR 2027's, whose reviews were written in October and released by one bulk edit."""

import datetime as dt

import pytest

from crawling import demo_site, new_corpus, run
from helpers import column
from peerscope.core import clock
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.run import crawl, dry_run
from peerscope.corpus.cycle.health import check_health
from peerscope.corpus.cycle.watch import Watch
from peerscope.corpus.phases import milliseconds
from peerscope.simulator.config import Cycle

HOUR, DAY = dt.timedelta(hours=1), dt.timedelta(days=1)


def at(text):
    return dt.datetime.fromisoformat(text).replace(tzinfo=dt.UTC)


@pytest.fixture
def iclr(serve, monkeypatch):
    """Serve the simulator as ICLR. Its bulk edit starts at 12:31 on the day given."""

    def start(day, decisions=None, **options):
        usual, reviews = Cycle.__init__, at(day)

        def on_these_dates(cycle, year):
            usual(cycle, year)
            cycle.group, cycle.venue = f"ICLR.cc/{year}/Conference", f"iclr{year}"
            cycle.reviews, cycle.discussion = reviews, reviews + DAY
            cycle.discussion_ends = reviews + 15 * DAY
            cycle.decisions = at(decisions) if decisions else cycle.decisions

        monkeypatch.setattr(Cycle, "__init__", on_these_dates)
        site = demo_site(reviews.year + 1, **options)
        monkeypatch.setattr(clock, "now", lambda: site.at)
        site.standin = serve(site)
        return site

    return start


def crawl_on(corpus, site, time):
    site.move_to(time)
    return run(corpus, site, pdfs=False).venues[site.cycle.venue]


def next_crawl(corpus):
    (watch := Watch(corpus)).update_decisions()
    return watch.next_crawl(watch.venues[0])


def all_reviews(site):
    return [review for paper in site.papers.values() for review in paper.reviews]


def changed_reviews(site):
    return {r.id for r in all_reviews(site) if r.rating_final != r.rating_initial}


def requested_histories(site):
    """Return the ids of the notes whose history was requested since the last call."""
    requested = [request.params.get("note.id") for request, _ in site.standin.log]
    site.standin.log.clear()
    return list(filter(None, requested))


def touch_every_review(site):
    for forum in site.forums.values():
        for note in forum:
            if "rating" in note["content"]:
                note["tmdate"] = milliseconds(site.at)


@pytest.mark.parametrize(
    "day",
    ["2026-11-06", "2026-11-13", "2027-11-09"],
    ids=["a day late", "after the stated discussion date", "without stated dates"],
)
def test_the_schedule_keeps_the_first_ratings(iclr, tmp_path, day):
    site, corpus = iclr(day, open_history=True), new_corpus(tmp_path)
    crawl_on(corpus, site, before := at(day) + 12 * HOUR)
    due = next_crawl(corpus)
    assert due <= before + 3 * HOUR
    first = crawl_on(corpus, site, due)
    assert next_crawl(corpus) <= due + 3 * HOUR and requested_histories(site) == []
    initial = {review.id: review.rating_initial for review in all_reviews(site)}
    assert column(corpus.view("review").reviews, "review_id", "rating") == initial
    last = crawl_on(corpus, site, at(day) + 20 * DAY)
    assert not any([*vars(first.lost).values(), *vars(last.lost).values()])
    assert set(requested_histories(site)) & initial.keys() == changed_reviews(site) != set()
    assert column(corpus.view("review").reviews, "review_id", "rating") == initial
    assert len(corpus.view("submission").papers) == len(site.papers)


def test_a_review_first_written_during_the_discussion_is_not_lost(iclr, tmp_path):
    site, corpus = iclr("2026-11-06"), new_corpus(tmp_path)
    site.move_to(at("2026-11-08"))
    late = next(iter(site.forums.values()))[1]
    late["tcdate"] = late["tmdate"] = milliseconds(site.at - HOUR)
    assert run(corpus, site, pdfs=False).venues["iclr2027"].lost.first_reviews == 0


@pytest.mark.parametrize("day", ["2026-11-06", "2027-11-06"])
def test_a_bulk_edit_after_the_rebuttals_is_no_release(iclr, tmp_path, day):
    site, corpus = iclr(day), new_corpus(tmp_path)
    site.move_to(at(day) + 11 * DAY)
    touch_every_review(site)
    run(corpus, site, pdfs=False)
    assert corpus.view("review").reviews.empty and len(corpus.table("reviews")) > 0


def test_a_later_bulk_edit_costs_no_request(iclr, tmp_path):
    site, corpus = iclr("2026-11-06", open_history=True), new_corpus(tmp_path)
    crawl_on(corpus, site, at("2026-11-30"))
    assert requested_histories(site)
    site.move_to(at("2026-12-01"))
    touch_every_review(site)
    stats = run(corpus, site, pdfs=False).venues["iclr2027"]
    assert (stats.new_notes, stats.revisions_owed) == (len(all_reviews(site)), 0)
    assert requested_histories(site) == []


def test_revisions_are_capped_and_later_crawls_go_on(iclr, tmp_path):
    site = iclr("2026-11-06", decisions="2026-12-16", open_history=True)
    corpus = new_corpus(tmp_path, max_revision_requests=8, page_size=50)
    changed = changed_reviews(site)
    site.move_to(at("2026-12-29"))
    cost = dry_run(corpus.workspace, ["iclr2027"], CrawlConfig())["iclr2027"]
    assert (cost.edited_notes, cost.revision_requests) == (len(changed) + len(site.papers), 8)
    requested = []
    while len(requested) < cost.edited_notes:
        stats = run(corpus, site, pdfs=False).venues["iclr2027"]
        requested += (newly := requested_histories(site))
        assert 0 < len(newly) <= 8 and stats.revisions_owed == cost.edited_notes - len(requested)
        assert not any(vars(stats.lost).values())
    assert set(requested[: len(changed)]) == changed and len(set(requested)) == len(requested)
    assert len(corpus.view("review").reviews) == len(all_reviews(site))


@pytest.mark.parametrize(("decisions", "days"), [("2026-12-16", 30), ("2027-01-10", 1)])
def test_after_the_planned_decisions_the_pace_depends_on_whether_they_came(
    iclr, tmp_path, decisions, days
):
    site, corpus = iclr("2026-11-06", decisions), new_corpus(tmp_path, "[cycle]\npdfs = false")
    for day in ("2026-12-26", "2026-12-29", "2026-12-30"):
        crawl_on(corpus, site, at(day))
        due = next_crawl(corpus)
    assert round((due - site.at) / DAY) == days and not check_health(corpus).faults
    assert ("retrain" in {job.kind for job in Watch(corpus).jobs()}) == (days == 30)


def test_the_schedule_follows_a_users_own_family(serve, tmp_path, monkeypatch):
    settings = """
        [cycle]
        series = "demo{year}"
        [families.demo]
        group = "Demo.example/{year}/Conference"
        years.2023.review = 2022-11-10
    """
    site, corpus = demo_site(2024), new_corpus(tmp_path, settings)
    monkeypatch.setattr(clock, "now", lambda: site.at)
    serve(site)
    site.move_to(at("2023-11-08"))
    [watched] = Watch(corpus).venues
    crawl(corpus.workspace, [watched.group], CrawlConfig(pdfs=False))
    assert watched.venue == "demo2024" and site.at < next_crawl(corpus) <= site.at + 3 * HOUR
