"""The title and the author block of a paper in plain text."""

import re
from collections.abc import Iterator

from peerscope.documents.authors import EMAIL, INSTITUTION
from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.labels import CAPTION
from peerscope.documents.plain.pages import Line
from peerscope.documents.plain.prose import is_in_capitals
from peerscope.documents.spelling import Speller

_ANONYMOUS = re.compile(r"\bAnonymous(?: [Aa]uthor|$| \w+ [Ss]ubmission)|Paper under double")
_NOTICE = re.compile(
    r"arXiv:\d|preprint\b|published |under review|submitted to|[\W\d]*\w?[\W\d]*$", re.IGNORECASE
)
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_LONGEST_TITLE = 250


def front_blocks(lines: list[Line], body: str, speller: Speller) -> Iterator[Block]:
    """Yields the title and the author block. `body` tells ordinary words from people's names."""
    page = lines[0].page if lines else None
    texts = [part for line in lines for part in _parted_at_anonymous(line.text)]
    while texts and _NOTICE.match(texts[0]):
        del texts[0]
    length = _title_length(texts, body)
    title, others = texts[:length], texts[length:]
    if title:
        yield Block(BlockKind.HEADING, speller.join(title), page, 1)
    authors = [text for text in others if not _is_label(text, body)]
    if authors:
        yield Block(BlockKind.PARAGRAPH, "\n".join(authors), page)


def _parted_at_anonymous(text: str) -> list[str]:
    match = _ANONYMOUS.search(text)
    if match and match.start():
        return [text[: match.start()].strip(), text[match.start() :]]
    return [text]


def _title_length(texts: list[str], body: str) -> int:
    """Counts the lines of the title."""
    if not texts or _ANONYMOUS.match(texts[0]) or len(texts[0]) > _LONGEST_TITLE:
        return 0
    is_before_anonymous = any(map(_ANONYMOUS.match, texts[:4]))
    size = len(texts[0])
    for at, text in enumerate(texts[1:], 1):
        size += len(text)
        if size > _LONGEST_TITLE or _ANONYMOUS.match(text) or CAPTION.match(text):
            return at
        if is_before_anonymous or texts[at - 1].endswith("-"):
            continue
        if is_in_capitals(texts[0]) != is_in_capitals(text) or "@" in text:
            return at
        if not is_in_capitals(text) and not _is_label(text, body):
            return at
    return len(texts)


def _is_label(text: str, body: str) -> bool:
    """Says whether a line is made of the paper's ordinary words, as a figure's label is."""
    if _ANONYMOUS.search(text) or EMAIL.search(text) or INSTITUTION.search(text):
        return False
    words = _LETTERS.findall(text.lower())
    return sum(f" {word}" in body for word in words) >= 0.7 * len(words)
