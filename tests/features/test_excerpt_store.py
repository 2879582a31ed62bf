import os
import shutil

import numpy as np
import pytest
from PIL import Image

from helpers import write
from pdfs import NAMED, PUBLISHED, TITLE, Paper, prose, whole_paper
from peerscope.documents.anonymise import anonymised_blocks
from peerscope.documents.excerpts import excerpts
from peerscope.documents.markdown import parse_markdown
from peerscope.documents.native.pdfium import open_pdf
from peerscope.documents.render import page_places
from peerscope.features.excerpt_store import ExcerptStore


def pictures(corpus, tmp_path, name, **files):
    for paper, content in files.items():
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in" / f"{paper}.pdf").write_bytes(content)
    write(tmp_path / "in" / "text.md", "# Words\n\n# Abstract\n\nNo more than words.\n")
    corpus.import_paths(tmp_path / "in", venue="iclr2025")
    documents = corpus.view("latest").documents
    return dict(
        zip(documents["paper_id"], ExcerptStore(corpus).pictures(documents, name), strict=True)
    )


def test_the_opening_ends_where_the_second_section_begins():
    parts = ["# A Title", "# Abstract", "In short.", "# 1 Why", "First.", "# Our contributions"]
    parts += ["Second.", "# 1.1 More", "Third.", "# 2 Method", "Later."]
    result = excerpts(anonymised_blocks(parse_markdown("\n\n".join(parts))))
    assert result["title_abstract_intro"] == "A Title\n\n" + result["abstract_intro"]
    assert result["abstract_intro"].startswith("Abstract\n\nIn short.")
    assert result["abstract_intro"].endswith("Third.") and result["body"].endswith("Later.")


def test_the_first_two_figures_are_cut_out_and_made_again_if_lost(corpus, tmp_path):
    three, none = Paper(), Paper()
    for paper in (three, none):
        paper.heading("Abstract")
        paper.paragraph(prose(0))
        paper.heading("1 Introduction")
    for number in (1, 2, 3):
        three.paragraph(prose(number))
        three.figure(f"Figure {number}: A drawing.")
    files = {"three": three.finish(), "none": none.finish()}
    result = pictures(corpus, tmp_path, "first_figures", **files)
    assert {paper: len(paths) for paper, paths in result.items()} == {
        "three": 2,
        "none": 0,
        "text": 0,
    }
    shutil.rmtree(next(corpus.workspace.cache.glob("stages/pictures-*")))
    os.truncate(pictures(corpus, tmp_path, "first_figures", **files)["three"][0], 100)
    for path in pictures(corpus, tmp_path, "first_figures", **files)["three"]:
        assert (np.asarray(Image.open(path).convert("RGB")) == (255, 0, 0)).all(2).mean() > 0.8
    corpus.forget("three")
    assert not list(corpus.workspace.root.rglob("*.png"))


@pytest.mark.parametrize("layout", [{}, {"head": PUBLISHED, "authors": NAMED, "numbers": None}])
def test_the_pages_show_no_head_author_or_line_number(layout):
    content = whole_paper(**layout)
    with open_pdf(content) as pdf:
        shown = [
            pdf[page - 1]
            .get_textpage()
            .get_text_bounded(left * 612, (1 - low) * 792, right * 612, (1 - top) * 792)
            for page, (left, top, right, low) in page_places(content)
        ]
    assert shown[0].startswith("Abstract") and len(shown[1]) > 500
    for word in ("conference paper", TITLE, "Anonymous", "Firstname", "@", "010", "060"):
        assert word not in " ".join(shown)


def test_a_title_that_opens_with_abstract_is_not_taken_for_the_heading():
    def title(canvas):
        canvas.drawString(108, 725, "Abstract Reasoning with Things")

    assert page_places(whole_paper(title)) == page_places(whole_paper())


def test_the_pages_of_both_versions_look_the_same(corpus, tmp_path):
    final = whole_paper(head=PUBLISHED, authors=NAMED, numbers=None)
    result = pictures(
        corpus, tmp_path, "first_pages", first=whole_paper(), final=final, bare=Paper().finish()
    )
    assert result["bare"] == () and len(result["first"]) == 2
    for first_page, final_page in zip(result["first"], result["final"], strict=True):
        np.testing.assert_array_equal(Image.open(first_page), Image.open(final_page))
