"""The native reader and the anonymiser on real ICLR papers."""

import csv
import re

import pytest

from helpers import DATA, REPOSITORY
from peerscope import anonymise, read_document
from peerscope.documents.authors import author_block

pytestmark = pytest.mark.real_data
PAPERS = (DATA / "papers").resolve()


@pytest.fixture(scope="module")
def documents():
    return {path: read_document(path) for path in PAPERS.glob("*/pdfs/*.pdf")}


def labelled(documents, folder):
    with (PAPERS / folder / "labels.csv").open(encoding="utf-8") as file:
        return [(row, documents[PAPERS / folder / row["file"]]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("held_out", [False, True])
def test_the_counts_are_those_of_the_latex_source_and_its_anchors(documents, monkeypatch, held_out):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    import exactness

    shares = {
        n: a / b for n, (a, b) in exactness.count_correct(documents, held_out=held_out).items()
    }
    assert {name for name, least in exactness.TARGETS.items() if shares[name] < least} == set()


def test_nothing_identifying_is_left_in_the_text(documents):
    identifying = re.compile(
        r"conference paper at|double-blind review|https?:|www\.|github\.(com|io)|4open"
        r"|\w@[a-z]+\.[a-z]|acknowledge?ments\b|we (would like to )?thank|\b0\d\d 0\d\d\b",
        re.IGNORECASE,
    )
    leaks = {p.name: m[0] for p, d in documents.items() if (m := identifying.search(anonymise(d)))}
    assert len(documents) == 104 and leaks.keys() <= {"iclr2026_template.pdf"}


def test_no_full_name_of_an_author_is_left(documents):
    named = [
        d for row, d in labelled(documents, "iclr2025_after_decision") if row["anonymous"] == "0"
    ]
    for document in named:
        names = re.findall(r"[A-Z][a-z]+ [A-Z][a-z]+", author_block(document.blocks)[0])
        assert names and not [name for name in names if name in anonymise(document, appendix=True)]


def test_exactly_the_camera_ready_papers_are_late(documents):
    after = labelled(documents, "iclr2025_after_decision")
    assert [row["label"] for row, document in after if document.cues] == ["accept"] * 18
    assert not any(document.cues for _, document in labelled(documents, "iclr2025_as_submitted"))


def test_nearly_every_float_has_a_box_and_nearly_every_citation_a_reference(documents):
    floats = [b for d in documents.values() for b in d.blocks if b.kind in ("figure", "table")]
    citations = [citation for document in documents.values() for citation in document.citations]
    assert sum(block.box is not None for block in floats) > 0.98 * len(floats)
    assert sum(citation.reference is not None for citation in citations) > 0.95 * len(citations)
