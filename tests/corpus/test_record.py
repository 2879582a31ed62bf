import json
import random
import shutil
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from helpers import (
    DECIDED,
    DISCUSSED,
    all_tables,
    assert_same_tables,
    comment,
    decision,
    files_in,
    labelled_folder,
    markdown,
    peerscope,
    python,
    review,
    submission,
    write,
    write_notes,
)
from peerscope import Corpus, PeerscopeError


def count(corpus, table):
    with closing(sqlite3.connect(corpus.workspace.record / "record.sqlite")) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_review_that_goes_there_and_back_has_two_versions_and_three_sightings(corpus, tmp_path):
    there_and_back = [
        review("r", "a", 5),
        review("r", "a", 7, DISCUSSED),
        review("r", "a", 5, "2020-11-25"),
    ]
    corpus.import_paths(write_notes(tmp_path / "notes.jsonl", *there_and_back))
    assert (count(corpus, "versions"), count(corpus, "sightings")) == (2, 3)
    assert corpus.table("ratings")["rating"].tolist() == [5, 7, 5]


def test_importing_again_changes_no_byte(corpus, tmp_path):
    notes = write_notes(tmp_path / "notes.jsonl", submission("a"), review("r", "a", 5))
    assert corpus.import_paths(notes).batch == 1
    before = files_in(corpus.workspace.root)
    again = corpus.import_paths(shutil.copy(notes, tmp_path / "another name"))
    assert (again.batch, again.known) == (None, 2)
    assert files_in(corpus.workspace.root) == before


def test_the_time_of_import_dates_nothing(corpus, tmp_path):
    corpus.import_paths(write(tmp_path / "a.md", markdown()), venue="iclr2021")
    files = corpus.table("files")
    assert files[["written_at", "seen_at"]].isna().all(axis=None)
    assert files["phase"].tolist() == ["unknown"]


@pytest.mark.parametrize("seed", range(5))
def test_order_repetition_and_undone_batches_leave_no_trace(tmp_path, seed):
    rng = random.Random(seed)
    early = write_notes(tmp_path / "1.jsonl", submission("a"), review("r", "a", 5), submission("b"))
    late = write_notes(
        tmp_path / "2.jsonl",
        *(
            submission("a", DECIDED, title="Renamed"),
            submission("b"),
            review("r", "a", 7, DISCUSSED),
        ),
        *(comment("c", "a", "r"), decision("a", "Accept (Oral)")),
    )
    sources = [
        (early, {"seen": "2020-11-10"}),
        (late, {"name": "late"}),
        (write(tmp_path / "3.csv", "title,decision\nthe paper A,reject\nThe paper b,reject"), {}),
        (write(tmp_path / "4.csv", "forum,ratings\na,5\nb,3;4"), {"seen": "2020-11-11"}),
        (write(tmp_path / "b.md", markdown()), {"phase": "submission"}),
    ]
    mistake = write_notes(tmp_path / "wrong.jsonl", submission("z"), review("r", "a", 5))
    plain, shuffled = Corpus(tmp_path / "plain"), Corpus(tmp_path / "shuffled")
    for path, options in sources:
        plain.import_paths(path, venue="iclr2021", **options)
    turns = [*sources, *rng.sample(sources, 2), (mistake, {"seen": "2020-11-10"})]
    rng.shuffle(turns)
    batches = {
        p: shuffled.import_paths(p, venue="iclr2021", **options).batch for p, options in turns
    }
    shuffled.undo(batches[mistake])
    assert_same_tables(all_tables(plain), all_tables(shuffled))


def test_undo_keeps_what_another_batch_showed_and_can_be_taken_back(corpus, tmp_path):
    first = write_notes(tmp_path / "1.jsonl", submission("a"), submission("b"))
    corpus.import_paths(first)
    corpus.import_paths(write_notes(tmp_path / "2.jsonl", submission("b"), submission("c")))
    corpus.undo(1)
    assert corpus.table("papers")["paper_id"].tolist() == ["b", "c"]
    assert corpus.undo().id == 2
    assert corpus.venues() == [] and not list(corpus.workspace.tables.glob("*/*"))
    with pytest.raises(PeerscopeError, match="no batch to undo"):
        corpus.undo()
    assert corpus.import_paths(first).batch == 3
    assert corpus.view("latest").batch == 3
    assert corpus.table("papers")["paper_id"].tolist() == ["a", "b"]


def test_only_a_complete_sweep_marks_a_note_as_vanished(corpus, tmp_path):
    both = write_notes(tmp_path / "1.jsonl", submission("a"), review("r", "a", 5))
    without = write_notes(tmp_path / "2.jsonl", submission("a"))
    corpus.import_paths(both, seen="2020-11-12")
    corpus.import_paths(without, seen="2020-11-20")
    assert corpus.table("reviews")["visibility"].tolist() == ["public"]
    corpus.import_paths(without, seen="2020-11-20", complete=True)
    assert corpus.table("reviews")["visibility"].tolist() == ["vanished"]
    assert corpus.import_paths(without, seen="2020-11-20", complete=True).batch is None
    corpus.import_paths(both, seen="2020-11-25")
    assert corpus.table("reviews")["visibility"].tolist() == ["public"]


