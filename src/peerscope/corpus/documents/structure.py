"""From a parser's flat list of blocks to a `Document`, the same way for every format."""

import re
from collections.abc import Iterable, Iterator

from peerscope.corpus.documents.formats import Format
from peerscope.corpus.documents.model import Block, BlockKind, Document, Part
from peerscope.corpus.readers.streams import UnreadableError

PUBLISHED_HEADER = "published_header"

CAPTION = re.compile(r"[*_]*(fig(?:ure|\.)|table) ?([A-Z]?\.?\d+(?:\.\d+)?)[*_ ]*[:.|](?!\d)", re.I)
RUNNING_HEAD = re.compile(r"(under review|published) (as|at) an? .{0,40}paper at .{0,40}$", re.I)
REFERENCES = re.compile(r"[\d. ]*(references?|bibliography|literature cited)[:.]?$", re.I)
APPENDIX = re.compile(r"([A-Z\d][. ]*)?(technical )?(appendi(x|ces)|supplementa(ry|l))\b", re.I)
_ABSTRACT = re.compile("[*_]*abstract[*_]*(?:$|\\s*[:.\u2013\u2014-][*_]*\\s*)", re.I)
_NUMBERED = re.compile(r"(\d{1,2}|[A-Z](?=\.\d|\.? +[A-Z]))((?:\.\d{1,2})*)(?!\d)")
_NOT_A_SECTION = re.compile(
    r"(algorithm|theorem|lemma|definition|proposition|corollary|assumption|remark) +[A-Z]?\.?\d"
    r"|proof[.:]?$|end( (for|while|if))?$|(input|output|require|ensure) ?:",
    re.I,
)
_STATEMENT = re.compile(
    r"[\d. ]*(acknowledg|ethic|reproducib|author contrib|(broader )?impacts? statement)", re.I
)
_FLOATS = (BlockKind.FIGURE, BlockKind.TABLE)


def assemble(
    source: Format, raw: Iterable[Block], pages: int | None = None, heads: Iterable[str] = ()
) -> Document:
    """Clean the blocks and give each its part. `heads` are the running heads that were removed."""
    found_heads = list(heads)
    blocks = list(_in_parts(_join_floats(list(_cleaned(raw, found_heads)))))
    if not any(block.text for block in blocks):
        raise UnreadableError("it has no text; a scan needs OCR first")
    title = next((block.text for block in blocks if block.level == 0), None)
    published = any(RUNNING_HEAD.match(h) and h.lower().startswith("pub") for h in found_heads)
    return Document(source, title, tuple(blocks), pages, (PUBLISHED_HEADER,) * published)


def is_statement(heading: str) -> bool:
    """Acknowledgements and the like, which are no part of the paper's argument."""
    return bool(_STATEMENT.match(heading))


def _cleaned(raw: Iterable[Block], heads: list[str]) -> Iterator[Block]:
    for block in raw:
        kind, text = block.kind, block.text.strip()
        if kind in (BlockKind.PARAGRAPH, BlockKind.HEADING):
            if RUNNING_HEAD.match(text):
                heads.append(text)
                continue
            if not text:
                continue
            if caption := CAPTION.match(text):
                kind = BlockKind.TABLE if caption[1].lower() == "table" else BlockKind.FIGURE
            elif kind == BlockKind.HEADING and _NOT_A_SECTION.match(text):
                kind = BlockKind.PARAGRAPH
            elif len(text) < 20 and not text.endswith(".") and REFERENCES.match(text.strip("*")):
                kind, text = BlockKind.HEADING, text.strip("*")
        yield Block(kind, text, block.page, block.level if kind == BlockKind.HEADING else None)


def _join_floats(blocks: list[Block]) -> Iterator[Block]:
    """One block for each figure or table: parsers give its panels and its caption apart.

    In a run of floats, the captions count. A run without any caption is one figure, or as many
    tables as it has. Short lines among panels are their labels.
    """
    run: list[Block] = []
    for at, block in enumerate([*blocks, Block(BlockKind.HEADING, "")]):
        between = run and at + 1 < len(blocks) and blocks[at + 1].kind in _FLOATS
        if block.kind in _FLOATS:
            run.append(block)
        elif not (between and block.kind == BlockKind.PARAGRAPH and len(block.text) < 80):
            captioned = [b for b in run if CAPTION.match(b.text)]
            yield from captioned or [b for b in run if b.kind == BlockKind.TABLE] or run[-1:]
            run = []
            if at < len(blocks):
                yield block


def _in_parts(source: Iterable[Block]) -> Iterator[Block]:
    blocks = list(source)
    headings = [b for b in blocks if b.kind == BlockKind.HEADING]
    numbered = sum(bool(re.match(r"\d", b.text)) for b in headings) >= 3
    marked = len({b.level for b in headings[1:]}) > 1
    top = min((b.level or 1 for b in headings[1:]), default=1)
    has_abstract = any(_ABSTRACT.match(b.text) for b in blocks[:60])
    part, titled = Part.FRONT if headings or has_abstract else Part.BODY, False
    for block in blocks:
        kind, text, level = block.kind, block.text, None
        if part == Part.FRONT and (opening := _ABSTRACT.match(text)):
            part = Part.ABSTRACT
            yield Block(BlockKind.HEADING, "Abstract", block.page, 1, part)
            kind, text = BlockKind.PARAGRAPH, text[opening.end() :]
            if not text:
                continue
        elif kind == BlockKind.HEADING:
            if part == Part.FRONT and not titled and not re.match(r"1\W* |introd", text, re.I):
                titled, level = True, 0
            else:
                part = _part_after(text, part, has_abstract)
                level = (block.level or top) - top + 1 if marked else 1
                level = _level(text, numbered, level)
        if kind == BlockKind.PARAGRAPH and part == Part.REFERENCES:
            for line in filter(None, map(str.strip, text.split("\n"))):
                yield Block(BlockKind.REFERENCE, line, block.page, None, part)
        else:
            yield Block(kind, text, block.page, level, part)


def _part_after(heading: str, part: Part, has_abstract: bool) -> Part:
    if REFERENCES.match(heading):
        return Part.REFERENCES
    if part == Part.REFERENCES:
        return Part.BODY if is_statement(heading) else Part.APPENDIX
    if part == Part.APPENDIX or (part == Part.BODY and APPENDIX.match(heading)):
        return Part.APPENDIX
    return Part.FRONT if part == Part.FRONT and has_abstract else Part.BODY


def _level(heading: str, numbered: bool, marked: int) -> int:
    """MinerU marks every heading alike, so a printed number says more than the mark."""
    if number := _NUMBERED.match(heading):
        return 1 + number[2].count(".")
    standard = REFERENCES.match(heading) or APPENDIX.match(heading) or is_statement(heading)
    return 1 if standard else max(marked, 1 + numbered)
