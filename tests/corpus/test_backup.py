import json
import sqlite3
from contextlib import closing

import pytest

from helpers import all_tables, assert_same_tables, labelled_folder, peerscope, write
from peerscope import Corpus, PeerscopeError
from peerscope.core.workspace import Workspace
from peerscope.corpus.record.backup import back_up, verify
from peerscope.corpus.record.entries import Kind, Sighting, SourceInfo


@pytest.fixture
def filled(corpus, tmp_path):
    corpus.import_paths(labelled_folder(tmp_path / "papers", 2021, 6), venue="iclr2021")
    return corpus


def test_a_backup_in_the_middle_of_a_batch_is_the_last_whole_one(filled, tmp_path):
    before, copy = all_tables(filled), tmp_path / "copy"
    write(filled.workspace.root / "peerscope.toml", "lock_wait_seconds = 5")
    with filled.record.batch("under way") as batch:
        batch.add(
            Sighting(Kind.FILE, {"format": "markdown"}, SourceInfo(), "iclr2021", "x", "x"), b"#"
        )
        done = peerscope("backup", copy, "-w", filled.workspace.root, "--json")
    assert json.loads(done.stdout) == {"batches": 1, "files": 6, "problems": []}
    assert "is whole" in peerscope("verify", copy).stdout
    assert_same_tables(all_tables(Corpus(copy)), before)
    assert Workspace(copy).settings.lock_wait_seconds == 5
    assert back_up(filled.workspace, copy).files == 1
    filled.forget("p2021-0")
    back_up(filled.workspace, copy)
    assert verify(Workspace(copy)).files == len(list(copy.glob("record/files/*/*"))) == 6


def test_damage_is_found_and_never_replaces_a_good_backup(filled, tmp_path):
    back_up(filled.workspace, copy := tmp_path / "copy")
    next(filled.workspace.record.glob("files/*/*")).write_text("rot")
    assert "missing or damaged" in peerscope("verify", filled.workspace.root, status=1).stderr
    with closing(sqlite3.connect(filled.workspace.record / "record.sqlite")) as db, db:
        db.execute("UPDATE versions SET payload = x'00' WHERE id = 2")
    assert verify(filled.workspace).problems[0].message == "version 2 does not match its hash"
    with pytest.raises(PeerscopeError, match="damaged, and was not copied"):
        back_up(filled.workspace, copy)
    assert not verify(Workspace(copy)).problems


def test_a_folder_that_holds_something_else_is_left_alone(filled, tmp_path):
    back_up(filled.workspace, copy := tmp_path / "copy")
    (other := Corpus(tmp_path / "other")).import_paths(tmp_path / "papers", venue="iclr2022")
    for workspace, folder, message in (
        (other.workspace, copy, "which this record lacks"),
        (filled.workspace, tmp_path / "papers", "neither empty nor"),
        (filled.workspace, filled.workspace.root / "copy", "outside the workspace"),
        (Workspace(tmp_path / "none"), copy, "holds no record"),
    ):
        with pytest.raises(PeerscopeError, match=message):
            back_up(workspace, folder)
    assert Corpus(copy).venues() == ["iclr2021"]
