import datetime as dt
import json
from contextlib import contextmanager

import pytest

from crawling import demo_site, new_corpus, run
from helpers import peerscope, write
from peerscope import Corpus, PeerscopeError
from peerscope.core import alerts, clock
from peerscope.core.venue_facts import VenueFacts
from peerscope.corpus.cycle.health import check_health
from peerscope.corpus.cycle.watch import Watch, WatchedVenue
from peerscope.corpus.journal import Journal
from stacks.base import listener
from standin.server import StandIn


@contextmanager
def served(site, monkeypatch):
    with StandIn(site) as standin:
        for name, value in standin.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("OPENREVIEW_TOKEN", raising=False)
        yield


def at(text):
    return dt.datetime.fromisoformat(text).replace(tzinfo=dt.UTC)


@pytest.mark.parametrize(
    ("sweep", "settled", "due"),
    [
        ("2024-10-05", False, "2024-10-06"),
        ("2024-11-06T12:00", False, "2024-11-07"),
        ("2024-11-12", False, "2024-11-12T03:00"),
        ("2024-11-16T23:00", False, "2024-11-17T23:00"),
        ("2025-01-30", True, "2025-01-31"),
        ("2025-02-10", True, "2025-03-12"),
        ("2025-02-10", False, "2025-02-11"),
    ],
)
def test_the_pace_follows_the_calendar(sweep, settled, due):
    facts = VenueFacts(review="2024-11-12", discussion="2024-11-14", decision="2025-01-22")
    watched = WatchedVenue("iclr2025", "", facts, facts.review, [], facts.review)
    assert watched.next_after(at(sweep), settled=settled) == at(due)


@pytest.mark.parametrize(
    ("today", "venue", "release"),
    [("2026-07-01", "iclr2026", "2025-11-11"), ("2027-09-15", "iclr2028", "2027-11-05")],
)
def test_a_year_without_dates_takes_those_of_the_last(corpus, monkeypatch, today, venue, release):
    monkeypatch.setattr(clock, "now", lambda: at(today))
    assert [(watched.venue, watched.release) for watched in Watch(corpus).venues] == [
        (venue, at(release))
    ]


@pytest.mark.parametrize(
    ("looked", "today", "fault"),
    [
        (None, "2026-09-15", "never been crawled"),
        ("2026-09-14", "2026-09-15", None),
        ("2026-09-10", "2026-09-15", "last looked for"),
        ("2026-11-01", "2026-11-01", "still shows no papers"),
    ],
)
def test_silence_is_never_health(corpus, monkeypatch, looked, today, fault):
    monkeypatch.setattr(clock, "now", lambda: at(today))
    if looked:
        Journal(corpus.workspace).update_venue("iclr2027", looked_at=at(looked))
    assert [fault in text for text in check_health(corpus).faults] == ([True] if fault else [])


def test_the_check_fails_in_a_workspace_that_nothing_crawls(tmp_path):
    assert "OVERDUE" in peerscope("status", "--check", cwd=tmp_path, status=1).stdout
    assert not json.loads(peerscope("status", "--json", cwd=tmp_path).stdout)["health"]["started"]


def test_the_record_calls_for_each_job_in_its_time(tmp_path, monkeypatch):
    site, settings = demo_site(2024, 30), new_corpus(tmp_path).workspace.root / "peerscope.toml"
    series = '[cycle]\nseries = "Demo.example/{year}/Conference"\nrecipes = ["small"]'
    corpus = Corpus(write(settings, f"{settings.read_text()}\n{series}").parent)
    monkeypatch.setattr(clock, "now", lambda: site.at)

    def jobs_on(day, **options):
        site.move_to(site.cycle.deadline + dt.timedelta(days=day))
        run(corpus, site, **options)
        (watch := Watch(corpus)).update_decisions()
        return watch, [job.kind for job in watch.jobs()]

    with served(site, monkeypatch):
        assert (
            jobs_on(2, pdfs=False)[1] == []
            and check_health(corpus).venues["demo2024"].pdfs_owed == 30
        )
        assert "got none" in check_health(corpus).faults[0]
        assert jobs_on(50)[1] == ["papers"]
        assert jobs_on(70)[1] == jobs_on(115)[1] == jobs_on(117)[1] == ["papers", "rebuttals"]
        watch, kinds = jobs_on(118)
    assert kinds[2:] == ["retrain"] * 4 + ["train"] and len({job.key for job in watch.jobs()}) == 7
    assert (
        len(check_health(corpus).venues["demo2024"].gaps) == 4 and not check_health(corpus).faults
    )
    papers, rebuttals, retrain, *_ = watch.jobs()
    watch.journal.update_job(papers.key, "running", "killed")
    watch.journal.update_job(rebuttals.key, "failed", "No room.")
    watch.journal.update_job(retrain.key, "owed")
    site.move_to(site.at + dt.timedelta(days=2))
    faults = " ".join(check_health(corpus).faults)
    assert all(words in faults for words in ("overdue", "is gone", "No room.", "No worker"))


def test_a_misspelt_series_does_not_stay_healthy(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: at("2026-11-15"))
    corpus = Corpus(write(tmp_path / "peerscope.toml", '[cycle]\nseries = "ICRL.cc/{year}"').parent)
    Journal(corpus.workspace).update_venue("icrl2027", looked_at=clock.now())
    assert "still shows no papers" in check_health(corpus).faults[0]


def test_before_the_decisions_date_is_known_the_last_version_is_still_the_latest(
    tmp_path, monkeypatch
):
    site, corpus = demo_site(2024, 30, phase=1), new_corpus(tmp_path)
    dates = "\n[venues.demo2024]\nreview = 2023-11-10\ndiscussion = 2023-11-12"
    settings = corpus.workspace.root / "peerscope.toml"
    corpus = Corpus(write(settings, settings.read_text() + dates).parent)
    with served(site, monkeypatch):
        run(corpus, site, pdfs=False)
        site.move_to(site.cycle.snapshot_times()[2])
        run(corpus, site, pdfs=False)
    truth = {r.id: r.rating_final for paper in site.papers.values() for r in paper.reviews}
    threads = corpus.table("threads")
    assert (threads["rating_latest"] == threads["review_id"].map(truth)).all()
    assert (threads["rating_latest"] > threads["rating_initial"]).any()


def test_a_series_needs_its_year(tmp_path):
    write(tmp_path / "peerscope.toml", '[cycle]\nseries = "iclr"')
    with pytest.raises(PeerscopeError, match=r"needs \{year\}"):
        Watch(Corpus(tmp_path))


def test_an_alert_that_cannot_be_delivered_stops_nothing(monkeypatch):
    with listener() as (addresses, calls):
        for name, value in (addresses | {"no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        alerts.alert("the crawl", "No room.")
        alerts.heartbeat()
    monkeypatch.setenv(alerts.HEARTBEAT, "no address")
    alerts.heartbeat()
    assert calls["/alert"][0]["text"] == "peerscope: the crawl failed. No room."
    assert calls["/alive"] == [{}]
