"""Parse a paper in plain text, as `pdftotext` and similar converters write it."""

import re
from collections.abc import Iterator

from peerscope.documents.assembly import Margins
from peerscope.documents.authors import EMAIL, INSTITUTION
from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.cleanup import build_document
from peerscope.documents.document import Document
from peerscope.documents.formats import Format
from peerscope.documents.patterns import ABSTRACT, CAPTION, REFERENCES
from peerscope.documents.plain.headings import find_headings, split_headings
from peerscope.documents.plain.lines import Line, join_small_capitals, read_pages
from peerscope.documents.plain.prose import is_in_capitals, is_prose, wrapping_width
from peerscope.documents.plain.references import split_entries
from peerscope.documents.plain.sections import SectionParser, split_captions
from peerscope.documents.spelling import LineJoiner

_ABSTRACT_RUN_IN = re.compile(r"ABSTRACT (?=[A-Z])|Abstract (?=[A-Z].{60})")
_MAX_FRONT_LINES = 300
"""The abstract is sought in this many lines, which leaves room for the labels of a figure."""
_ANONYMOUS = re.compile(r"\bAnonymous(?: [Aa]uthor|$| \w+ [Ss]ubmission)|Paper under double")
_NOTICE = re.compile(
    r"arXiv:\d|preprint\b|published |under review|submitted to|[\W\d]*\w?[\W\d]*$", re.IGNORECASE
)
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_MAX_TITLE_CHARS = 250


def parse_plain_text(text: str) -> Document:
    """Parse a text. Missing line numbers don't imply a camera-ready: converters may drop them."""
    pages = read_pages(text)
    lines = list(split_captions(split_headings(join_small_capitals(pages.lines))))
    return build_document(Format.TEXT, _blocks(lines), pages.count, Margins(pages.heads))


def _blocks(lines: list[Line]) -> Iterator[Block]:
    texts = [line.text for line in lines]
    joiner = LineJoiner(texts)
    parser = SectionParser(joiner, wrapping_width(texts))
    start, abstract = _find_front_end(lines)
    front, body = lines[:start], lines[start:]
    caption = next((i for i, line in enumerate(front) if CAPTION.match(line.text)), start)
    yield from _front_blocks(front[:caption], " ".join(texts[start:]), joiner)
    yield from parser.blocks(front[caption:])
    if abstract:
        yield Block(BlockKind.HEADING, "Abstract", body[0].page, 1)
        body = _prepend_text(body[0], body[0].text[abstract.end() :], body[1:])
    headings = find_headings(body)
    first, *ends = [*(heading.first for heading in headings), len(body)]
    yield from parser.blocks(body[:first])
    for heading, end in zip(headings, ends, strict=True):
        line = body[heading.last]
        title = joiner.join(heading.text.split("\n"))
        yield Block(BlockKind.HEADING, title, line.page, heading.level)
        section = _prepend_text(line, heading.rest, body[heading.last + 1 : end])
        if REFERENCES.match(title):
            yield from _reference_blocks(section, parser, joiner)
        else:
            yield from parser.blocks(section)


def _find_front_end(lines: list[Line]) -> tuple[int, re.Match[str] | None]:
    """Return the index at which the front matter ends, and the match of "Abstract" there."""
    for i, line in enumerate(lines[:_MAX_FRONT_LINES]):
        if abstract := ABSTRACT.match(line.text) or _ABSTRACT_RUN_IN.match(line.text):
            return i, abstract
    headings = find_headings(lines[1:_MAX_FRONT_LINES])
    end = headings[0].first + 1 if headings else min(len(lines), _MAX_FRONT_LINES)
    prose = (i for i in range(end) if _is_running_prose(lines[i].text, is_first=i == 0))
    return next(prose, end if headings else min(end, 1)), None


def _is_running_prose(text: str, *, is_first: bool) -> bool:
    """Return whether a line is body prose. Titles and affiliations have few lower-case words."""
    lowercase_words = sum(word.islower() for word in text.split())
    return is_prose(text) and lowercase_words > (20 if is_first else 6)


def _prepend_text(line: Line, text: str, following: list[Line]) -> list[Line]:
    return [line._replace(text=text), *following] if text else following


def _reference_blocks(
    lines: list[Line], parser: SectionParser, joiner: LineJoiner
) -> Iterator[Block]:
    """Yield the references, and then the captions of figures and tables among them."""
    listed: list[Line] = []
    captions: list[Line] = []
    in_caption = False
    for line in lines:
        in_caption = bool(CAPTION.match(line.text)) or (
            in_caption and not line.after_gap and not captions[-1].text.endswith(".")
        )
        (captions if in_caption else listed).append(line)
    for entry in split_entries(listed):
        yield Block(BlockKind.REFERENCE, joiner.join(line.text for line in entry), entry[0].page)
    yield from (b for b in parser.blocks(captions) if b.kind != BlockKind.PARAGRAPH)


def _front_blocks(lines: list[Line], body: str, joiner: LineJoiner) -> Iterator[Block]:
    """Yield the title and the author block. `body` tells ordinary words from people's names."""
    page = lines[0].page if lines else None
    texts = [part for line in lines for part in _split_at_anonymous(line.text)]
    while texts and _NOTICE.match(texts[0]):
        del texts[0]
    length = _title_length(texts, body)
    title, remaining = texts[:length], texts[length:]
    if title:
        yield Block(BlockKind.HEADING, joiner.join(title), page, 1)
    authors = [text for text in remaining if not _is_label(text, body)]
    if authors:
        yield Block(BlockKind.PARAGRAPH, "\n".join(authors), page)


def _split_at_anonymous(text: str) -> list[str]:
    match = _ANONYMOUS.search(text)
    if match and match.start():
        return [text[: match.start()].strip(), text[match.start() :]]
    return [text]


def _title_length(texts: list[str], body: str) -> int:
    """Return the number of lines that the title takes."""
    if not texts or _ANONYMOUS.match(texts[0]) or len(texts[0]) > _MAX_TITLE_CHARS:
        return 0
    is_before_anonymous = any(map(_ANONYMOUS.match, texts[:4]))
    size = len(texts[0])
    for i, text in enumerate(texts[1:], 1):
        size += len(text)
        if size > _MAX_TITLE_CHARS or _ANONYMOUS.match(text) or CAPTION.match(text):
            return i
        if is_before_anonymous or texts[i - 1].endswith("-"):
            continue
        if is_in_capitals(texts[0]) != is_in_capitals(text) or "@" in text:
            return i
        if not is_in_capitals(text) and not _is_label(text, body):
            return i
    return len(texts)


def _is_label(text: str, body: str) -> bool:
    """Return whether a line is made of the paper's ordinary words, as a figure's label is."""
    if _ANONYMOUS.search(text) or EMAIL.search(text) or INSTITUTION.search(text):
        return False
    words = _LETTERS.findall(text.lower())
    return sum(f" {word}" in body for word in words) >= 0.7 * len(words)
