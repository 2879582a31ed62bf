"""A damaged record is refused, a damaged cache is rebuilt, and a disk's trouble is named."""

import json
import os
import resource
import shutil
import subprocess

import pytest

from helpers import (
    all_tables,
    assert_same_tables,
    command,
    environment,
    files_in,
    labelled_folder,
    peerscope,
    review,
    submission,
    write_notes,
)
from peerscope import Corpus, PeerscopeError
from peerscope.core.cache import StageCache
from peerscope.corpus.record import schema
from peerscope.corpus.record.backup import verify
from peerscope.corpus.record.entries import Kind, Sighting, SourceInfo
from peerscope.features.table import FeatureStore


@pytest.fixture
def filled(corpus, tmp_path):
    notes = write_notes(tmp_path / "n.jsonl", submission("a"), review("r", "a", 5, readers=[]))
    papers = labelled_folder(tmp_path / "papers", 2021, papers=4)
    corpus.import_paths(papers, notes, venue="iclr2021")
    return corpus


def emptied(path):
    os.truncate(path, 0)


def cut(path):
    os.truncate(path, min(5000, path.stat().st_size // 2))


def zeroed(path):
    path.write_bytes(bytes(path.stat().st_size))


def flipped(path):
    """Change a byte in every 50, past the header and before the footer."""
    content = bytearray(path.read_bytes())
    start, end = (4200, len(content)) if path.suffix == ".sqlite" else (30, len(content) // 8)
    content[start:end:50] = bytes(byte ^ 0xFF for byte in content[start:end:50])
    path.write_bytes(content)


def replaced_by_a_new_one(path):
    path.unlink()
    schema.connect(path, writes=True).close()


@pytest.mark.parametrize("damage", [emptied, cut, zeroed, os.unlink, replaced_by_a_new_one])
def test_a_damaged_record_never_passes_for_a_new_workspace(filled, tmp_path, damage):
    root = filled.workspace.root
    damage(root / "record" / "record.sqlite")

    def stored():
        return files_in(root / "record" / "files") | files_in(root / "tables")

    before = stored()
    for words in (["status"], ["import", tmp_path / "n.jsonl"], ["forget", "r"]):
        assert "from a backup" in peerscope(*words, "-w", root, status=2).stderr
    peerscope("backup", tmp_path / "copy", "-w", root, status=2)
    with pytest.raises(PeerscopeError, match="from a backup"):
        Corpus(root).table("papers")
    assert stored() == before


def test_a_failed_batch_leaves_no_file_behind(filled):
    kept = next(filled.record.files.paths()).read_bytes()

    def fail():
        with filled.record.batch("it fails") as batch:
            for content in (kept, b"new"):
                batch.add(Sighting(Kind.FILE, {}, SourceInfo(), "iclr2021", "a", "a"), content)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert (verify(filled.workspace).problems, len(list(filled.record.files.paths()))) == ([], 4)


@pytest.mark.parametrize("damage", [emptied, cut, zeroed, flipped, os.unlink])
def test_damaged_tables_and_caches_are_rebuilt(filled, damage):
    def read():
        corpus = Corpus(filled.workspace.root)
        store, documents = FeatureStore(corpus), corpus.view("latest").documents
        texts, features = store.texts(documents["sha256"]), store.features(documents)
        return all_tables(corpus) | {"documents": documents, "texts": texts, "features": features}

    before, root = read(), filled.workspace.root
    files = [*root.rglob("*.parquet"), *root.glob("cache/stages/*.sqlite")]
    for path in files:
        damage(path)
    assert_same_tables(read(), before)


def test_a_cache_that_is_damaged_between_two_writes_takes_the_second(corpus):
    cache = StageCache(corpus.workspace, "stage", 1)
    assert list(cache.map_texts(["a", "b"], str.upper, "Working")) == ["A", "B"]
    cut(next(corpus.workspace.cache.glob("stages/*")))
    cache.put({"key": 1})
    assert cache.get(["key"]) == {"key": 1}


def limited(*words, status=0, largest_file=resource.RLIM_INFINITY):
    """Run a command for which the permissions of files hold, even under root."""
    dropped = ["setpriv", "--bounding-set=-dac_override,-fowner", "--inh-caps=-all"]
    done = subprocess.run(
        (dropped if os.geteuid() == 0 else []) + command(*words),
        env=environment(),
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file,) * 2),
    )
    assert done.returncode == status, done.stderr
    return done


def test_a_read_only_workspace_is_read_with_its_log_and_without_its_tables(filled, tmp_path):
    more, root = write_notes(tmp_path / "more.jsonl", submission("b")), tmp_path / "frozen"
    with filled.record.snapshot() as snapshot:  # A reader keeps the next batch in the log.
        snapshot.last_batch()
        filled.import_paths(more)
        shutil.copytree(filled.workspace.root, root, ignore=shutil.ignore_patterns("*-shm"))
    shutil.rmtree(root / "tables")
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    try:
        status = json.loads(limited("status", "--json", "-w", root).stdout)
        assert status["venues"]["iclr2021"]["papers"] == 6
        assert "is whole, to batch 2" in limited("verify", "-w", root).stdout
        assert "with 4 new files" in limited("backup", tmp_path / "copy", "-w", root).stdout
        assert "it is read-only" in limited("import", more, "-w", root, status=2).stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", root], check=True)


def test_a_full_disk_is_named_and_the_workspace_is_still_read(filled, tmp_path):
    more, root = write_notes(tmp_path / "more.jsonl", submission("b")), filled.workspace.root
    shutil.rmtree(root / "tables" / "reviews")
    for words in (["import", more], ["backup", tmp_path / "copy"]):
        refused = limited(*words, "-w", root, status=2, largest_file=1000)
        assert "the disk is full" in refused.stderr
    status = json.loads(limited("status", "--json", "-w", root, largest_file=1000).stdout)
    assert status["venues"]["iclr2021"]["papers"] == 5
    assert verify(filled.workspace).problems == []
