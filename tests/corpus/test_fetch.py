import json
import os
import socket
import subprocess

import pytest

from helpers import SHARED_SERVERS, column, python, write
from mirrors import Link, Mirrors
from peerscope import Corpus, PeerscopeError
from peerscope.corpus.fetch import git
from peerscope.corpus.fetch.catalogue import fetched_names, public_sources, read_catalogue
from peerscope.corpus.fetch.run import fetch
from peerscope.corpus.status import venue_statuses
from peerscope.reports import corpus_plots
from public_sources import PAPERS, all_files, forum

FILES = all_files()


def use(mirrors, monkeypatch, base=None):
    for name, value in mirrors.environment(base).items():
        monkeypatch.setenv(name, value)
    for source in read_catalogue():
        monkeypatch.setitem(source, "commit", mirrors.commits.get(source["name"], source["commit"]))


def publish(mirrors, *names):
    for name in names:
        mirrors.publish(name, FILES[name].items())
    return mirrors


def run(mirrors, *words, status=0, base=None):
    done = python(*mirrors.command(*words)[1:], **SHARED_SERVERS | mirrors.environment(base))
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done


@pytest.fixture
def mirrors(tmp_path):
    return Mirrors(tmp_path / "mirrors")


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fetched")
    with pytest.MonkeyPatch.context() as monkeypatch:
        use(publish(Mirrors(folder / "mirrors"), *FILES), monkeypatch)
        result = fetch(corpus := Corpus(folder / "workspace"))
    assert result.problems == [] and result.fetched == [s.name for s in public_sources()]
    return corpus


def test_every_source_imports_in_its_own_layout(everything):
    counts = {
        venue[4:]: (status.papers, status.accepted, status.reviews, status.documents)
        for venue, status in venue_statuses(everything).items()
    }
    assert counts == {
        "2017": (12, 6, 0, 0),
        "2018": (12, 6, 0, 12),
        "2019": (12, 6, 36, 12),
        "2020": (12, 6, 36, 0),
        "2021": (12, 6, 36, 0),
        "2022": (12, 6, 0, 12),
        "2023": (12, 6, 36, 0),
        "2024": (12, 6, 33, 2),
        "2025": (12, 6, 0, 0),
        "2026": (12, 6, 36, 0),
        "2027": (12, 0, 0, 0),
    }
    assert not (everything.workspace.cache / "downloads").exists()


@pytest.mark.parametrize("year", [2019, 2020, 2021, 2023, 2024])
def test_first_ratings_find_their_reviews(everything, year):
    threads = everything.table("threads", f"iclr{year}")
    risen = threads[threads["rating_latest"] != threads["rating_initial"]]
    assert set(risen["review_id"]) == {f"Re{year}n{n}r2" for n in range(1, PAPERS, 2)}
    assert set(zip(risen["rating_initial"], risen["rating_latest"], strict=True)) == {(5, 6)}


def test_texts_join_their_papers_by_name_or_by_title(everything):
    files = everything.table("files")
    kinds = files.groupby(["venue", "format", "phase", "cut_after_references"]).size()
    assert kinds.to_dict() == {
        ("iclr2018", "text", "submission", False): 12,
        ("iclr2019", "text", "submission", False): 12,
        ("iclr2022", "markdown", "submission", True): 12,
        ("iclr2024", "markdown", "decision", True): 2,
    }
    assert set(files["paper_id"][files["venue"] == "iclr2024"]) == {forum(2024, 0), forum(2024, 1)}


def test_the_accepted_lists_decide_the_other_papers(everything):
    labels = column(everything.view("latest").outcomes, "paper_id", "label")
    for year, expected in (
        (2024, "desk_reject accept withdrawn accept reject"),
        (2025, "withdrawn accept reject accept reject"),
        (2026, "withdrawn accept reject accept reject"),
        (2027, "undecided undecided undecided undecided undecided"),
    ):
        assert [labels[forum(year, n)] for n in range(5)] == expected.split()
    assert everything.table("papers").query("withdrawn")["decision"].isna().all()


def test_the_report_shows_no_rebuttal_in_the_frozen_year(everything, monkeypatch):
    monkeypatch.setattr(corpus_plots, "_MIN_POINT_PAPERS", 1)
    names = {venue: venue for venue in everything.venues()}
    shifts, decisions = corpus_plots.rating_plots(everything, names, flags="")
    assert b"iclr2024" in shifts.render("svg") and b"iclr2026" not in shifts.render("svg")
    assert b"iclr2026" in decisions.render("svg")


