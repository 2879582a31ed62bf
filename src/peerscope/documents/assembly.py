"""Assemble a parser's flat list of blocks into a `Document`, the same way for every format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.cues import find_cues
from peerscope.documents.document import Document, HiddenText
from peerscope.documents.formats import Format
from peerscope.documents.patterns import (
    ABSTRACT,
    APPENDIX,
    REFERENCES,
    SECTION_NUMBER,
    is_statement,
    uses_roman_numerals,
)
from peerscope.readers.streams import UnreadableError

_FIRST_SECTION = re.compile(r"(1|I\.)\W* |introd", re.I)
_LOWERCASE_WORD = re.compile(r" [a-z]{2}")
_KEYWORDS = re.compile(
    r"[*_]*(key ?words|index terms|ccs concepts|acm reference format|additional key words)\b", re.I
)
_FIRST_APPENDIX = re.compile(r"A\.? +[A-Z]")
_FIRST_LETTER = re.compile(r"[AB](\.1)?[.:]? +[A-Z]")
_NEXT_LETTER = re.compile(r"(B|A\.[12])[.:]? +[A-Z]")
_SECTION = re.compile(r"\d{1,2}(?=[. ])")
_CLOSING = re.compile(r"conclu|discussion|summary|outlook|future|limitation|related work", re.I)


@dataclass(frozen=True)
class Margins:
    """`Margins` holds what a parser left out: page headers, line numbers and hidden text."""

    heads: Sequence[str] = ()
    line_numbers: bool | None = None  # None means that the format can't tell.
    hidden: Sequence[HiddenText] = ()


def assemble(
    source: Format,
    raw: Iterable[Block],
    pages: int | None,
    margins: Margins,
    *,
    has_levels: bool = False,
) -> Document:
    """Build a document, assigning each block's `Part`. Infer heading levels unless `has_levels`."""
    blocks = tuple(_assign_parts(_add_abstract_heading(list(raw)), has_levels=has_levels))
    if not any(block.text for block in blocks):
        raise UnreadableError("it has no text; a scan needs OCR first")
    title = next((block.text for block in blocks if block.level == 0), None)
    cues = find_cues(blocks, margins.heads, margins.line_numbers)
    return Document(source, title, blocks, pages, cues, tuple(margins.hidden))


def _add_abstract_heading(blocks: list[Block]) -> list[Block]:
    """Insert an "Abstract" heading over the prose before the introduction, if none is printed."""
    if any(ABSTRACT.match(block.text) for block in blocks[:80]):
        return blocks
    prose = None
    for i, block in enumerate(blocks[:80]):
        if block.kind == BlockKind.HEADING and _FIRST_SECTION.match(block.text):
            if prose is not None:
                blocks.insert(prose, Block(BlockKind.HEADING, "Abstract", blocks[prose].page, 1))
            break
        if prose is None and _is_prose(block):
            prose = i
    return blocks


def _is_prose(block: Block, words: int = 20) -> bool:
    return block.kind == BlockKind.PARAGRAPH and len(_LOWERCASE_WORD.findall(block.text)) > words


