"""Papers in plain text: detecting them, reading them, and studying them beside Markdown."""

import json

import pytest

from helpers import DATA, REPOSITORY, column, labelled_folder, markdown, peerscope, write
from peerscope import AcceptanceConfig, PeerscopeError, anonymise, paper_features, read_document
from peerscope.core.workspace import Workspace
from peerscope.documents.formats import detect_format, find_papers, looks_like_paper
from peerscope.documents.plain.reader import parse_plain_text
from peerscope.documents.summary import count_structure
from peerscope.evaluation.audit.cues import CueProbes
from peerscope.studies.acceptance.dataset import prepare
from peerscope.tools.assess.assessment import assess

HEAD = "Under review as a conference paper at ICLR 2019"
ANONYMOUS = "Anonymous authors Paper under double-blind review"
PROSE = " ".join(["The kettle boils when we heat it for long enough."] * 8)

# Xpdf joins a paragraph's lines, runs text on after a heading, and scatters formulas and tables.
JOINED = f"""\
{HEAD}
WATCHED KETTLES BOIL AS FAST AS
OTHER KETTLES
{ANONYMOUS}
ABSTRACT
We watch kettles, and we find that they boil.
1 INTRODUCTION
{PROSE}
The time that it takes is given by

t=

mc / P

(1)

As Eq. (1) shows, a kettle of twice the mass takes twice as long to
1We thank the café for the water that we used.
1

\f{HEAD}

3 LITRES

0.5 1.0

(a) (b) Figure 1: Two kettles on the stove.
come to the boil (Ito, 2001).
2 METHOD 2.1 WATCHING We look at the kettle for the whole of the time.
Kettle Seconds
4 STEEL 81.5 90.2

Table 1: Seconds until the whistle.
3 CONCLUSION
A watched kettle does boil in the end.
REFERENCES
Ana Ito and Bo Berg. On steam. In Kitchen Physics, pp. 1\xad9, 2001. Cy Dunn, Di Eze, and Ed Fox. \
Whistles. Tea Letters, 2003.
Flo Gray. A history of the stove. In Proceedings of the
2

\f{HEAD}
Workshop on Stoves, 1999.
A PROOFS
The proof is left to the reader of this paper.
3

\f"""

# Poppler wraps lines, splits small capitals, and gives numbers lines of their own.
MARGIN = "\n".join(f"{number:03}" for number in range(12))
WRAPPED = f"""\
Under review as a conference paper at ICLR 2025

{MARGIN}

A W ATCHED K ETTLE IS S ELF -T IMING
Anonymous authors
Paper under double-blind review

A BSTRACT
A watched kettle is self-timing, and we show that it is so for every kind of stove that we
could \ufb01nd in the shops of our town.

1

I NTRODUCTION

Kettles have been watched for a long time, and the usual view is that the watching is harm-
ful to them. We put this view to the test on the stoves that we list in the next part, and in
Figure 1. The kettles that we watched were no slower than those that we left to themselves.

2
The number above belongs to the heading that comes after this line of the text.
E XPERIMENTS
We ran the experiments on a stove, and we timed each of them with the same clock as before.
Figure 1: The stove on which we ran all of the experiments, seen from the side and from the
top.
1

\fUnder review as a conference paper at ICLR 2025

054
055

R EFERENCES
Ana Ito, Bo Berg, and Cy Dunn. On the steam of kettles that are watched by a patient cook.
In Kitchen Physics, 2001.
Flo Gray. A history of the stove. Tea Letters, 1999.

A

A DDITIONAL E XPERIMENTS

We ran the additional experiments on a camp fire in the rain.
2

\f"""

TYPED = f"""\
Watching Kettles
Ana Ito and Bo Berg

Abstract
We watch kettles, and we find that they boil.

1. Introduction
{PROSE}

2. Method
We did the following in the order that is given here.
1. Fill the kettle
2. Light the stove

3. Results
Ana Ito saw that the kettle boils in the end.

References
[1] A. Ito. On steam. 2001.
[2] F. Gray. A history of
the stove. 1999.
"""


def outline(document):
    return [(block.part, block.kind, block.text) for block in document.blocks]