def test_abstracts_and_ratings_keep_their_phase(everything):
    early = everything.view("submission").papers.dropna(subset="abstract")
    assert early["venue"].value_counts()["iclr2026"] == PAPERS - 1  # One was edited later.
    assert not {"iclr2024", "iclr2025"} & set(early["venue"])
    late = everything.table("papers", "iclr2025").iloc[0]
    assert [*late[["title", "abstract", "area"]]] == [
        "Kites & Tides, Part 0 of 2025",
        "A kite's tail.",
        "kites",
    ]
    assert len(everything.view("review", "iclr2027").ratings) == 3 * PAPERS


def test_a_failed_source_is_named_and_later_fetched_alone(mirrors, tmp_path):
    words = ("fetch", "decisions-2023", "ratings-2027", "--workspace", tmp_path / "w", "--json")
    first = run(publish(mirrors, "decisions-2023"), *words, status=1)
    assert first.stderr.startswith("Fetching 2 sources from GitHub: 15 MB")
    assert "none stated: decisions-2023" in first.stderr.partition("[1/2]")[0]
    assert "ratings-2027: not fetched from https://github.com/shiqiangw/" in first.stderr
    assert json.loads(first.stdout)["fetched"] == ["decisions-2023"]
    listed = json.loads(run(mirrors, "fetch", "--list", *words[3:]).stdout)["sources"]
    assert [source["name"] for source in listed if source["fetched"]] == ["decisions-2023"]
    assert all({"repository", "commit", "paths", "licence"} <= source.keys() for source in listed)
    second = json.loads(run(publish(mirrors, "ratings-2027"), *words).stdout)
    assert (second["fetched"], second["held"]) == (["ratings-2027"], ["decisions-2023"])


def test_only_the_pinned_commit_is_taken(mirrors, corpus, monkeypatch):
    use(publish(mirrors, "decisions-2023"), monkeypatch)
    mirrors.publish("decisions-2023", [("iclr/iclr2023.json", [{"id": "x", "status": "Oral"}])])
    assert fetch(corpus, ["decisions-2023"]).problems == []
    assert len(corpus.table("papers")) == PAPERS
    result = fetch(corpus, ["decisions-2017-2022"])  # That repository lacks the real commit.
    assert result.failed == ["decisions-2017-2022"] and "33f9884e" in result.problems[0].message


def test_an_undone_source_is_missing_again_and_a_fetched_one_needs_no_network(
    mirrors, corpus, monkeypatch, closed_port
):
    use(publish(mirrors, "decisions-2023"), monkeypatch)
    fetch(corpus, ["decisions-2023"])
    use(mirrors, monkeypatch, closed_port)
    assert fetch(corpus, ["decisions-2023"]).problems == []
    [problem] = fetch(corpus, ["decisions-2023", "ratings-2022", "ratings-2023"]).problems
    assert str(problem).startswith("ratings-2022, ratings-2023: not fetched, since GitHub can't")
    corpus.undo()
    assert fetched_names(corpus.record, public_sources()) == set()


def test_nothing_is_run_and_no_link_is_followed(mirrors, corpus, monkeypatch, tmp_path):
    secret = write(tmp_path / "home" / "Secret0001.json", json.dumps([{"title": "A secret"}]))
    folder = "data/iclr2024/rebuttals"
    mirrors.publish(
        "threads-2024",
        [
            *FILES["threads-2024"].items(),
            (f"{folder}/Secret0001.json", Link(secret)),
            (f"{folder}/home", Link(secret.parent)),
            (".gitattributes", "* filter=trap\n"),
            (f"{folder}/.gitattributes", "* filter=trap\n"),
        ],
    )
    use(mirrors, monkeypatch)
    ran = tmp_path / "ran"
    write(tmp_path / "hooks" / "post-checkout", f"#!/bin/sh\ntouch {ran}\n").chmod(0o755)
    settings = f"[filter 'trap']\nsmudge = touch {ran}\n[core]\nhooksPath = {tmp_path}/hooks\n"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write(tmp_path / "c", settings.replace("'", '"'))))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "another"))
    result = fetch(corpus, ["threads-2024"])
    assert result.problems == [] and len(corpus.table("papers")) == PAPERS
    assert not ran.exists() and not (tmp_path / "another").exists()


def test_only_the_files_of_the_source_are_downloaded(mirrors, monkeypatch, tmp_path):
    mirrors.publish("decisions-2023", [("a/b.json", "{}"), ("a/c.json", "[]"), ("b/a/b.json", "1")])
    [source] = public_sources(["decisions-2023"])
    repository = mirrors.folder / source.repository
    # The server loses a file that nobody needs, so a download of the whole commit would fail.
    unneeded = subprocess.check_output(["git", "hash-object", "--stdin"], input=b"[]").decode()
    (repository / "objects" / unneeded[:2] / unneeded[2:].strip()).unlink()
    use(mirrors, monkeypatch)
    (copy := tmp_path / "copy").mkdir()
    git.download(source.repository, mirrors.commits[source.name], ["a/b.json"], copy)
    assert [path.relative_to(copy).as_posix() for path in sorted(copy.rglob("*"))] == [
        "a",
        "a/b.json",
    ]