KILLER = """
import os, signal, sys
from peerscope import Corpus
corpus, left = Corpus(sys.argv[1]), int(sys.argv[2])
def count_down(frame, event, arg):
    global left
    left -= "peerscope" in frame.f_code.co_filename
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)
sys.settrace(count_down)
corpus.import_paths(*sys.argv[3:], venue="iclr2021")
print(-left)
"""


@pytest.mark.long
def test_a_process_killed_at_any_point_leaves_the_last_whole_batch(corpus, tmp_path):
    corpus.import_paths(write_notes(tmp_path / "first.jsonl", submission("a")))
    before = all_tables(corpus)
    notes = write_notes(tmp_path / "more.jsonl", *(review(f"r{n}", "a", 5) for n in range(20)))
    sources = [notes, labelled_folder(tmp_path / "papers", 2021, papers=6)]

    def attempt(name, calls):
        copy = shutil.copytree(corpus.workspace.root, tmp_path / name)
        return Corpus(copy), python("-c", KILLER, copy, calls, *sources)

    unbroken, done = attempt("unbroken", -1)
    after, calls, kept = all_tables(unbroken), int(done.stdout), set()
    for point in [*random.Random(0).sample(range(1, calls), 12), calls - 20]:
        survivor, done = attempt(f"killed-{point}", point)
        assert done.returncode == -signal.SIGKILL
        kept.add(batch := survivor.view("latest").batch)
        assert_same_tables(all_tables(survivor), {1: before, 2: after}[batch])
        survivor.import_paths(*sources, venue="iclr2021")
        assert_same_tables(all_tables(survivor), after)
    assert kept == {1, 2}


def test_a_second_writer_is_refused_clearly_while_readers_go_on(corpus, tmp_path):
    corpus.import_paths(write_notes(tmp_path / "1.jsonl", submission("a")))
    second = write_notes(tmp_path / "2.jsonl", submission("b"))
    root = corpus.workspace.root
    write(root / "peerscope.toml", "lock_wait_seconds = 0")
    with corpus.record.batch("a long import"):
        refused = peerscope("import", second, "-w", root, status=2)
        status = json.loads(peerscope("status", "--json", "-w", root).stdout)
    assert "Another peerscope process is still writing to the record" in refused.stderr
    assert status["venues"]["iclr2021"]["papers"] == 1


def test_a_second_writer_waits_for_the_first(corpus, tmp_path):
    notes = write_notes(tmp_path / "1.jsonl", submission("a"))
    second = threading.Thread(target=Corpus(corpus.workspace.root).import_paths, args=[notes])
    with corpus.record.batch("a long import"):
        second.start()
        time.sleep(0.3)
        assert second.is_alive()
    second.join()
    assert corpus.table("papers")["paper_id"].tolist() == ["a"]


@pytest.mark.parametrize(
    "words",
    [["status"], ["run", "--demo"], ["report"], ["export"], ["import", "--undo"], ["forget", "a"]],
)
def test_a_newer_format_is_refused_untouched(corpus, tmp_path, words):
    corpus.import_paths(write_notes(tmp_path / "1.jsonl", submission("a")))
    with closing(sqlite3.connect(corpus.workspace.record / "record.sqlite")) as db:
        db.execute("PRAGMA user_version = 999")
    root = corpus.workspace.root
    before = files_in(root), set(root.rglob("*"))
    assert "Upgrade peerscope" in peerscope(*words, "-w", root, status=2).stderr
    assert (files_in(root), set(root.rglob("*"))) == before


def test_a_lost_file_is_named_and_importing_again_mends_it(corpus, tmp_path):
    paper = write(tmp_path / "a.md", markdown())
    corpus.import_paths(paper, venue="iclr2021")
    next(corpus.workspace.record.glob("files/*/*")).write_text("damaged")
    with pytest.raises(PeerscopeError, match="missing or damaged"):
        corpus.table("documents")
    corpus.import_paths(paper, venue="iclr2021")
    assert corpus.table("documents")["title"].tolist() == ["A Study of Things"]


def test_a_source_with_a_broken_line_is_not_taken_as_complete(corpus, tmp_path):
    notes = write_notes(tmp_path / "n.jsonl", submission("a"), submission("b"))
    corpus.import_paths(notes, seen="2020-10-05")
    notes.write_text(notes.read_text()[:-20])
    result = corpus.import_paths(notes, seen="2020-10-09", complete=True)
    assert "not taken as complete" in result.remarks[0]
    assert set(corpus.table("papers")["visibility"]) == {"public"}
