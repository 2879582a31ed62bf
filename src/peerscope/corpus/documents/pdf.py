"""A plain PDF reader: the lines of text in the file's own order, typed by what they say.

It uses no fonts or positions. So it sees only numbered equations and numbered or standard
headings, and the words inside figures and tables count as paragraphs.
"""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from statistics import quantiles

import pypdfium2

from peerscope.corpus.documents.formats import Format
from peerscope.corpus.documents.model import Block, BlockKind, Document
from peerscope.corpus.documents.pdf_headings import HeadingFinder
from peerscope.corpus.documents.structure import CAPTION, RUNNING_HEAD, assemble
from peerscope.corpus.readers.streams import UnreadableError

MAX_PAGES = 1000
_PDFIUM = threading.Lock()  # The library is not thread-safe.
_LINE_END_HYPHEN = "\ufffe"
_LIGATURES = re.compile("[\ufb00-\ufb06]")
_BARE_NUMBERS = re.compile(r"\d{1,4}( \d{1,4})*")
_EQUATION_NUMBER = re.compile(r"(?:^|[\s,.])\(((?:[A-Z]\.?)?\d{1,3})[a-z]?\)$")
_NOT_AN_EQUATION = re.compile(
    r"\b(eqs?|eqns?|equations?|in|of|by|and|to|from|see)\.? \(\w+\)$", re.I
)
_ENDS_REFERENCE = re.compile(r"((19|20)\d\d[a-z]?\)?|\d|https?://\S+)\.$")
_AUTHORS = re.compile("anonymous|paper under|[@*\u2217\u2020]", re.I)


def parse_pdf(content: bytes) -> Document:
    pages = _page_lines(content)
    heads = _running_heads(pages)
    lines = [(n, line) for n, page in enumerate(pages, 1) for line in _body_lines(page, heads)]
    return assemble(Format.PDF, _blocks(lines), len(pages), heads)


def _page_lines(content: bytes) -> list[list[str]]:
    texts = []
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise UnreadableError(f"it has {len(pdf):,} pages; the limit is {MAX_PAGES:,}")
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as text:
                    texts.append(text.get_text_range())
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise UnreadableError("it is encrypted" if locked else "it is a damaged PDF") from None
    return [list(filter(None, map(str.strip, _mended(text).splitlines()))) for text in texts]


def _mended(text: str) -> str:
    joined = text.replace(_LINE_END_HYPHEN, "")
    return _LIGATURES.sub(lambda match: unicodedata.normalize("NFKC", match[0]), joined)


def _running_heads(pages: list[list[str]]) -> set[str]:
    """Lines that open most pages, and the template's own wherever it stands."""
    firsts = Counter(
        next((x for x in page if not _BARE_NUMBERS.fullmatch(x)), "") for page in pages
    )
    repeated = {line for line, times in firsts.items() if times >= max(3, len(pages) / 2)}
    return repeated | {line for page in pages for line in page if RUNNING_HEAD.match(line)}


def _body_lines(page: list[str], heads: set[str]) -> Iterator[str]:
    """Without running heads, page numbers and margin line numbers."""
    return (line for line in page if line not in heads and not _BARE_NUMBERS.fullmatch(line))


def _blocks(lines: list[tuple[int, str]]) -> Iterator[Block]:
    if len(lines) < 2:
        yield from (Block(BlockKind.PARAGRAPH, line, page) for page, line in lines)
        return
    full_line = quantiles([len(line) for _, line in lines], n=5)[-1]
    headings = HeadingFinder([line for _, line in lines])
    title_lines = _title_length([line for _, line in lines[:4]])
    yield Block(BlockKind.HEADING, " ".join(x for _, x in lines[:title_lines]), lines[0][0], 1)
    open_lines: list[str] = []
    first_page = 0
    for page, line in lines[title_lines:]:
        heading = headings.is_heading(line)
        if open_lines and (heading or CAPTION.match(line)):
            yield Block(BlockKind.PARAGRAPH, " ".join(open_lines), first_page)
            open_lines = []
        if heading:
            yield Block(BlockKind.HEADING, line, page, 1)
        elif not headings.in_references and _is_equation(line):
            start = len(open_lines)
            while start and len(open_lines[start - 1]) < full_line / 3:
                start -= 1  # A formula comes as many short lines.
            yield Block(BlockKind.PARAGRAPH, " ".join(open_lines[:start]), first_page)
            yield Block(BlockKind.EQUATION, " ".join([*open_lines[start:], line]), page)
            open_lines = []
        else:
            first_page = first_page if open_lines else page
            open_lines.append(line)
            if _ends_paragraph(line, open_lines[0], full_line, headings.in_references):
                yield Block(BlockKind.PARAGRAPH, " ".join(open_lines), first_page)
                open_lines = []
    yield Block(BlockKind.PARAGRAPH, " ".join(open_lines), first_page)


def _title_length(opening: list[str]) -> int:
    """The lines before "Anonymous authors"; where authors are named, the lines in capitals."""
    for at, line in enumerate(opening):
        if line.lower().startswith(("anonymous", "abstract")) and not opening[0].isupper():
            return at if line.lower().startswith("anonymous") else min(at, 1)
    capitals = [x.upper() == x and not _AUTHORS.search(x) and x != "ABSTRACT" for x in opening]
    return [*capitals[1:], False].index(False) + 1


def _is_equation(line: str) -> bool:
    prose = len(re.findall(r"\b[a-z]{4,}\b", line)) > 4 if line.endswith(")") else True
    return not prose and bool(_EQUATION_NUMBER.search(line)) and not _NOT_AN_EQUATION.search(line)


def _ends_paragraph(line: str, first: str, full_line: float, in_references: bool) -> bool:
    if in_references and _ENDS_REFERENCE.search(line):
        return True
    if CAPTION.match(first) and (line.endswith(".") or len(line) < 0.7 * full_line):
        return len(line) < 0.95 * full_line
    return line.endswith((".", "?", ":")) and len(line) < 0.85 * full_line
