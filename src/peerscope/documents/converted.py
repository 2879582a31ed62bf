"""Cleaning a converter's Markdown, plain text or MinerU blocks into a `Document`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.formats import Format
from peerscope.documents.labels import ABSTRACT, CAPTION, REFERENCES, RUNNING_HEAD
from peerscope.documents.line_numbers import without_line_numbers
from peerscope.documents.lost_headings import with_lost_headings
from peerscope.documents.model import Document
from peerscope.documents.spelling import Speller, needs_mending
from peerscope.documents.structure import Margins, assemble

_NOT_A_SECTION = re.compile(
    r"(algorithm|theorem|lemma|definition|proposition|corollary|assumption|remark) +[A-Z]?\.?\d"
    r"|proof[.:]?$|end( (for|while|if))?$|(input|output|require|ensure) ?:"
    r"|anonymous auth|(?-i:(where|and|for|the|with) )|(?!.*[^\W\d_])",
    re.I,
)
_MISSED_SECTION = re.compile(
    r"(\d{1,2}|[A-H])(\.\d{1,2}){0,2} [A-Z]{3}[A-Z\d .:,&?()-]{2,110}(?<!\d)$"
    r"|APPENDI(X|CES)$|Appendix$"
)
_HEAD_WITHIN = re.compile(
    r"(Under review|Published) as an? (conference|workshop) paper at [A-Za-z]+ 20\d\d\s*"
)
_TAG = re.compile(r"\\tag\*? ?\{ ?\(?([\w. ]{1,12}?)\)? ?\}")
_FLOATS = (BlockKind.FIGURE, BlockKind.TABLE)


def from_converter(
    source: Format, raw: Iterable[Block], pages: int | None, margins: Margins
) -> Document:
    heads = list(margins.heads)
    cleaned = list(_cleaned(_mended(without_line_numbers(list(raw))), heads))
    # The reader of plain text has weighed every numbered line already.
    blocks = _join_floats(cleaned if source == Format.TEXT else with_lost_headings(cleaned))
    return assemble(source, _with_title(list(blocks)), pages, replace(margins, heads=heads))


def _with_title(blocks: list[Block]) -> list[Block]:
    """Where no heading comes before the abstract, a short first paragraph is the title."""
    first = next((at for at, b in enumerate(blocks) if b.kind == BlockKind.HEADING), 0)
    opening = next((at for at, b in enumerate(blocks[:30]) if ABSTRACT.match(b.text)), 0)
    if 0 < opening <= first and blocks[0].kind == BlockKind.PARAGRAPH:
        text = blocks[0].text
        if len(text) < 250 and "\n" not in text and not text.lower().startswith("anonymous"):
            blocks[0] = replace(blocks[0], kind=BlockKind.HEADING)
    return blocks


def _mended(blocks: list[Block]) -> list[Block]:
    broken = [b.kind != BlockKind.EQUATION and needs_mending(b.text) for b in blocks]
    if not any(broken):
        return blocks
    speller = Speller(block.text for block in blocks)
    return [
        replace(block, text=speller.mend(block.text)) if is_broken else block
        for block, is_broken in zip(blocks, broken, strict=True)
    ]


def _cleaned(raw: Iterable[Block], heads: list[str]) -> Iterator[Block]:
    for block in raw:
        kind, text, numbers = block.kind, block.text.strip(), block.numbers
        if kind == BlockKind.EQUATION:
            numbers = numbers or tuple(tag.replace(" ", "") for tag in _TAG.findall(text))
        elif kind in (BlockKind.PARAGRAPH, BlockKind.HEADING):
            if " paper at " in text and (head := _HEAD_WITHIN.search(text)):
                heads.append(head[0].strip())
                text = _HEAD_WITHIN.sub("", text).strip()
            if RUNNING_HEAD.match(text):
                heads.append(text)
                continue
            if not text:
                continue
            if caption := CAPTION.match(text):
                kind = BlockKind.TABLE if caption[1].lower() == "table" else BlockKind.FIGURE
            elif kind == BlockKind.HEADING and _NOT_A_SECTION.match(text):
                kind = BlockKind.PARAGRAPH
            elif _MISSED_SECTION.match(text):
                kind = BlockKind.HEADING
            elif len(text) < 20 and not text.endswith(".") and REFERENCES.match(text.strip("*")):
                kind, text = BlockKind.HEADING, text.strip("*")
        level = block.level if kind == BlockKind.HEADING else None
        yield Block(kind, text, block.page, level, box=block.box, numbers=numbers)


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
            yield from _captioned(run) or [b for b in run if b.kind == BlockKind.TABLE] or run[-1:]
            run = []
            if at < len(blocks):
                yield block


def _captioned(run: list[Block]) -> list[Block]:
    """Each caption, with a box around the panels that came before it on its page."""
    found, panels = [], []
    for block in run:
        panels.append(block)
        if CAPTION.match(block.text):
            boxes = [
                p.box for p in panels if p.box and (p.page, p.kind) == (block.page, block.kind)
            ]
            if boxes:
                left, top, right, bottom = zip(*boxes, strict=True)
                block = replace(block, box=(min(left), min(top), max(right), max(bottom)))
            found.append(block)
            panels = []
    return found