def _assign_parts(blocks: list[Block], *, has_levels: bool) -> Iterator[Block]:
    """Yield the blocks with their part (front, abstract, body...) and heading level set."""
    headings = [b for b in blocks if b.kind == BlockKind.HEADING]
    numbered = sum(b.text[:1].isdigit() for b in headings) >= 3
    is_roman = uses_roman_numerals(b.text for b in headings)
    levels = {b.level for b in headings[1:] if b.level}
    trust_levels = has_levels or len(levels) > 1
    top = 1 if has_levels else min(levels, default=1)
    appendix = _find_lettered_appendix(blocks) if numbered and not has_levels else None
    abstract_ahead = any(ABSTRACT.match(b.text) for b in blocks[:81])
    part, has_title, seen_refs = (
        Part.FRONT if headings or abstract_ahead else Part.BODY,
        False,
        False,
    )
    for block in blocks:
        kind, text, level = block.kind, block.text, None
        if part == Part.FRONT and len(headings) < 2 and not abstract_ahead and _is_prose(block, 3):
            part = Part.BODY
        if part == Part.ABSTRACT and _KEYWORDS.match(text):
            part, kind = Part.FRONT, BlockKind.PARAGRAPH
        elif part == Part.FRONT and abstract_ahead and (opening := ABSTRACT.match(text)):
            part, abstract_ahead, has_title = Part.ABSTRACT, False, True
            yield Block(BlockKind.HEADING, "Abstract", block.page, 1, part)
            kind, text = BlockKind.PARAGRAPH, text[opening.end() :]
            if not text:
                continue
        elif kind == BlockKind.HEADING and part == Part.FRONT and _KEYWORDS.match(text):
            kind = BlockKind.PARAGRAPH
        elif kind == BlockKind.HEADING:
            if part == Part.FRONT and not has_title and not _FIRST_SECTION.match(text):
                has_title, level = True, 0
            else:
                level = (block.level or top) - top + 1 if trust_levels else 1
                lettered = block is appendix or (
                    trust_levels and numbered and _FIRST_APPENDIX.match(text)
                )
                is_over = seen_refs or (level == 1 and bool(lettered))
                part = _part_after(text, part, abstract_ahead, is_over)
                seen_refs |= part == Part.REFERENCES
                if not has_levels:
                    level = _level(text, numbered, level)
                    if part == Part.BODY and (numbered or is_roman):
                        level += _is_lettered(text, is_roman=is_roman)
        if kind == BlockKind.PARAGRAPH and part == Part.REFERENCES:
            for line in filter(None, map(str.strip, text.split("\n"))):
                yield Block(BlockKind.REFERENCE, line, block.page, None, part)
        else:
            yield Block(kind, text, block.page, level, part, block.box, block.numbers)


def _part_after(heading: str, part: Part, abstract_ahead: bool, main_text_is_over: bool) -> Part:
    """Return the part of the paper that a heading starts or continues."""
    if REFERENCES.match(heading):
        return Part.REFERENCES
    if part == Part.APPENDIX or (part == Part.BODY and APPENDIX.match(heading)):
        return Part.APPENDIX
    if main_text_is_over and part in (Part.BODY, Part.REFERENCES):
        return Part.BODY if is_statement(heading) else Part.APPENDIX
    return Part.FRONT if part == Part.FRONT and abstract_ahead else Part.BODY


def _is_lettered(heading: str, *, is_roman: bool) -> bool:
    """Return whether a heading has a letter, which marks a subsection in a numbered paper."""
    number = SECTION_NUMBER.match(heading)
    is_letter = number is not None and number[1].isalpha() and len(number[1]) == 1
    return is_letter and not (is_roman and heading[0] in "IVX")


def _level(heading: str, numbered: bool, parser_level: int) -> int:
    """Return a heading's level, preferring its printed number: MinerU's levels are all equal."""
    if number := SECTION_NUMBER.match(heading):
        return 1 + number[2].count(".")
    standard = REFERENCES.match(heading) or APPENDIX.match(heading) or is_statement(heading)
    return 1 if standard else max(parser_level, 1 + numbered)


def _find_lettered_appendix(blocks: list[Block]) -> Block | None:
    """Find the heading that opens a lettered appendix before the references, if there is one.

    It must follow the last numbered section, and either follow a closing section such as
    "Conclusion" or precede a heading such as "B" or "A.1". If an earlier section has lettered
    subsections, lettered headings after the last section count as subsections too.
    """
    headings = (i for i, block in enumerate(blocks) if block.kind == BlockKind.HEADING)
    main = list(takewhile(lambda i: not REFERENCES.match(blocks[i].text), headings))
    numbers = {i: int(m[0]) for i in main if (m := _SECTION.match(blocks[i].text))}
    if not numbers:
        return None
    first = max((i for i in numbers if "introd" in blocks[i].text.lower()), default=0)
    last = max(numbers, key=lambda i: (i >= first, numbers[i]))
    opening = next((i for i in main if i > last and _FIRST_LETTER.match(blocks[i].text)), None)
    if opening is None or opening - 1 in numbers:
        return None
    if any(_NEXT_LETTER.match(blocks[i].text) for i in main if first < i < last):
        return None
    closing = [blocks[i].text for i in main if last <= i < opening]
    has_closed = any(_CLOSING.search(text) or is_statement(text) for text in closing)
    has_sequel = any(_NEXT_LETTER.match(blocks[i].text) for i in main if i > opening)
    return blocks[opening] if has_closed or has_sequel else None
