"""Clean the blocks of a converter's Markdown, plain text or MinerU output into a `Document`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from peerscope.documents.assembly import Margins, assemble
from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.document import Document
from peerscope.documents.formats import Format
from peerscope.documents.numbering import restore_headings
from peerscope.documents.patterns import ABSTRACT, CAPTION, REFERENCES, RUNNING_HEAD
from peerscope.documents.spelling import LineJoiner, needs_repair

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
_PADDED = re.compile(r"0(?<![\w.,]0)\d\d(?!\w|[.,]\d)")
_NUMBER = re.compile(r"(?<![^\s$])(\*\*)?(\d{3,4})(?:\*\*)?(?!\S)[ \t]*")
_NEIGHBOURS = 6


def build_document(
    source: Format, raw: Iterable[Block], pages: int | None, margins: Margins
) -> Document:
    """Remove line numbers and page headers, repair words and headings, and build the document."""
    heads = list(margins.heads)
    cleaned = list(_reclassify(_repair_words(_remove_line_numbers(list(raw))), heads))
    # The plain-text parser has already tested every numbered line as a heading.
    blocks = _merge_figures_and_tables(
        cleaned if source == Format.TEXT else restore_headings(cleaned)
    )
    return assemble(source, _add_title(list(blocks)), pages, replace(margins, heads=heads))


def _add_title(blocks: list[Block]) -> list[Block]:
    """Make a short first paragraph the title, if no heading comes before the abstract."""
    first = next((i for i, b in enumerate(blocks) if b.kind == BlockKind.HEADING), 0)
    opening = next((i for i, b in enumerate(blocks[:30]) if ABSTRACT.match(b.text)), 0)
    if 0 < opening <= first and blocks[0].kind == BlockKind.PARAGRAPH:
        text = blocks[0].text
        if len(text) < 250 and "\n" not in text and not text.lower().startswith("anonymous"):
            blocks[0] = replace(blocks[0], kind=BlockKind.HEADING)
    return blocks


def _repair_words(blocks: list[Block]) -> list[Block]:
    broken = [b.kind != BlockKind.EQUATION and needs_repair(b.text) for b in blocks]
    if not any(broken):
        return blocks
    joiner = LineJoiner(block.text for block in blocks)
    return [
        replace(block, text=joiner.repair(block.text)) if is_broken else block
        for block, is_broken in zip(blocks, broken, strict=True)
    ]


def _reclassify(raw: Iterable[Block], heads: list[str]) -> Iterator[Block]:
    """Yield the blocks with their kinds corrected, and move page headers into `heads`."""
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


def _merge_figures_and_tables(blocks: list[Block]) -> Iterator[Block]:
    """Merge each figure's or table's panels and caption, which parsers emit as separate blocks.

    Consecutive figure and table blocks become one block per caption. Without a caption, their
    tables are kept, or else their last figure. Short lines between panels are dropped as labels.
    """
    run: list[Block] = []
    for i, block in enumerate([*blocks, Block(BlockKind.HEADING, "")]):
        between = run and i + 1 < len(blocks) and blocks[i + 1].kind in _FLOATS
        if block.kind in _FLOATS:
            run.append(block)
        elif not (between and block.kind == BlockKind.PARAGRAPH and len(block.text) < 80):
            yield from _captions(run) or [b for b in run if b.kind == BlockKind.TABLE] or run[-1:]
            run = []
            if i < len(blocks):
                yield block


def _captions(run: list[Block]) -> list[Block]:
    """Return each caption, with a box around the panels that came before it on its page."""
    captions, panels = [], []
    for block in run:
        panels.append(block)
        if CAPTION.match(block.text):
            boxes = [
                p.box for p in panels if p.box and (p.page, p.kind) == (block.page, block.kind)
            ]
            if boxes:
                left, top, right, bottom = zip(*boxes, strict=True)
                block = replace(block, box=(min(left), min(top), max(right), max(bottom)))
            captions.append(block)
            panels = []
    return captions


class _Number(NamedTuple):
    value: int
    is_prominent: bool  # The number opens a line, or is bold.


def has_line_numbers(text: str) -> bool:
    """Return whether a text has margin line numbers: its opening counts 001, 002 and so on."""
    padded = set(map(int, _PADDED.findall(text[:40_000])))
    return sum(number + 1 in padded for number in padded) >= 8


def _remove_line_numbers(blocks: list[Block]) -> list[Block]:
    """Remove the margin line numbers that a converter has mixed into the text."""
    if not has_line_numbers(" ".join(block.text for block in blocks[:400])):
        return blocks
    verdicts = _are_line_numbers(
        [
            _Number(int(m[2]), bool(m[1]) or b.text[m.start() - 1 : m.start()] in ("", "\n"))
            for b in blocks
            for m in _NUMBER.finditer(b.text)
        ]
    )
    return [
        replace(block, text=_NUMBER.sub(lambda m: "" if next(verdicts) else m[0], block.text))
        for block in blocks
    ]


def _are_line_numbers(numbers: list[_Number]) -> Iterator[bool]:
    """Yield whether each number is a line number: not yet used, and near a neighbour's value."""
    prominent, used = {number.value for number in numbers if number.is_prominent}, set()
    for i, (value, is_prominent) in enumerate(numbers):
        near = numbers[max(i - _NEIGHBOURS, 0) : i + _NEIGHBOURS + 1]
        fits = any(0 < abs(neighbour.value - value) <= 2 + 8 * is_prominent for neighbour in near)
        # Where a value occurs twice, the prominent occurrence is the line number.
        is_line_number = fits and value not in used and (is_prominent or value not in prominent)
        if is_line_number:
            used.add(value)
        yield is_line_number
