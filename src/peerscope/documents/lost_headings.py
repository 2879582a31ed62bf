"""Numbered headings that a converter left as paragraphs."""

import re
from collections.abc import Iterator
from dataclasses import replace

from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.labels import SECTION_NUMBER, numbers_in_roman
from peerscope.documents.plain.numbering import (
    LETTERS_START,
    Heading,
    Number,
    best_outline,
    section_number,
)

_GLUED_NUMBER = re.compile(r"^\d{1,2}(?:\.\d{1,2})*\.?(?=[A-Z][a-z]{2})")
_INNER_NUMBERED_LINE = re.compile(r"\n(?<=[.?!)\]]\n)(?=\d{1,2}(?:\.\d{1,2})*\.? +[A-Z])")
_TITLE_IN_CAPITALS = re.compile(r"(?=[^a-z]*[A-Z]{4})[^a-z=]{4,250}?(?=\s+(?:A )?[A-Z][a-z]|\s*\Z)")
_TITLE = re.compile(
    r"(?:[A-Z]|\d[A-Z])(?=.*[A-Za-z]{2})(?:(?!(?<!vs)\. )[^=;|\n]){2,150}(?<![,.:])$"
)
_ITEM = re.compile(r"^\W{0,2}(\d{1,2}|[A-Z](?=\.))[.:]?\s", re.MULTILINE)
_USUAL_SECTION = re.compile(r"[\d.*_ ]+(introduction|conclusion|related work)", re.IGNORECASE)
_MARKED, _LIKELY, _DOUBTFUL = 10.0, 0.5, -0.3
"""By these weights a likely line may continue an outline, and a doubtful one only fill a gap."""


def with_lost_headings(blocks: list[Block]) -> list[Block]:
    """Makes a heading of a line that reads as one, if its number fits the outline."""
    pieces, inner = _cut_at_numbered_lines(blocks)
    outline = {found.first: found for found in best_outline(list(_candidates(pieces, inner)), (0,))}
    mended: list[Block] = []
    for at, piece in enumerate(pieces):
        if piece.kind == BlockKind.PARAGRAPH and (found := outline.get(at)):
            mended.append(Block(BlockKind.HEADING, found.text, piece.page))
            mended += [replace(piece, text=found.rest)] if found.rest else []
        elif at in inner and mended[-1].kind == BlockKind.PARAGRAPH:
            mended[-1] = replace(mended[-1], text=f"{mended[-1].text}\n{piece.text}")
        else:
            mended.append(piece)
    return mended


def _cut_at_numbered_lines(blocks: list[Block]) -> tuple[list[Block], set[int]]:
    """Also gives the places of the pieces that stood within a paragraph.

    A heading's number is parted from its title here, where the converter has glued them.
    """
    title = next((block for block in blocks if block.kind == BlockKind.HEADING), None)
    pieces: list[Block] = []
    inner: set[int] = set()
    for block in blocks:
        if block.kind == BlockKind.HEADING and block is not title:
            pieces.append(replace(block, text=_GLUED_NUMBER.sub(r"\g<0> ", block.text)))
        elif block.kind == BlockKind.PARAGRAPH and _INNER_NUMBERED_LINE.search(block.text):
            texts = _INNER_NUMBERED_LINE.split(block.text)
            inner.update(range(len(pieces) + 1, len(pieces) + len(texts)))
            pieces += [replace(block, text=text) for text in texts]
        else:
            pieces.append(block)
    return pieces, inner


def _candidates(blocks: list[Block], inner: set[int]) -> Iterator[Heading]:
    """Yields the numbered headings, and the paragraphs that open like one."""
    headings = [block.text for block in blocks if block.kind == BlockKind.HEADING]
    is_roman = numbers_in_roman(headings)
    numbered = [text for text in headings if text[:1].isdigit()]
    in_capitals = len(numbered) > 1 and all(text.isupper() for text in numbered)
    doubtful = set(_list_items(blocks)) | (set() if in_capitals else inner)
    for at, block in enumerate(blocks):
        line, _, rest = block.text.partition("\n")
        text = f"{line.strip('*_ ')}\n{rest}".strip()
        if not (printed := SECTION_NUMBER.match(text)):
            continue
        number = section_number(printed[1] + printed[2], is_roman=is_roman)
        if is_roman and number[0] > LETTERS_START:
            continue
        if block.kind == BlockKind.HEADING:
            yield Heading(text, 1, at, at, number=number, weight=_MARKED)
        elif block.kind == BlockKind.PARAGRAPH and (
            end := _end_of_title(text, printed.end(), in_capitals=in_capitals)
        ):
            own = " ".join(text[:end].split())
            weight = _DOUBTFUL if at in doubtful or _is_doubtful(own, number) else _LIKELY
            yield Heading(own, 1, at, at, text[end:].strip(), number, weight)


def _end_of_title(text: str, start: int, *, in_capitals: bool) -> int | None:
    """A title in capitals may take several lines or run on into prose, and others take one line."""
    capitals = _TITLE_IN_CAPITALS.match(text, start)
    if capitals and (in_capitals or text[capitals.end() :][:1] in ("", "\n")):
        return None if capitals[0][-1] in ",.:" else capitals.end()
    title = None if in_capitals else _TITLE.match(text.partition("\n")[0], start)
    return title.end() if title else None


def _is_doubtful(heading: str, number: Number) -> bool:
    """A bare "A" may be the article, and a number at the end a page in the table of contents."""
    return heading[1] == " " if number[0] > LETTERS_START else heading[-1].isdigit()


def _list_items(blocks: list[Block]) -> Iterator[int]:
    """Yields the places of paragraphs that count from 1 within a section, or A, B in a row."""
    expected, last_lettered = 1, -2
    for at, block in enumerate(blocks):
        if block.kind == BlockKind.HEADING:
            expected = 1
        elif not _USUAL_SECTION.match(block.text):
            for mark in _ITEM.findall(block.text):
                if mark in ("1", str(expected)):
                    expected = int(mark) + 1
                    yield at
                elif mark.isalpha():
                    yield from (last_lettered, at) if at - last_lettered < 2 else ()
                    last_lettered = at
