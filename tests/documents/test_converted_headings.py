"""Headings that a converter left unmarked, and lettered ones that it marked like sections."""

import pytest

from peerscope.documents.document import main_sections
from peerscope.documents.markdown import parse_markdown

TITLES = ["Introduction", "Moss", "Lichen", "Results", "Conclusion"]
PROSE = "It grows on the north side."


def paper(*lines):
    """Each line is followed by a paragraph."""
    parts = ["# Abstract", *lines, "# References"]
    return parse_markdown("# On Walls\n\n" + "".join(f"{part}\n\n{PROSE}\n\n" for part in parts))


def marked(form="{}. {}"):
    return [f"# {form.format(number, title)}" for number, title in enumerate(TITLES, 1)]


def titles(document):
    return [section.title for section in main_sections(document.blocks)]


def appendix(document):
    return [block.text for block in document.select("heading", part="appendix")]


@pytest.mark.parametrize("form", ["{}. {}", "{} {}", "**{}. {}**"])
@pytest.mark.parametrize("lost", [{0}, {0, 2}, {1, 2}, {4}])
def test_sections_that_lost_their_mark_are_found(form, lost):
    document = paper(*(line[2:] if at in lost else line for at, line in enumerate(marked(form))))
    assert titles(document) == TITLES and document.abstract == PROSE


@pytest.mark.parametrize("layout", ["{}", "So it ends.  \n{}", "{}\nSo it begins."])
def test_a_long_lost_heading_is_found_alone_or_within_a_paragraph(layout):
    title = "WALLS, ROOFS, AND KERBS (WRK): " + "WHERE DOES IT GROW, AND WHY? " * 3 + "A SURVEY"
    lines = marked()
    lines[2] = layout.format(f"3 {title}")
    assert titles(paper(*lines)) == [*TITLES[:2], title, *TITLES[3:]]


@pytest.mark.parametrize("between", ["\n", "\n\n"])
@pytest.mark.parametrize("place", [1, 5])
def test_a_numbered_list_stays_text(between, place):
    items = between.join(f"{number}. Scrape the wall (gently)" for number in range(1, 8))
    lines = marked()
    lines.insert(place, items)
    document = paper(*lines)
    assert titles(document) == TITLES
    assert set(items.split("\n\n")) <= {block.text for block in document.select("paragraph")}


@pytest.mark.parametrize(
    "lines",
    [
        ["# A. Proofs", "# B. More Walls"],
        ["# A PROOFS", "# A.1 THE FIRST"],
        ["# A Proofs"],
        ["A. Proofs", "# B. More Walls"],
    ],
)
def test_lettered_sections_between_the_conclusion_and_the_references_are_the_appendix(lines):
    document = paper(*marked(), *lines)
    assert titles(document) == TITLES
    assert appendix(document) == [line.removeprefix("# ") for line in lines]
    assert [block.text for block in document.select("reference")] == [PROSE]


@pytest.mark.parametrize("numbers", [["1", "2", "3", "4", "5"], ["I", "II", "III", "IV", "V"]])
def test_lettered_subsections_are_no_appendix(numbers):
    lines = [f"# {number}. {title}" for number, title in zip(numbers, TITLES, strict=True)]
    subsections = ["# A. Stone", "# B. Brick"]
    document = paper(*lines[:2], *subsections, *lines[2:], *subsections)
    assert titles(document) == TITLES and appendix(document) == []
    assert [child.title for child in main_sections(document.blocks)[1].children] == [
        "Stone",
        "Brick",
    ]


def test_roman_sections_stay_sections_among_subsections_with_arabic_numbers():
    numerals = ["I", "II", "III", "IV", "V"]
    lines = [f"# {numeral}. {title}" for numeral, title in zip(numerals, TITLES, strict=True)]
    assert (
        titles(paper(*lines[:2], "# 2.1 Stone", "# 2.2 Brick", "# 2.3 Tile", *lines[2:])) == TITLES
    )
