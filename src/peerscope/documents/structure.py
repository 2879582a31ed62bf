"""From a parser's flat list of blocks to a `Document`, the same way for every format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.cues import find_cues
from peerscope.documents.formats import Format
from peerscope.documents.labels import (
    ABSTRACT,
    APPENDIX,
    REFERENCES,
    SECTION_NUMBER,
    is_statement,
    numbers_in_roman,
)
from peerscope.documents.lettered import lettered_appendix
from peerscope.documents.model import Document, Hidden
from peerscope.readers.streams import UnreadableError

_FIRST_SECTION = re.compile(r"(1|I\.)\W* |introd", re.I)
_LOWERCASE_WORD = re.compile(r" [a-z]{2}")
_KEYWORDS = re.compile(
    r"[*_]*(key ?words|index terms|ccs concepts|acm reference format|additional key words)\b", re.I
)
_FIRST_APPENDIX = re.compile(r"A\.? +[A-Z]")


@dataclass(frozen=True)
class Margins:
    """What a parser kept out of the blocks."""

    heads: Sequence[str] = ()
    line_numbers: bool | None = None
    """None where the format can't show that they were absent."""
    hidden: Sequence[Hidden] = ()


def assemble(
    source: Format,
    raw: Iterable[Block],
    pages: int | None,
    margins: Margins,
    *,
    has_levels: bool = False,
) -> Document:
    """Give each block its part, and each heading its level unless the parser knew that."""
    blocks = tuple(_in_parts(_with_abstract(list(raw)), has_levels=has_levels))
    if not any(block.text for block in blocks):
        raise UnreadableError("it has no text; a scan needs OCR first")
    title = next((block.text for block in blocks if block.level == 0), None)
    cues = find_cues(blocks, margins.heads, margins.line_numbers)
    return Document(source, title, blocks, pages, cues, tuple(margins.hidden))


def _with_abstract(blocks: list[Block]) -> list[Block]:
    """Some templates print no "Abstract": it is the prose before the introduction."""
    if any(ABSTRACT.match(block.text) for block in blocks[:80]):
        return blocks
    prose = None
    for at, block in enumerate(blocks[:80]):
        if block.kind == BlockKind.HEADING and _FIRST_SECTION.match(block.text):
            if prose is not None:
                blocks.insert(prose, Block(BlockKind.HEADING, "Abstract", blocks[prose].page, 1))
            break
        if prose is None and _is_prose(block):
            prose = at
    return blocks


def _is_prose(block: Block, words: int = 20) -> bool:
    return block.kind == BlockKind.PARAGRAPH and len(_LOWERCASE_WORD.findall(block.text)) > words


def _in_parts(blocks: list[Block], *, has_levels: bool) -> Iterator[Block]:
    headings = [b for b in blocks if b.kind == BlockKind.HEADING]
    numbered = sum(b.text[:1].isdigit() for b in headings) >= 3
    is_roman = numbers_in_roman(b.text for b in headings)
    levels = {b.level for b in headings[1:] if b.level}
    marked = has_levels or len(levels) > 1
    top = 1 if has_levels else min(levels, default=1)
    appendix = lettered_appendix(blocks) if numbered and not has_levels else None
    abstract_ahead = any(ABSTRACT.match(b.text) for b in blocks[:81])
    part, titled, cited = Part.FRONT if headings or abstract_ahead else Part.BODY, False, False
    for block in blocks:
        kind, text, level = block.kind, block.text, None
        if part == Part.FRONT and len(headings) < 2 and not abstract_ahead and _is_prose(block, 3):
            part = Part.BODY
        if part == Part.ABSTRACT and _KEYWORDS.match(text):
            part, kind = Part.FRONT, BlockKind.PARAGRAPH
        elif part == Part.FRONT and abstract_ahead and (opening := ABSTRACT.match(text)):
            part, abstract_ahead, titled = Part.ABSTRACT, False, True
            yield Block(BlockKind.HEADING, "Abstract", block.page, 1, part)
            kind, text = BlockKind.PARAGRAPH, text[opening.end() :]
            if not text:
                continue
        elif kind == BlockKind.HEADING and part == Part.FRONT and _KEYWORDS.match(text):
            kind = BlockKind.PARAGRAPH
        elif kind == BlockKind.HEADING:
            if part == Part.FRONT and not titled and not _FIRST_SECTION.match(text):
                titled, level = True, 0
            else:
                level = (block.level or top) - top + 1 if marked else 1
                lettered = block is appendix or (
                    marked and numbered and _FIRST_APPENDIX.match(text)
                )
                is_over = cited or (level == 1 and bool(lettered))
                part = _part_after(text, part, abstract_ahead, is_over)
                cited |= part == Part.REFERENCES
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
    if REFERENCES.match(heading):
        return Part.REFERENCES
    if part == Part.APPENDIX or (part == Part.BODY and APPENDIX.match(heading)):
        return Part.APPENDIX
    if main_text_is_over and part in (Part.BODY, Part.REFERENCES):
        return Part.BODY if is_statement(heading) else Part.APPENDIX
    return Part.FRONT if part == Part.FRONT and abstract_ahead else Part.BODY


def _is_lettered(heading: str, *, is_roman: bool) -> bool:
    """Among numbered sections, a letter marks a subsection."""
    number = SECTION_NUMBER.match(heading)
    is_letter = number is not None and number[1].isalpha() and len(number[1]) == 1
    return is_letter and not (is_roman and heading[0] in "IVX")


def _level(heading: str, numbered: bool, marked: int) -> int:
    """MinerU marks every heading alike, so a printed number says more than the mark."""
    if number := SECTION_NUMBER.match(heading):
        return 1 + number[2].count(".")
    standard = REFERENCES.match(heading) or APPENDIX.match(heading) or is_statement(heading)
    return 1 if standard else max(marked, 1 + numbered)
