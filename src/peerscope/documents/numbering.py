"""Find the outline that numbered headings form, and restore headings that a converter lost."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.patterns import SECTION_NUMBER, roman_value, uses_roman_numerals

LETTERS_START = 100
"""Sections A, B and so on count from here, so that they follow every numbered one."""
_GAP_COST = 0.7
"""The penalty for each skipped section number, a little below a clear heading's weight."""

Number = tuple[int, ...]
_GLUED_NUMBER = re.compile(r"^\d{1,2}(?:\.\d{1,2})*\.?(?=[A-Z][a-z]{2})")
_INNER_NUMBERED_LINE = re.compile(r"\n(?<=[.?!)\]]\n)(?=\d{1,2}(?:\.\d{1,2})*\.? +[A-Z])")
_TITLE_IN_CAPITALS = re.compile(r"(?=[^a-z]*[A-Z]{4})[^a-z=]{4,250}?(?=\s+(?:A )?[A-Z][a-z]|\s*\Z)")
_TITLE = re.compile(
    r"(?:[A-Z]|\d[A-Z])(?=.*[A-Za-z]{2})(?:(?!(?<!vs)\. )[^=;|\n]){2,150}(?<![,.:])$"
)
_ITEM = re.compile(r"^\W{0,2}(\d{1,2}|[A-Z](?=\.))[.:]?\s", re.MULTILINE)
_USUAL_SECTION = re.compile(r"[\d.*_ ]+(introduction|conclusion|related work)", re.IGNORECASE)
_CERTAIN, _LIKELY, _DOUBTFUL = 10.0, 0.5, -0.3
"""Candidate weights: a likely heading may extend an outline; a doubtful one only fills a gap."""


@dataclass(frozen=True)
class Heading:
    """A `Heading` is a candidate heading that spans the lines from `first` to `last`."""

    text: str
    level: int
    first: int
    last: int
    rest: str = ""  # This text follows the heading on its last line.
    number: Number = ()
    weight: float = 1  # It scores how much the line looks like a heading.


def section_number(printed: str, *, is_roman: bool = False) -> Number:
    """Parse a number such as "3.1" or "B.2". With `is_roman`, "I" and "V" are numerals."""
    first, *rest = printed.split(".")
    if first.isdecimal():
        value = int(first)
    elif (is_roman or len(first) > 1) and set(first) <= set("IVX"):
        value = roman_value(first)
    else:
        value = LETTERS_START + 1 + ord(first) - ord("A")
    return (value, *map(int, rest))


def best_outline(candidates: list[Heading], start: Number) -> list[Heading]:
    """Return the ascending headings after `start` that maximise weight minus gap penalties."""
    best: dict[Number, tuple[float, list[Heading]]] = {start: (0, [])}
    for heading in candidates:
        before = [
            (score - _count_skipped(number, heading.number) * _GAP_COST, outline)
            for number, (score, outline) in best.items()
            if number < heading.number and not (outline and outline[-1].last >= heading.first)
        ]
        if not before:
            continue
        score, outline = max(before, key=lambda scored: scored[0])
        if score + heading.weight > best.get(heading.number, (-1, []))[0]:
            best[heading.number] = score + heading.weight, [*outline, heading]
    return max(best.values(), key=lambda scored: scored[0])[1]


def _count_skipped(before: Number, after: Number) -> int:
    """Count the headings that would have to stand between two numbers."""
    if before[0] < LETTERS_START < after[0]:
        before = (LETTERS_START,)
    padded = (*before, 0, 0, 0)
    depth = next((i for i, value in enumerate(after) if value != padded[i]), len(after) - 1)
    return max(after[depth] - padded[depth] - 1, 0) + sum(after[depth + 1 :])


def restore_headings(blocks: list[Block]) -> list[Block]:
    """Turn each line that looks like a heading into one, if its number fits the outline."""
    pieces, inner = _cut_at_numbered_lines(blocks)
    outline = {
        heading.first: heading for heading in best_outline(list(_candidates(pieces, inner)), (0,))
    }
    restored: list[Block] = []
    for i, piece in enumerate(pieces):
        if piece.kind == BlockKind.PARAGRAPH and (heading := outline.get(i)):
            restored.append(Block(BlockKind.HEADING, heading.text, piece.page))
            restored += [replace(piece, text=heading.rest)] if heading.rest else []
        elif i in inner and restored[-1].kind == BlockKind.PARAGRAPH:
            restored[-1] = replace(restored[-1], text=f"{restored[-1].text}\n{piece.text}")
        else:
            restored.append(piece)
    return restored


def _cut_at_numbered_lines(blocks: list[Block]) -> tuple[list[Block], set[int]]:
    """Split paragraphs at numbered lines. Return the pieces and the indices of the inner ones.

    It also puts back the space that a converter dropped between a heading's number and title.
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
    """Yield the numbered headings, and the paragraphs that open like one."""
    headings = [block.text for block in blocks if block.kind == BlockKind.HEADING]
    is_roman = uses_roman_numerals(headings)
    numbered = [text for text in headings if text[:1].isdigit()]
    in_capitals = len(numbered) > 1 and all(text.isupper() for text in numbered)
    doubtful = set(_list_items(blocks)) | (set() if in_capitals else inner)
    for i, block in enumerate(blocks):
        line, _, rest = block.text.partition("\n")
        text = f"{line.strip('*_ ')}\n{rest}".strip()
        if not (printed := SECTION_NUMBER.match(text)):
            continue
        number = section_number(printed[1] + printed[2], is_roman=is_roman)
        if is_roman and number[0] > LETTERS_START:
            continue
        if block.kind == BlockKind.HEADING:
            yield Heading(text, 1, i, i, number=number, weight=_CERTAIN)
        elif block.kind == BlockKind.PARAGRAPH and (
            end := _end_of_title(text, printed.end(), in_capitals=in_capitals)
        ):
            title = " ".join(text[:end].split())
            weight = _DOUBTFUL if i in doubtful or _is_doubtful(title, number) else _LIKELY
            yield Heading(title, 1, i, i, text[end:].strip(), number, weight)


def _end_of_title(text: str, start: int, *, in_capitals: bool) -> int | None:
    """Return where a title ends. Only one in capitals may span lines or run on into prose."""
    capitals = _TITLE_IN_CAPITALS.match(text, start)
    if capitals and (in_capitals or text[capitals.end() :][:1] in ("", "\n")):
        return None if capitals[0][-1] in ",.:" else capitals.end()
    title = None if in_capitals else _TITLE.match(text.partition("\n")[0], start)
    return title.end() if title else None


def _is_doubtful(heading: str, number: Number) -> bool:
    """Return whether a leading "A" may be the article, or a last digit a contents page number."""
    return heading[1] == " " if number[0] > LETTERS_START else heading[-1].isdigit()


def _list_items(blocks: list[Block]) -> Iterator[int]:
    """Yield list items' indices: paragraphs labelled 1, 2... in a section, or A, B in a row."""
    expected, last_lettered = 1, -2
    for i, block in enumerate(blocks):
        if block.kind == BlockKind.HEADING:
            expected = 1
        elif not _USUAL_SECTION.match(block.text):
            for label in _ITEM.findall(block.text):
                if label in ("1", str(expected)):
                    expected = int(label) + 1
                    yield i
                elif label.isalpha():
                    yield from (last_lettered, i) if i - last_lettered < 2 else ()
                    last_lettered = i
