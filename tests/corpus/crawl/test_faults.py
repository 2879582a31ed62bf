import errno
import io
import random
import signal
import time
import zipfile
from collections import Counter
from dataclasses import replace

import pytest

from crawling import V1, V2, demo_site, facts, new_corpus, run
from helpers import assert_same_tables, python
from peerscope import PeerscopeError
from peerscope.core import atomic
from peerscope.corpus.crawl.spool import Download
from standin.api import FILES, Reply, challenge, error, zipped

PAGE = Reply(b"<html>Verify that you are human</html>", kind="text/html")
TARGETS = {
    "login": lambda request: request.path == "/login",
    "second page": lambda request: "after" in request.params,
    "download": lambda request: request.path in FILES,
    "zip": lambda request: request.path == "/attachment",
    "check of the pdf field": lambda request: request.path == "/notes" and "ids" in request.params,
    "history": lambda request: request.path in ("/references", "/notes/edits"),
}


def faults(standin):
    def expire(request, reply):
        standin.tokens.clear()
        return challenge()

    def hang(request, reply):
        standin.closing.wait(2)

    return {
        "429": lambda request, reply: standin.too_many(0),
        "503": lambda request, reply: error(503, "ServiceUnavailable"),
        "expired token": expire,
        "dropped at once": lambda request, reply: None,
        "dropped halfway": lambda request, reply: replace(reply, send_only=len(reply.body) // 2),
        "hung": hang,
        "truncated": lambda request, reply: replace(reply, body=reply.body[: len(reply.body) // 2]),
        "html": lambda request, reply: PAGE,
    }


@pytest.fixture(scope="session")
def unbroken_facts():
    return {}


@pytest.fixture
def scene(serve, tmp_path, unbroken_facts):
    """A finished cycle with open history, crawled once without faults."""

    def make(year=V2, **settings):
        site = demo_site(year, papers=8, phase=3, open_history=True)
        standin = serve(site)
        if year not in unbroken_facts:
            unbroken = new_corpus(tmp_path / "unbroken")
            assert run(unbroken, site).problems == []
            unbroken_facts[year] = facts(unbroken)
        standin.log.clear()
        standin.logins.clear()
        return site, standin, unbroken_facts[year], new_corpus(tmp_path / "broken", **settings)

    return make


def times_served(standin):
    return Counter(paper for ids in standin.downloads() for paper in ids)


@pytest.mark.long
@pytest.mark.parametrize("fault", faults(None))
@pytest.mark.parametrize(
    ("year", "target"), [*((V2, target) for target in TARGETS), (V1, "download")]
)
def test_after_any_fault_a_rerun_ends_with_the_same_tables(scene, year, target, fault):
    site, standin, expected, corpus = scene(year, timeout_seconds=1)
    spoiled = []

    def spoil(request, reply):
        if request.path in FILES:
            spoiled.extend(request.ids)
        return faults(standin)[fault](request, reply)

    standin.inject(TARGETS[target], spoil)
    if target == "login" and fault in ("expired token", "html"):
        with pytest.raises(PeerscopeError, match="refused the login"):
            run(corpus, site)
    else:
        assert run(corpus, site).problems == []
    assert standin.heal() == 0 and run(corpus, site).problems == []
    assert_same_tables(facts(corpus), expected)
    assert max((times_served(standin) - Counter(spoiled)).values()) == 1
    assert not list(corpus.workspace.incoming.iterdir())


@pytest.mark.parametrize("target", ["second page", "download", "check of the pdf field", "history"])
def test_a_lasting_outage_stops_the_crawl_cleanly_and_a_rerun_continues(scene, target):
    site, standin, expected, corpus = scene()
    standin.inject(TARGETS[target], faults(standin)["503"], times=1000)
    assert "failed 3 times in a row (503" in str(run(corpus, site).problems[-1])
    assert corpus.venues() == ([] if target == "second page" else ["demo2023"])
    standin.heal()
    run(corpus, site)
    assert_same_tables(facts(corpus), expected)
    assert max(times_served(standin).values()) == 1


def test_on_a_challenge_it_logs_in_once_more_and_then_stops(scene):
    site, standin, _, corpus = scene()
    standin.inject(TARGETS["download"], lambda request, reply: challenge(), times=1000)
    (problem,) = run(corpus, site).problems
    assert "challenge even after a new login" in problem.message and len(standin.logins) == 2
    assert [status for _, status in standin.log[-3:]] == [403, 200, 403]


def test_a_quotas_wait_is_honoured_and_too_long_a_one_stops_the_crawl(serve, tmp_path):
    site = demo_site(V1, papers=5)
    standin = serve(site)
    standin.quota = (3, 1)
    assert run(new_corpus(tmp_path / "patient"), site).venues["demo2022"].new_pdfs == 5
    assert [status for _, status in standin.log].count(429) <= 1
    time.sleep(1)
    standin.quota = (2, 3600)
    result = run(new_corpus(tmp_path / "hasty", max_wait_minutes=30), site)
    assert "used up for 60 min" in result.problems[0].message
    assert (result.venues["demo2022"].new_pdfs, result.venues["demo2022"].pdfs_owed) == (2, 3)


def test_a_file_missing_from_a_zip_is_fetched_alone(scene):
    site, standin, expected, corpus = scene()

    def lose_one(request, reply):
        archive = zipfile.ZipFile(io.BytesIO(reply.body))
        return zipped({name: archive.read(name) for name in archive.namelist()[1:]})

    standin.inject(lambda request: request.path == "/attachment", lose_one)
    assert run(corpus, site).problems == []
    assert_same_tables(facts(corpus), expected)
    assert sorted(times_served(standin).values())[-2:] == [1, 2]


@pytest.mark.parametrize(
    ("name", "zips_work"),
    [
        (lambda position, note: f"pdfs/{note['id']}.pdf", True),
        (lambda position, note: note["content"]["pdf"]["value"][1:], True),
        (lambda position, note: f"{position}.pdf", False),
        (lambda position, note: f"{position}.pdf" if position > 1 else "README.txt", False),
    ],
)
def test_a_zips_members_count_only_where_their_names_tell_the_paper(
    serve, tmp_path, name, zips_work
):
    site, unbroken, corpus = demo_site(), new_corpus(tmp_path / "a"), new_corpus(tmp_path / "b")
    standin = serve(site)
    run(unbroken, site)
    standin.member_name = name
    assert ("/pdf" not in run(corpus, site).requests) == zips_work
    assert_same_tables(facts(corpus), facts(unbroken))


def test_one_forbidden_pdf_costs_only_itself_and_is_not_asked_for_every_day(
    serve, tmp_path, monkeypatch
):
    site, corpus = demo_site(papers=50, phase=3), new_corpus(tmp_path)
    standin, pdf, forbidden = serve(site), site.pdf, min(site.papers)
    monkeypatch.setattr(site, "pdf", lambda paper: None if paper == forbidden else pdf(paper))
    (problem,) = run(corpus, site).problems
    assert forbidden in problem.file and len(corpus.table("files")) == 49
    assert sum(request.path in FILES for request, _ in standin.log) <= 14
    standin.log.clear()
    assert run(corpus, site).problems == []
    assert not any(request.path in FILES for request, _ in standin.log)


def test_a_list_that_changes_between_pages_loses_nothing_and_marks_nothing(serve, tmp_path):
    site, corpus, unbroken = (
        demo_site(phase=1),
        new_corpus(tmp_path / "a"),
        new_corpus(tmp_path / "b"),
    )
    standin = serve(site)
    run(unbroken, site)
    everything, (first, *_, last) = dict(site.forums), sorted(site.forums)

    def change(forums):
        def apply(request, reply):
            site.forums = forums
            return standin.answer(request)

        return apply

    # A paper leaves from the pages already read, which would shift an offset past another.
    standin.inject(
        TARGETS["second page"], change({k: v for k, v in everything.items() if k != first})
    )
    assert run(corpus, site).venues["demo2023"].papers == 12
    # A paper is missing from the list for a moment, and back before the end.
    site.forums = {name: notes for name, notes in everything.items() if name != first}
    site.at = site.at.replace(hour=1)
    standin.inject(lambda request: request.params.get("after") == last, change(everything))
    assert run(corpus, site).venues["demo2023"].vanished == 0
    assert_same_tables(facts(corpus), facts(unbroken))


def test_it_stops_above_the_floor_of_free_disk(scene):
    site, standin, _, corpus = scene(min_free_gb=10**9)
    (problem,) = run(corpus, site).problems
    assert "min_free_gb" in problem.message and corpus.venues() == [] and standin.downloads() == []


def test_a_disk_that_fills_up_loses_no_download(scene, monkeypatch):
    site, standin, expected, corpus = scene()
    write_bytes, room = atomic.write_bytes, iter(range(3, -1000, -1))

    def fill_up(path, data, **options):
        if data.startswith(b"%PDF") and next(room) <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, data, **options)

    with monkeypatch.context() as patch:
        patch.setattr(atomic, "write_bytes", fill_up)
        assert "disk is full" in run(corpus, site).problems[0].message
    assert run(corpus, site).problems == []
    assert_same_tables(facts(corpus), expected)
    assert max(times_served(standin).values()) == 1


def test_files_that_always_fail_hold_up_no_others_and_are_soon_left_alone(serve, tmp_path):
    site, corpus = demo_site(V1, phase=3), new_corpus(tmp_path)
    standin, broken = serve(site), set(sorted(site.papers)[:3])
    standin.inject(lambda r: r.path in FILES and r.ids[0] in broken, faults(standin)["503"], 1000)
    assert [run(corpus, site).venues["demo2022"].new_pdfs for _ in range(3)] == [0, 9, 0]
    assert "/pdf" not in run(corpus, site).requests


def test_where_zips_are_always_refused_it_soon_stops_asking_for_them(serve, tmp_path):
    site = demo_site(papers=60)
    serve(site).inject(TARGETS["zip"], lambda *_: error(400, "ValidationError"), 1000)
    result = run(new_corpus(tmp_path), site)
    assert (result.requests["/attachment"], result.venues["demo2023"].new_pdfs) == (8, 60)


def test_a_404_page_is_no_challenge(serve, tmp_path):
    site = demo_site(V1)
    standin = serve(site)
    standin.inject(TARGETS["download"], lambda *_: replace(PAGE, status=404))
    assert run(new_corpus(tmp_path), site).venues["demo2022"].new_pdfs == 11
    assert len(standin.logins) == 1


def test_a_login_without_a_token_stops_the_crawl(serve, tmp_path):
    site = demo_site()
    serve(site).inject(TARGETS["login"], lambda *_: Reply(b"{}"))
    assert "has no token" in run(new_corpus(tmp_path), site).problems[0].message


def test_the_pdf_of_a_paper_that_turns_private_meanwhile_is_not_kept(serve, tmp_path):
    site, corpus = demo_site(), new_corpus(tmp_path)
    standin, hidden = serve(site), min(site.papers)
    standin.is_chair = True

    def hide(request, reply):
        site.forums[hidden][0]["readers"] = [site.group]
        return reply

    standin.inject(TARGETS["download"], hide)
    run(corpus, site)
    assert set(corpus.table("files")["paper_id"]) == site.papers.keys() - {hidden}
    assert len(list(corpus.workspace.record.glob("files/*/*"))) == 11


KILLER = """
import os, signal, sys
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.run import crawl
STEPS = ("connection.py", "downloads.py", "spool.py", "store.py", "atomic.py")
left = int(sys.argv[3])
def count_down(frame, event, arg):
    global left
    name = frame.f_code.co_filename
    left -= "peerscope" in frame.f_globals.get("__name__", "") and name.endswith(STEPS)
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)
sys.settrace(count_down)
crawl(Workspace(sys.argv[1]), [sys.argv[2]], CrawlConfig())
print(-left)
"""


@pytest.mark.parametrize("year", [V1, V2])
@pytest.mark.long
def test_killed_at_20_seeded_points_a_rerun_ends_the_same_and_downloads_nothing_twice(
    scene, tmp_path, year
):
    site, standin, expected, _ = scene(year)

    def attempt(corpus, calls):
        words = ["-c", KILLER, corpus.workspace.root, site.group, calls]
        return python(*words, **standin.environment())

    calls = int(attempt(new_corpus(tmp_path / "counted"), -1).stdout)
    for point in random.Random(year).sample(range(1, int(calls * 0.95)), 20):
        corpus = new_corpus(tmp_path / f"killed-{point}")
        standin.log.clear()
        assert attempt(corpus, point).returncode == -signal.SIGKILL
        on_disk = {
            f.revision or f.paper
            for p in Download.find_leftovers(corpus.workspace.incoming)
            for f, _ in p.pdfs()
        }
        # A transfer that the kill cut off never arrived. It alone may be asked for again.
        last = standin.log[-1][0] if standin.log else None
        cut_off = set(last.ids) - on_disk if last and last.path in FILES else set()
        assert run(corpus, site).problems == []
        assert_same_tables(facts(corpus), expected)
        assert {paper for paper, times in times_served(standin).items() if times > 1} <= cut_off
