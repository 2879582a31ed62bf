"""Telling a lettered appendix before the references from lettered subsections."""

import re
from itertools import takewhile

from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.labels import REFERENCES, is_statement

_OPENING = re.compile(r"[AB](\.1)?[.:]? +[A-Z]")
_SECOND = re.compile(r"(B|A\.[12])[.:]? +[A-Z]")
_SECTION = re.compile(r"\d{1,2}(?=[. ])")
_CLOSING = re.compile(r"conclu|discussion|summary|outlook|future|limitation|related work", re.I)


def lettered_appendix(blocks: list[Block]) -> Block | None:
    """Finds the heading that opens such an appendix, where all headings are marked alike.

    No numbered section follows it, and it comes after a closing section or has a sequel. A paper
    that letters the subsections of an earlier section is taken to do so in its last one too.
    """
    places = (at for at, block in enumerate(blocks) if block.kind == BlockKind.HEADING)
    main = list(takewhile(lambda at: not REFERENCES.match(blocks[at].text), places))
    numbers = {at: int(m[0]) for at in main if (m := _SECTION.match(blocks[at].text))}
    if not numbers:
        return None
    first = max((at for at in numbers if "introd" in blocks[at].text.lower()), default=0)
    last = max(numbers, key=lambda at: (at >= first, numbers[at]))
    opening = next((at for at in main if at > last and _OPENING.match(blocks[at].text)), None)
    if opening is None or opening - 1 in numbers:
        return None
    if any(_SECOND.match(blocks[at].text) for at in main if first < at < last):
        return None
    closing = [blocks[at].text for at in main if last <= at < opening]
    has_closed = any(_CLOSING.search(text) or is_statement(text) for text in closing)
    has_sequel = any(_SECOND.match(blocks[at].text) for at in main if at > opening)
    return blocks[opening] if has_closed or has_sequel else None
