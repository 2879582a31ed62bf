"""Find the citations in a paper's text, and link each to its entry in the references."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from peerscope.documents.blocks import Block, BlockKind, Part

_SURNAME = r"[^\W\d_a-z][\w'\u2019-]+"
_YEAR = r"(?:19|20)\d\d[a-z]?"
_BY_YEAR = re.compile(
    rf"(?<![\w-])({_SURNAME})( et al\.?| (?:&|and) (?:[a-z]+ )?{_SURNAME})?(?:,? [(\[]|, |(?<=\.) )"
    rf"({_YEAR}(?:[,;] ?(?:{_YEAR}|[a-z]))*)(?=[)\];,])"
)
_BY_NUMBER = re.compile("\\[([1-9]\\d{0,2}(?: ?[,;\u2013-] ?[1-9]\\d{0,2})*)\\]")
_LABEL = re.compile(r"\[(\d{1,3})\]|(\d{1,3})\. ")
_AFTER_FIRST_AUTHOR = re.compile(r", | and |(?<=\w\w)\. ")


@dataclass(frozen=True)
class Citation:
    """A `Citation` is one mention of one work in a block, such as `Lee et al., 2020a` or `[3]`."""

    text: str
    block: Block
    reference: Block | None


def find_citations(blocks: Sequence[Block]) -> list[Citation]:
    """Return the author-year citations or the numbered ones, whichever are more numerous."""
    references = [block for block in blocks if block.kind == BlockKind.REFERENCE]
    citing = [
        block
        for block in blocks
        if block.part not in (Part.FRONT, Part.REFERENCES) and block.kind != BlockKind.EQUATION
    ]
    labelled = {int(m[1] or m[2]): r for r in references if (m := _LABEL.match(r.text))}
    by_year = [citation for block in citing for citation in _year_citations(block, references)]
    by_number = [
        Citation(f"[{number}]", block, labelled[number])
        for block in citing
        for first, last in cited_ranges(block.text)
        for number in range(first, last + 1)
        if number in labelled
    ]
    return max(by_year, by_number, key=len)


def cited_ranges(text: str) -> Iterator[tuple[int, int]]:
    """Yield the first and last number of each cited range: `[1, 3-5]` gives (1, 1) and (3, 5)."""
    for group in _BY_NUMBER.findall(text):
        for cited in re.split("[,;]", group):
            ends = re.findall(r"\d+", cited)
            yield int(ends[0]), int(ends[-1])


def _year_citations(block: Block, references: list[Block]) -> Iterator[Citation]:
    for surname, others, years in _BY_YEAR.findall(block.text):
        year = ""
        for listed in re.split("[,;] ?", years):
            year = year[:4] + listed if len(listed) == 1 else listed  # As in 2020a;b.
            reference = _find_reference(surname, others, year, references)
            yield Citation(f"{surname}{others}, {year}", block, reference)


def _find_reference(surname: str, others: str, year: str, references: list[Block]) -> Block | None:
    dated = re.compile(rf"(?<![\w:./]){year}(?![\w/]|\.\d)")
    matches = [r for r in references if surname in r.text and dated.search(r.text)]
    first = [r for r in matches if surname in _AFTER_FIRST_AUTHOR.split(r.text, maxsplit=1)[0]]
    second = others.rpartition(" ")[2]
    both = [r for r in first if second and second in r.text[:100] and "et al" not in others]
    return next(iter(both or first or matches), None)
