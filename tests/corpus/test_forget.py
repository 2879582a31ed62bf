"""`forget` erases from everything in the workspace, and survives being interrupted."""

import json
import random
import shutil
import signal
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from helpers import (
    column,
    comment,
    files_in,
    markdown,
    peerscope,
    python,
    review,
    submission,
    write,
    write_notes,
)
from peerscope import Corpus, PeerscopeError
from peerscope.corpus.forgetting.run import forget
from peerscope.corpus.record.backup import verify
from peerscope.reports.export import ExportOptions, export
from peerscope.reports.spreadsheets import write_sheet

PAPER, REVIEW, OTHER = "aB3dE5gH7j", "Qw9ertZ1x", "aB3dE5gH7jk"


def files_containing(root, *needles):
    names = []
    for path, content in files_in(root).items():
        if path.suffix == ".parquet":
            content = pd.read_parquet(path).to_csv().encode()
        elif path.suffix == ".xlsx":
            content = pd.read_excel(path).to_csv().encode()
        content = content.replace(OTHER.encode(), b"")
        if any(needle.encode() in content for needle in needles):
            names.append(path.name)
    return names


@pytest.fixture
def filled(corpus, tmp_path):
    notes = [submission(PAPER), review(REVIEW, PAPER, 5, text="A telling remark.")]
    notes += [submission(OTHER), review("kept", OTHER, 6)]
    papers = [write(tmp_path / f"{id_}.md", markdown(f"On {id_}")) for id_ in (PAPER, OTHER)]
    corpus.import_paths(write_notes(tmp_path / "notes.jsonl", *notes), *papers, venue="iclr2021")
    export(corpus, corpus.workspace.exports / "all", ExportOptions("csv", full_texts=True))
    export(corpus, corpus.workspace.root / "mine", ExportOptions("parquet"))
    return corpus


def test_it_erases_every_trace_and_later_imports_leave_it_out(corpus, tmp_path):
    notes = write_notes(
        tmp_path / "notes.jsonl", submission("secret"), review("r", "secret", 5), submission("b")
    )
    by_title = write(tmp_path / "titles.csv", "title,decision\nThe paper secret,accept")
    paper = write(tmp_path / "secret.md", markdown("A secret title"))
    corpus.import_paths(notes, by_title, paper, venue="iclr2021")
    [sha256] = corpus.view("latest").documents["sha256"]
    assert corpus.forget("secret") == 4
    with closing(sqlite3.connect(corpus.workspace.record / "record.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM versions").fetchone() == (1,)
    assert corpus.extraction.documents([sha256]) == {}
    corpus.import_paths(paper, venue="iclr2022")
    corpus.import_paths(notes, by_title, paper, venue="iclr2021")
    assert corpus.table("papers")["paper_id"].tolist() == ["b"]
    assert corpus.table("notices").empty
    assert files_containing(corpus.workspace.root, "secret", sha256) == []


def test_a_review_goes_without_its_paper_and_its_replies_are_named(corpus, tmp_path):
    notes = [submission("a"), review("r", "a", 5), review("s", "a", 6, number=2)]
    corpus.import_paths(write_notes(tmp_path / "notes.jsonl", *notes, comment("c", "a", "r")))
    result = json.loads(peerscope("forget", "r", "--json", "-w", corpus.workspace.root).stdout)
    assert (result["erased"], result["replies"]) == (1, ["c"])
    assert column(corpus.table("ratings"), "review_id", "rating") == {"s": 6}
    assert corpus.forget("r") == 0
    with pytest.raises(PeerscopeError, match="no note or paper"):
        corpus.forget("never-there")


def test_it_reaches_exports_sheets_and_logs_and_names_the_users_own_files(filled):
    workspace, root = filled.workspace, filled.workspace.root
    codes = {"r1-001": {"review_id": REVIEW}, "r1-002": {"review_id": "kept"}}
    write(workspace.sheets / "1.json", json.dumps({"codes": codes}))
    sheet = pd.DataFrame({"code": list(codes), "text": ["A telling remark.", "Sound work."]})
    write_sheet(sheet, workspace.exports / "sheet.xlsx")
    sheet.to_csv(workspace.exports / "filled.csv", sep=";", index=False, encoding="utf-8-sig")
    write(workspace.reports / "cases.html", f"<img src='data:...'> {PAPER}")
    log = write(root / "logs" / "worker.log", f"Fetched {PAPER} and {OTHER}\n")
    user_file = write(root / "my-notes.txt", f"Look at {REVIEW} again.")
    [kept] = filled.table("files").query("paper_id == @OTHER")["sha256"]

    assert forget(workspace, PAPER).still_in == [str(user_file)]
    assert files_containing(root, PAPER, REVIEW, "telling remark") == [user_file.name]
    assert log.read_text() == f"Fetched (erased) and {OTHER}\n"
    assert pd.read_excel(workspace.exports / "sheet.xlsx")["code"].tolist() == ["r1-002"]
    assert pd.read_parquet(root / "mine" / "reviews.parquet")["review_id"].tolist() == ["kept"]
    for listed in json.loads((root / "exports/all/datapackage.json").read_text())["resources"]:
        assert len(pd.read_csv(root / "exports/all" / listed["path"])) == listed["rows"]
    assert "| `reviews.csv` | 1 |" in (root / "exports/all/README.md").read_text()
    assert filled.extraction.missing([kept]) == []


def test_it_deletes_no_file_but_the_items_own_and_verify_finds_the_stray(filled):
    stray = filled.record.files.path(filled.record.files.put(b"From a newer copy of the record"))
    filled.forget(PAPER)
    assert [problem.file for problem in verify(filled.workspace).problems] == [str(stray)]
    assert len(list(filled.record.files.paths())) == 2


KILLER = """
import os, signal, sys
from peerscope import Corpus
from peerscope.corpus.forgetting.run import forget
workspace, left = Corpus(sys.argv[1]).workspace, int(sys.argv[2])
def count_down(frame, event, arg):
    global left
    left -= "peerscope" in frame.f_code.co_filename
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)
sys.settrace(count_down)
forget(workspace, sys.argv[3])
print(-left)
"""


@pytest.mark.long
def test_an_erasure_that_is_killed_at_any_point_is_finished_later(filled, tmp_path):
    def attempt(calls):
        copy = shutil.copytree(filled.workspace.root, tmp_path / f"after{calls}")
        return Corpus(copy), python("-c", KILLER, copy, calls, PAPER)

    calls, finished_by = int(attempt(-1)[1].stdout), set()
    for point in [5, *random.Random(0).sample(range(6, calls - 9), 6), calls // 12, calls // 8]:
        survivor, done = attempt(point)
        assert done.returncode == -signal.SIGKILL
        has_begun = survivor.record.erasure_plan_path.exists()
        assert bool(verify(survivor.workspace).problems) == has_begun
        words = ["status"] if has_begun and point % 2 else ["forget", PAPER]
        finished_by.add((has_begun, words[0]))
        peerscope(*words, "-w", survivor.workspace.root)
        assert files_containing(survivor.workspace.root, PAPER, REVIEW) == []
        assert verify(survivor.workspace).problems == []
    assert {(False, "forget"), (True, "forget"), (True, "status")} == finished_by