def test_a_broken_file_is_named_by_its_repository_and_the_rest_is_kept(
    mirrors, corpus, monkeypatch
):
    mirrors.publish(
        "reviews-2023", [*FILES["reviews-2023"].items(), ("data/iclr2023/reviews/x.json", '[{"i')]
    )
    use(mirrors, monkeypatch)
    [problem] = fetch(corpus, ["reviews-2023"]).problems
    assert problem.file == "songxxzp/openreviewer/data/iclr2023/reviews/x.json"
    assert len(corpus.table("reviews")) == 3 * PAPERS


def test_a_source_that_came_in_part_is_kept_and_fetched_again(mirrors, corpus, monkeypatch):
    name = "submissions-2018"
    mirrors.publish(name, [("notes.json", FILES[name]["notes.json"])])
    use(mirrors, monkeypatch)
    for _ in range(2):
        result = fetch(corpus, [name])
        assert result.failed == [name] and len(corpus.table("papers")) == PAPERS
        assert [p.file for p in result.problems] == [name, "Smerity/search_iclr_2018/text/papers"]
    use(publish(mirrors, name), monkeypatch)
    assert fetch(corpus, [name]).fetched == [name] and len(corpus.table("files")) == PAPERS


def test_a_table_of_a_source_names_no_file_on_the_disk(mirrors, corpus, monkeypatch, tmp_path):
    private = write(tmp_path / "draft.md", "# A private draft\n\nIt is not for the record.\n")
    rows = [{"id": "x", "title": "Kites", "status": "Oral", "path": str(private)}]
    mirrors.publish("decisions-2023", [("iclr/iclr2023.json", rows)])
    use(mirrors, monkeypatch)
    assert fetch(corpus, ["decisions-2023"]).problems == [] and corpus.table("files").empty


def test_a_source_without_ids_says_which_other_it_needs(mirrors, corpus, monkeypatch):
    use(publish(mirrors, "decisions-2025", "abstracts-2024-2025"), monkeypatch)
    assert "also fetch abstracts-2024-2025" in fetch(corpus, ["decisions-2025"]).remarks[-1]
    assert fetch(corpus, ["decisions-2025", "abstracts-2024-2025"]).remarks == []


def test_a_connection_that_is_lost_on_the_way_is_tried_once(
    mirrors, corpus, monkeypatch, closed_port
):
    names = ["decisions-2023", "ratings-2022", "ratings-2023"]
    use(publish(mirrors, *names), monkeypatch)
    download, tried = git.download, []

    def lose_the_network(repository, *rest):
        tried.append(repository)
        use(mirrors, monkeypatch, closed_port)
        download(repository, *rest)

    monkeypatch.setattr(git, "download", lose_the_network)
    assert fetch(corpus, names).failed == names and len(tried) == 1


def test_no_network_gets_one_message(mirrors, tmp_path, closed_port):
    words = ("run", "--public", "--workspace", tmp_path / "w")
    done = run(mirrors, *words, status=2, base=closed_port)
    assert done.stderr.count("Error:") == done.stderr.count("127.0.0.1 port") == 1
    assert "GitHub can't be reached" in done.stderr


def test_a_server_that_never_answers_is_given_up(mirrors, corpus, monkeypatch):
    monkeypatch.setattr(git, "PROBE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use(mirrors, monkeypatch, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(PeerscopeError, match=r"can't be reached.*no answer within"):
            fetch(corpus, ["decisions-2023"])


def test_a_wrong_name_and_a_missing_git_are_named(corpus, monkeypatch):
    with pytest.raises(PeerscopeError, match=r"named forums\. There are: .*forums-2026"):
        fetch(corpus, ["forums"])
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(PeerscopeError, match="needs git"):
        fetch(corpus)


@pytest.mark.flow
def test_run_public_fetches_and_runs_the_studies(mirrors, tmp_path):
    done = run(publish(mirrors, *FILES), "run", "--public", "--workspace", tmp_path / "w", "--json")
    outcome = json.loads(done.stdout)
    assert len(outcome["fetch"]["fetched"]) == len(FILES) and outcome["lacking"] == {}
    metrics = {name for study in outcome["runs"] for name in study["metrics"]}
    assert {"word_count_auc", "score_accuracy", "rise_auc"} <= metrics


@pytest.mark.flow
def test_run_public_names_the_failed_sources_when_the_rest_allows_no_study(mirrors, tmp_path):
    words = ("run", "--public", "--workspace", tmp_path / "w")
    done = run(publish(mirrors, "ratings-2027"), *words, status=1)
    assert "Failed: decisions-2017-2022," in done.stdout and "study did not run" in done.stdout
