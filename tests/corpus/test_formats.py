"""Records written by earlier releases. A fixture is never made again: a new format adds its own."""

import shutil

import pytest

from helpers import REPOSITORY, column, submission, write_notes
from peerscope import Corpus
from peerscope.corpus.record.schema import FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_record_of_each_format_opens_whole(tmp_path, number):
    shutil.unpack_archive(REPOSITORY / f"tests/fixtures/record-format-{number}.tar.xz", tmp_path)
    corpus = Corpus(tmp_path)
    papers = corpus.table("papers")
    assert column(papers, "paper_id", "decision") == {"a": "accept", "gone": "reject"}
    assert column(papers, "paper_id", "visibility") == {"a": "public", "gone": "vanished"}
    assert corpus.table("ratings")["rating"].tolist() == [5, 7, 3, 4]
    assert corpus.view("submission").papers["abstract"][0] == "As submitted."
    assert corpus.view("review").documents["title"].tolist() == ["A Study of Things"]
    again = write_notes(tmp_path / "n.jsonl", submission("a"), submission("erased"))
    assert corpus.import_paths(again, seen="2020-11-10", name="forums").batch is None
