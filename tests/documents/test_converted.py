import json

import pytest

from helpers import column, write
from pdfs import plain
from peerscope import read_document

MARKDOWN = """\
# On Things
Anonymous authors

# ABSTRACT
We study things.

# 1 INTRODUCTION
Things matter.

$$
x = 1
$$

![](images/a.jpg)
(a) left

![](images/b.jpg)
Figure 1: Two panels.

# 1.1 SCOPE
# Theorem 1. All is well
Table 1: Numbers.

<table><tr><td>1</td></tr></table>

# REFERENCES
First work, 2020.
Second work, 2021.

# A PROOFS
Trivial.
"""
OUTLINE = [
    ("front", "heading", 0, "On Things"),
    ("front", "paragraph", None, "Anonymous authors"),
    ("abstract", "heading", 1, "Abstract"),
    ("abstract", "paragraph", None, "We study things."),
    ("body", "heading", 1, "1 INTRODUCTION"),
    ("body", "paragraph", None, "Things matter."),
    ("body", "equation", None, "x = 1"),
    ("body", "figure", None, "Figure 1: Two panels."),
    ("body", "heading", 2, "1.1 SCOPE"),
    ("body", "paragraph", None, "Theorem 1. All is well"),
    ("body", "table", None, "Table 1: Numbers."),
    ("references", "heading", 1, "REFERENCES"),
    ("references", "reference", None, "First work, 2020."),
    ("references", "reference", None, "Second work, 2021."),
    ("appendix", "heading", 1, "A PROOFS"),
    ("appendix", "paragraph", None, "Trivial."),
]


def outline(document):
    return [(b.part, b.kind, b.level, b.text) for b in document.blocks]


def content_list(caption_key):
    for _, kind, _, text in OUTLINE:
        yield {
            "heading": {"type": "text", "text": text, "text_level": 1},
            "equation": {"type": "equation", "text": f"$$\n{text}\n$$"},
            "figure": {"type": "image", caption_key: ["(a) left", text]},
            "table": {"type": "table", "table_caption": [text], "table_body": "<table></table>"},
            "reference": {"type": "list", "list_items": [text]},
        }.get(kind, {"type": "text", "text": text}) | {"page_idx": 1}
    yield {"type": "page_number", "text": "2", "page_idx": 1}


def content_list_v2():
    for _, kind, _, text in OUTLINE:
        name = {"heading": "title", "figure": "chart", "reference": "paragraph"}.get(kind, kind)
        key = f"{name}_caption" if kind in ("figure", "table") else f"{name}_content"
        yield {"type": name, "content": {key: [{"type": "text", "content": text}]}}


def middle():
    for _, kind, _, text in OUTLINE:
        name = {"heading": "title", "figure": "image", "equation": "interline_equation"}.get(
            kind, kind
        )
        lines = {"lines": [{"spans": [{"type": "text", "content": text}]}]}
        captioned = {"blocks": [{"type": f"{name}_caption", **lines}]}
        yield {"type": name, **(captioned if kind in ("figure", "table") else lines)}


def test_markdown(tmp_path):
    document = read_document(write(tmp_path / "a.md", MARKDOWN))
    assert outline(document) == OUTLINE
    assert (document.title, document.abstract, document.pages) == (
        "On Things",
        "We study things.",
        None,
    )


@pytest.mark.parametrize(
    "saved",
    [
        list(content_list("img_caption")),
        list(content_list("image_caption")),
        [[], list(content_list_v2())],
        {"pdf_info": [{"para_blocks": []}, {"para_blocks": list(middle())}]},
    ],
)
def test_every_form_of_mineru_output_gives_the_same_document(tmp_path, saved):
    document = read_document(write(tmp_path / "output", json.dumps(saved, indent=2)))
    assert outline(document) == OUTLINE
    assert document.pages == 2 and {block.page for block in document.blocks} == {2}


def test_a_folder_of_mineru_output_is_one_paper_named_by_its_folder(corpus, tmp_path):
    for paper, name in (("a", "a/auto/a_content_list.json"), ("b", "b/content_list.json")):
        listed = write(tmp_path / "out" / name, json.dumps(list(content_list("img_caption"))))
        write(listed.with_name(f"{paper}.md"), MARKDOWN)
    assert corpus.import_paths(tmp_path / "out", venue="iclr2021").problems == []
    assert column(corpus.table("files"), "paper_id", "format") == {"a": "mineru", "b": "mineru"}


def test_pipe_tables_fences_and_a_stray_formula_mark(tmp_path):
    text = "# T\n## Abstract\nA.\n## Method\n| a |\n|---|\n| 1 |\n\n"
    text += "```\n# code\n```\n$$ open\n\n### Detail\nB."
    document = read_document(write(tmp_path / "a.md", text))
    assert [row[1:] for row in outline(document)[3:]] == [
        ("heading", 1, "Method"),
        ("table", None, ""),
        ("paragraph", None, "# code"),
        ("paragraph", None, "$$ open"),
        ("heading", 2, "Detail"),
        ("paragraph", None, "B."),
    ]


