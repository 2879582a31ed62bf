"""A paper's text as a model may read it: without what tells who wrote it, or how it fared."""

import re
from collections.abc import Iterator

from peerscope.documents.authors import INSTITUTION, author_block, proper_names
from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.model import Document
from peerscope.documents.telling import without_addresses, without_telling_sentences

_THANKS = (
    r"[*_]*(?:[\dA-Z]{1,2}[\d.]* +)?(?:acknowledge?ments?|authors?\W{0,2} ?contributions?"
    r"|contributions? statement|funding|disclosure of funding|competing interests?"
    r"|conflicts? of interests?|(?:code|data|software)(?: and \w+)? availability)"
    r"(?: (?:statement|sources?|information|disclosure))?"
)
_THANKS_HEADING = re.compile(rf"{_THANKS}\W*$|[^:]{{0,40}}\backnowledge?ments?( and .*|\W*)$", re.I)
_THANKS_OPENING = re.compile(
    rf"{_THANKS}(?: and [a-z ]{{1,40}})?[*_]*"
    r"(?:[.:]|$| +(?-i:We|The|This|It|Our|[A-Z]\.|[A-Z]{2}))",
    re.I,
)
_BELOW_ANY_HEADING = 99
_FIELDS = (
    "computer computing science sciences engineering electrical artificial intelligence machine "
    "learning data information technology systems mathematics statistics research applied "
    "language natural processing vision deep neural"
)
_GENERIC = frozenset(_FIELDS.split())


def anonymise(document: Document, *, appendix: bool = False) -> str:
    """The title, abstract and body, with headings and formulas, in paragraphs.

    Nothing marks a removal, since the mark would tell what was there.
    """
    return "\n\n".join(block.text for block in anonymised_blocks(document, appendix=appendix))


def anonymised_blocks(document: Document, *, appendix: bool = False) -> list[Block]:
    blocks = list(_wanted(document, appendix))
    names = _names(document, " ".join([block.text for block in blocks]))
    kept = []
    for block in blocks:
        text = block.text
        if block.kind == BlockKind.PARAGRAPH:
            text = without_telling_sentences(text)
        else:
            text = without_addresses(text)
        if text := " ".join((names.sub("", text) if names else text).split()):
            kept.append(Block(block.kind, text, block.page, block.level, block.part))
    return kept


def _wanted(document: Document, appendix: bool) -> Iterator[Block]:
    parts = (Part.ABSTRACT, Part.BODY, *[Part.APPENDIX] * appendix)
    thanks_level = 0
    """Of the section of thanks that is open; a deeper heading doesn't end it."""
    for block in document.blocks:
        if block.kind == BlockKind.HEADING:
            if not 0 < thanks_level < (block.level or 0):
                thanks_level = (block.level or 0) * bool(_THANKS_HEADING.match(block.text))
        elif block.kind == BlockKind.PARAGRAPH and _THANKS_OPENING.match(block.text):
            if block.text.lstrip("*_")[:3].lower() == "ack":
                thanks_level = thanks_level or _BELOW_ANY_HEADING
            continue
        elif block.kind not in (BlockKind.PARAGRAPH, BlockKind.EQUATION):
            continue
        if block.level == 0 or (block.part in parts and not thanks_level):
            yield block


def _names(document: Document, text: str) -> re.Pattern[str] | None:
    """The names of the author block that the text repeats, as two words in a row or more."""
    found = set()
    for words in proper_names(author_block(document.blocks)):
        for start in range(len(words) - 1):
            for end in range(start + 2, min(start + 5, len(words) + 1)):
                some = [
                    word.title() if word.isupper() and len(word) > 3 else word
                    for word in words[start:end]
                ]
                is_name = not all(word.lower() in _GENERIC for word in some)
                if INSTITUTION.search(" ".join(words)):  # Its name may hold ordinary terms.
                    is_name = bool(INSTITUTION.search(" ".join(some)))
                if is_name and some[-1] in text and some[0] in text:
                    found.add(r"\s+".join(map(re.escape, some)))
    longest_first = "|".join(sorted(found, key=lambda name: (-len(name), name)))
    return re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)") if found else None