def test_it_reads_text_whose_paragraphs_are_joined(tmp_path):
    (path := tmp_path / "pdf?id=abc").write_bytes(JOINED.encode("latin-1"))
    document = read_document(path)
    assert (document.format, document.pages, document.cues) == ("text", 3, ())
    assert outline(document) == [
        ("front", "heading", "WATCHED KETTLES BOIL AS FAST AS OTHER KETTLES"),
        ("front", "paragraph", ANONYMOUS),
        ("abstract", "heading", "Abstract"),
        ("abstract", "paragraph", "We watch kettles, and we find that they boil."),
        ("body", "heading", "1 INTRODUCTION"),
        ("body", "paragraph", PROSE),
        ("body", "paragraph", "The time that it takes is given by"),
        ("body", "equation", "t= mc / P"),
        (
            "body",
            "paragraph",
            "As Eq. (1) shows, a kettle of twice the mass takes twice as long to come to the boil "
            "(Ito, 2001).",
        ),
        ("body", "footnote", "1We thank the café for the water that we used."),
        ("body", "figure", "Figure 1: Two kettles on the stove."),
        ("body", "heading", "2 METHOD"),
        ("body", "heading", "2.1 WATCHING"),
        ("body", "paragraph", "We look at the kettle for the whole of the time."),
        ("body", "table", "Table 1: Seconds until the whistle."),
        ("body", "heading", "3 CONCLUSION"),
        ("body", "paragraph", "A watched kettle does boil in the end."),
        ("references", "heading", "REFERENCES"),
        (
            "references",
            "reference",
            "Ana Ito and Bo Berg. On steam. In Kitchen Physics, pp. 1\u20139, 2001.",
        ),
        ("references", "reference", "Cy Dunn, Di Eze, and Ed Fox. Whistles. Tea Letters, 2003."),
        (
            "references",
            "reference",
            "Flo Gray. A history of the stove. In Proceedings of the Workshop on Stoves, 1999.",
        ),
        ("appendix", "heading", "A PROOFS"),
        ("appendix", "paragraph", "The proof is left to the reader of this paper."),
    ]
    counts = count_structure(document)
    assert (counts["numbered_equations"], counts["references_start_page"]) == (1, 2)


def test_it_mends_wrapped_lines_small_capitals_and_line_numbers():
    document = parse_plain_text(WRAPPED)
    assert [block.text for block in document.select("heading")] == [
        "A WATCHED KETTLE IS SELF-TIMING",
        "Abstract",
        "1 INTRODUCTION",
        "2 EXPERIMENTS",
        "REFERENCES",
        "A ADDITIONAL EXPERIMENTS",
    ]
    assert document.abstract.endswith("that we could find in the shops of our town.")
    assert "is harmful to them" in (text := anonymise(document)) and "00" not in text
    [figure] = document.select("figure")
    assert figure.text.startswith("Figure 1: The stove") and figure.text.endswith("from the top.")
    assert count_structure(document)["references"] == 2


def test_it_reads_the_layout_form_with_its_margin_numbers():
    rows = ["ON KETTLES", "Anonymous authors", "", "        A BSTRACT"]
    rows += ["   We watch the kettles on the stove, and we see that", "   they boil.", ""]
    rows += ["1   I NTRODUCTION", "The time that it takes is given by", "      t = mc / P    (1)"]
    document = parse_plain_text("".join(f"{n:03}   {row}\n" for n, row in enumerate(rows)) + "\f")
    assert document.abstract == "We watch the kettles on the stove, and we see that they boil."
    assert count_structure(document)["section_titles"] == ["INTRODUCTION"]
    assert [(b.text, b.numbers) for b in document.select("equation")] == [("t = mc / P", ("1",))]


def test_a_typed_paper_has_no_pages_and_its_lists_are_no_sections():
    document = parse_plain_text(TYPED)
    counts, features = count_structure(document), paper_features(document)
    assert (document.title, counts["references"]) == ("Watching Kettles", 2)
    assert counts["section_titles"] == ["Introduction", "Method", "Results"]
    assert (features["total_pages"], features["words_per_page"]) == (None, None)
    assert document.cues == ("named_authors",) and "Ana Ito" not in anonymise(document)


@pytest.mark.parametrize(
    "text", [JOINED.replace("\n", "\r\n"), JOINED.replace("\n", "\r"), JOINED.replace("\f", "")]
)
def test_line_ends_and_lost_form_feeds_change_no_block(text):
    assert outline(parse_plain_text(text)) == outline(parse_plain_text(JOINED))


@pytest.mark.parametrize(
    ("old", "new", "cues"),
    [
        (f"{ANONYMOUS}\n", "", ()),
        (ANONYMOUS, "Steel Kettle\n\nWatched Stove", ()),
        ("Tea Letters", "Published as a conference paper at ICLR 2017", ()),
        ("ICLR 2019", "ICLR 2026", ()),
        (ANONYMOUS, "Ana Ito & Bo Berg University of Tea ito@tea.example", ("named_authors",)),
        ("Under review as", "Published as", ("published_header",)),
        (HEAD, "Published in Transactions on Kettles (05/2023)", ("published_header",)),
    ],
)
def test_only_a_running_head_or_names_reveal_a_late_version(old, new, cues):
    text = JOINED.replace(old, new).replace("A watched kettle", "A watched steel kettle")
    assert parse_plain_text(text).cues == cues


