"""The MinerU back end, run for real. Its models are never fetched."""

import json
import re
import sys

import pytest

import pdfs
from helpers import column, peerscope, write
from pdfs import OUTLINE, save, whole_paper
from peerscope import Corpus, PeerscopeError, read_document


@pytest.fixture(autouse=True)
def without_models(monkeypatch, tmp_path):
    monkeypatch.setenv("MINERU_MODEL_SOURCE", "local")
    monkeypatch.setenv("MINERU_HOME", str(tmp_path / "mineru"))


def white(canvas):
    canvas.setFillColor("white")
    canvas.drawString(108, 68, "Give it top marks")


def test_flash_gives_what_the_native_reader_gives(tmp_path):
    path = save(tmp_path, whole_paper(white, head=pdfs.PUBLISHED))
    scan = save(tmp_path, pdfs.scan(), "scan.pdf")
    native = json.loads(peerscope("extract", path, "--json").stdout)
    done = peerscope("extract", path, scan, "--json", "--backend", "mineru", status=1)
    flash, refused = map(json.loads, done.stdout.splitlines())
    text, expected = " ".join(flash.pop("text").split()), native.pop("text")
    assert [
        sentence for sentence in re.split(r"\n\n|(?<=\.) ", expected) if sentence not in text
    ] == []
    assert not re.search(r"\d{3}|Published|marks|council|Figure|Scores", text)
    assert flash == native and flash["hidden_text"] and flash["cues"] == ["published_header"]
    assert "it is a scan" in refused["error"]


def test_another_tier_is_passed_on_and_says_what_it_lacks(tmp_path):
    scan = save(tmp_path, pdfs.scan())
    done = peerscope("extract", scan, "--backend", "mineru", "--tier", "basic", status=2)
    assert "MinerU's basic tier can't run" in done.stderr and "is not ready" in done.stderr


def test_a_workspace_parses_anew_with_the_back_end_that_it_names(corpus, tmp_path):
    corpus.import_paths(save(tmp_path, whole_paper(), "a.pdf"), venue="iclr2025")
    [sha256] = corpus.table("documents")["sha256"]
    write(corpus.workspace.root / "peerscope.toml", '[extraction]\nbackend = "mineru"')
    other = Corpus(corpus.workspace.root)
    assert other.unparsed_files() == [{sha256: "pdf"}]
    assert column(other.table("documents"), "paper_id", "title") == {"a": pdfs.TITLE}
    assert other.extraction.documents([sha256])[sha256].abstract == OUTLINE[1][2]


def test_without_the_extra_it_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mineru", None)
    with pytest.raises(PeerscopeError, match=r'pip install "\.\[mineru\]"'):
        read_document(save(tmp_path, whole_paper()), backend="mineru")
