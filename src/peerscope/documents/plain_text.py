"""Papers in plain text, as `pdftotext` and similar converters write it."""

import re
from collections.abc import Iterator

from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.converted import from_converter
from peerscope.documents.formats import Format
from peerscope.documents.labels import ABSTRACT, CAPTION, REFERENCES
from peerscope.documents.model import Document
from peerscope.documents.plain.front import front_blocks
from peerscope.documents.plain.headings import find_headings, with_headings_apart
from peerscope.documents.plain.pages import Line, read_pages
from peerscope.documents.plain.prose import is_prose, wrapping_width
from peerscope.documents.plain.references import entries
from peerscope.documents.plain.running_text import RunningText, with_captions_apart
from peerscope.documents.plain.small_capitals import with_whole_words
from peerscope.documents.spelling import Speller
from peerscope.documents.structure import Margins

_ABSTRACT_RUN_IN = re.compile(r"ABSTRACT (?=[A-Z])|Abstract (?=[A-Z].{60})")
_LONGEST_FRONT = 300
"""The abstract is sought in this many lines, which leaves room for the labels of a figure."""


def parse_plain_text(text: str) -> Document:
    """Missing line numbers are no cue here, since the converter may have dropped them."""
    pages = read_pages(text)
    lines = list(with_captions_apart(with_headings_apart(with_whole_words(pages.lines))))
    return from_converter(Format.TEXT, _blocks(lines), pages.count, Margins(pages.heads))


def _blocks(lines: list[Line]) -> Iterator[Block]:
    texts = [line.text for line in lines]
    speller = Speller(texts)
    running_text = RunningText(speller, wrapping_width(texts))
    start, abstract = _opening(lines)
    front, body = lines[:start], lines[start:]
    caption = next((at for at, line in enumerate(front) if CAPTION.match(line.text)), start)
    yield from front_blocks(front[:caption], " ".join(texts[start:]), speller)
    yield from running_text.blocks(front[caption:])
    if abstract:
        yield Block(BlockKind.HEADING, "Abstract", body[0].page, 1)
        body = _with_first(body[0], body[0].text[abstract.end() :], body[1:])
    headings = find_headings(body)
    first, *ends = [*(heading.first for heading in headings), len(body)]
    yield from running_text.blocks(body[:first])
    for heading, end in zip(headings, ends, strict=True):
        line = body[heading.last]
        title = speller.join(heading.text.split("\n"))
        yield Block(BlockKind.HEADING, title, line.page, heading.level)
        section = _with_first(line, heading.rest, body[heading.last + 1 : end])
        if REFERENCES.match(title):
            yield from _reference_blocks(section, running_text, speller)
        else:
            yield from running_text.blocks(section)


def _opening(lines: list[Line]) -> tuple[int, re.Match[str] | None]:
    """Finds the line that ends the front matter, and the word "Abstract" if that line has it."""
    for at, line in enumerate(lines[:_LONGEST_FRONT]):
        if abstract := ABSTRACT.match(line.text) or _ABSTRACT_RUN_IN.match(line.text):
            return at, abstract
    headings = find_headings(lines[1:_LONGEST_FRONT])
    end = headings[0].first + 1 if headings else min(len(lines), _LONGEST_FRONT)
    prose = (at for at in range(end) if _is_running_prose(lines[at].text, is_first=at == 0))
    return next(prose, end if headings else min(end, 1)), None


def _is_running_prose(text: str, *, is_first: bool) -> bool:
    """A title or an institution's name can be prose too, but has few words in lower case."""
    lowercase_words = sum(word.islower() for word in text.split())
    return is_prose(text) and lowercase_words > (20 if is_first else 6)


def _with_first(line: Line, text: str, others: list[Line]) -> list[Line]:
    return [line._replace(text=text), *others] if text else others


def _reference_blocks(
    lines: list[Line], running_text: RunningText, speller: Speller
) -> Iterator[Block]:
    """Figures and tables may float among the references."""
    listed: list[Line] = []
    captions: list[Line] = []
    in_caption = False
    for line in lines:
        in_caption = bool(CAPTION.match(line.text)) or (
            in_caption and not line.after_gap and not captions[-1].text.endswith(".")
        )
        (captions if in_caption else listed).append(line)
    for entry in entries(listed):
        yield Block(BlockKind.REFERENCE, speller.join(x.text for x in entry), entry[0].page)
    yield from (b for b in running_text.blocks(captions) if b.kind != BlockKind.PARAGRAPH)