@pytest.mark.parametrize("text", [JOINED, WRAPPED, TYPED, JOINED + "# of kettles\n"])
def test_a_paper_is_known_by_its_content(text):
    assert detect_format(text.encode(), "pdf?id=abc") == "text" and looks_like_paper(text.encode())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README", TYPED),
        ("about.txt", f"Kettles\n\nIntroduction\n{PROSE}\n\nInstallation\n{PROSE}\n"),
        ("terms.txt", f"Licence\n\n1. Definitions\n{PROSE}\n\n2. Grant\n{PROSE}\n"),
        ("accepted.txt", "https://openreview.net/forum?id=abc\n" * 80),
        ("papers.txt", f"Title\tAbstract\tIntroduction\nKettles\t{PROSE}\t{PROSE}\n"),
        ("texts.txt", f'forum_id,text\nabc,"{JOINED}"\n'),
        ("notes.txt", json.dumps({"id": "abc", "text": JOINED})),
        ("listing.txt", f"Kettles\nAbstract: {PROSE}\n\nStoves\nAbstract: {PROSE}\n"),
        ("reviews.txt", f"Reviewer 1\nRating: 6\nAbstract\n{PROSE}\nIntroduction\n{PROSE}\n"),
    ],
)
def test_other_text_files_are_no_papers(name, text):
    assert detect_format(text.encode(), name) is None


def test_markdown_without_its_ending_stays_markdown():
    assert detect_format(markdown().encode(), "paper.txt") == "markdown"


def test_a_named_txt_is_read_whatever_it_opens_with(tmp_path):
    note = f"A note on kettles\n{PROSE}\n"
    assert paper_features(read_document(write(tmp_path / "note.txt", note)))["total_words"] == 84
    with pytest.raises(PeerscopeError, match="or a paper in plain text"):
        read_document(write(tmp_path / "note.log", note))
    with pytest.raises(PeerscopeError, match="it has no text"):
        read_document(write(tmp_path / "scan.txt", "1\n\f2\n\f"))


def test_extract_takes_a_folders_papers_and_not_its_own_output(tmp_path):
    papers = [write(tmp_path / "a.txt", TYPED), write(tmp_path / "pdf?id=abc", JOINED)]
    write(tmp_path / "notes.txt", PROSE)
    done = peerscope("extract", tmp_path, "--out", tmp_path / "out", "--json", "--workers", 1)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["pages"], row["hidden_text"]) for row in rows] == [(None, None), (3, None)]
    assert find_papers(tmp_path) == papers


def test_assess_does_not_claim_that_nothing_is_hidden(tmp_path):
    assessment = assess(write(tmp_path / "draft.txt", TYPED), Workspace(tmp_path / "workspace"))
    assert assessment.hidden_text is None
    assert [issue.kind for issue in assessment.slips] == ["named authors"]


def test_a_study_takes_whole_texts_and_measures_them_like_the_cut_ones(corpus, tmp_path):
    for year in (2019, 2020):
        cut = labelled_folder(tmp_path / f"cut-{year}", year, papers=12)
        options = {"phase": "submission", "seen": "2026-01-01", "cut_after_references": True}
        corpus.import_paths(cut, venue=f"iclr{year}", **options)
    for n in range(12):
        write(tmp_path / "whole" / f"p2019-{n}.txt", JOINED.replace("OTHER", "OTHER " * (n + 1)))
    corpus.import_paths(tmp_path / "whole", venue="iclr2019", phase="submission", seen="2018-10-01")
    documents = corpus.view("submission", ["iclr2019"]).documents
    assert set(documents["format"]) == {"text"} and documents["hidden_words"].isna().all()

    whole = paper_features(parse_plain_text(JOINED))
    mixed = prepare(corpus, AcceptanceConfig(train="iclr2019", test="iclr2020"))
    main_words = whole["total_words"] - whole["appendix_word_count"]
    assert column(mixed.rows, "paper_id", "total_words")["p2019-0"] == main_words
    assert mixed.rows[["appendix_word_count", "total_pages"]].isna().all(axis=None)
    assert any("without its appendix" in note for note in mixed.notes)
    [finding] = CueProbes(mixed.rows).sources()
    assert finding.verdict == "clean" and "formats differ between venues" in finding.message

    alone = prepare(corpus, AcceptanceConfig(train="iclr2019"))
    assert column(alone.rows, "paper_id", "total_words")["p2019-0"] == whole["total_words"]


@pytest.mark.real_data
def test_the_submissions_of_2018_are_known_and_read(monkeypatch):
    if not (DATA / "more/texts").exists():
        pytest.skip("The plain texts of ICLR 2018 are not among the public data.")
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    import plain_text

    files = plain_text.read_2018_files()
    unknown = [content for content in files.values() if detect_format(content) != "text"]
    assert len(files) == 1000 and max(map(len, unknown)) < 100
    sample = [files[forum] for forum in sorted(files)[::20]]
    documents = [parse_plain_text(content.decode("latin-1")) for content in sample]
    assert not any("published_header" in document.cues for document in documents)
    assert (
        sum(count_structure(d)["section_count"] >= 3 and bool(d.abstract) for d in documents) >= 48
    )