def test_mineru_output_hides_only_its_own_by_products_and_its_running_heads_count(corpus, tmp_path):
    head = {
        "lines": [{"spans": [{"type": "text", "content": "Published as a conference paper at X"}]}]
    }
    page = {"para_blocks": list(middle()), "discarded_blocks": [head]}
    write(tmp_path / "in/a_middle.json", json.dumps({"pdf_info": [page]}))
    for name in "ab":
        write(
            tmp_path / f"in/{name}_content_list.json", json.dumps(list(content_list("img_caption")))
        )
    for name in ("in/a.md", "in/other.md", "elsewhere/linked.md"):
        write(tmp_path / name, MARKDOWN)
    (tmp_path / "in/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/ring").symlink_to(tmp_path / "in")
    assert corpus.import_paths(tmp_path / "in", venue="iclr2021", phase="submission").problems == []
    documents = corpus.table("documents")
    assert len(documents) == 4
    assert column(documents, "paper_id", "phase") == {"a": "decision"} | dict.fromkeys(
        ("b", "linked", "other"), "submission"
    )


@pytest.mark.parametrize("padding", [0, 9000])
def test_of_two_formats_from_one_time_a_view_takes_the_pdf(corpus, tmp_path, padding):
    write(tmp_path / "in/a.md", MARKDOWN + "\n" * padding)
    (tmp_path / "in/a.pdf").write_bytes(plain(["ON THINGS", "Text."]))
    corpus.import_paths(tmp_path / "in", venue="iclr2021")
    assert corpus.view("latest").documents["format"].tolist() == ["pdf"]


def read(tmp_path, text):
    return read_document(write(tmp_path / "a.md", text))


def test_the_tree_of_sections(tmp_path):
    sections = read(tmp_path, MARKDOWN).sections
    assert [(s.number, s.title, s.part) for s in sections] == [
        (None, "Abstract", "abstract"),
        ("1", "INTRODUCTION", "body"),
        (None, "REFERENCES", "references"),
        ("A", "PROOFS", "appendix"),
    ]
    [scope] = sections[1].children
    assert (scope.number, [block.kind for block in scope.blocks]) == ("1.1", ["paragraph", "table"])


def test_citations_lead_to_their_references(tmp_path):
    text = (
        "# T\n# 1 Introduction\nSee Lee et al. (2020a;b), (Kim & Roe, 2019; Lee, 1999) in 2021.\n"
    )
    text += "# References\nAl Kim and Bo Lee. Zero, 2020a.\nBo Lee, Al Kim. One, 2020a.\n"
    text += "Bo Lee. Two, 2020b.\nAl Kim and Cy Fox. Three, 2019.\nAl Kim and Cy Roe. Four, 2019."
    assert [(c.text, c.reference and c.reference.text) for c in read(tmp_path, text).citations] == [
        ("Lee et al., 2020a", "Bo Lee, Al Kim. One, 2020a."),
        ("Lee et al., 2020b", "Bo Lee. Two, 2020b."),
        ("Kim & Roe, 2019", "Al Kim and Cy Roe. Four, 2019."),
        ("Lee, 1999", None),
    ]
    numbered = "# T\n# 1 Introduction\nSee [1, 3-4], on [0, 1] or [9].\n# References\n"
    numbered += "\n".join(f"[{n}] Work {n}." for n in range(1, 5))
    cited = [citation.reference.text for citation in read(tmp_path, numbered).citations]
    assert cited == ["[1] Work 1.", "[3] Work 3.", "[4] Work 4."]


@pytest.mark.parametrize("template", ["{:03d}", "**{:03d}**"])
def test_line_numbers_that_a_converter_kept_are_removed_and_real_numbers_stay(tmp_path, template):
    lines = [f"{template.format(n)} we train for 500 steps on 128 cores" for n in range(140)]
    document = read(tmp_path, "# T\n# Abstract\n" + "\n".join(lines))
    assert document.abstract.split("\n") == ["we train for 500 steps on 128 cores"] * 140


def test_hyphens_and_ligatures_that_a_converter_kept_are_mended(tmp_path):
    text = "# T\n# Abstract\nA pre-trained \ufb01t of a repre-\nsentation is pre-\ntrained."
    assert read(tmp_path, text).abstract == "A pre-trained fit of a representation is pre-trained."


def test_other_dialects_of_markdown(tmp_path):
    text = "---\ntitle: On Things\n---\n\nIntroduction\n------------\n\nSee ![x](a.png)this.\n\n"
    text += "A | B\n:-: | --\n1 | 2\n\nReferences\n----------\n\nWork, 2020.\n"
    assert [row[1::2] for row in outline(read(tmp_path, text))] == [
        ("heading", "On Things"),
        ("heading", "Introduction"),
        ("paragraph", "See this."),
        ("table", ""),
        ("heading", "References"),
        ("reference", "Work, 2020."),
    ]
    bare = read(tmp_path, "# T\n\nOne Author\n\nWe study things without any heading.")
    assert [block.part for block in bare.blocks] == ["front", "front", "body"]


def test_keywords_are_no_part_of_the_abstract(tmp_path):
    text = "# T\n# Abstract\nShort.\n\nKeywords: a, b\n\nMore notices\n# 1 Introduction\nText."
    document = read(tmp_path, text)
    assert document.abstract == "Short."
    assert [block.text for block in document.select(part="body")] == ["1 Introduction", "Text."]
