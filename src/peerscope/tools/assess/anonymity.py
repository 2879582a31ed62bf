"""What in a draft may tell a reviewer who wrote it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from peerscope.documents.authors import EMAIL, author_block, names_authors
from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.cues import PUBLISHED_HEADER
from peerscope.documents.formats import Format
from peerscope.documents.model import Document
from peerscope.documents.read import file_content
from peerscope.documents.telling import links_in, sentences
from peerscope.features.text_cues import is_open_link

_OWN = re.compile(
    r"\b(?:our|we (?:\w+ ){0,2}(?:release|provide|share|publish|open))"
    r"|^\W*\d* ?(?:the |source )*code\b"
    r"|project (?:web ?)?(?:page|site)",
    re.I,
)
_OFFER = re.compile(
    r"\b(?:our|we (?:release|provide|share) (?:\w+ ){0,2})\W?(?:source )?code", re.I
)
_SELF_CITATION = re.compile(
    r"\b(?:our|my) (?:own )?(?:previous|prior|earlier|recent) (?:work|paper|study)s?,? ?(?:in )?"
    r"(?:[(\[]|(?-i:[A-Z]\w+ (?:et al|\(|&)))",
    re.I,
)
_THANKS = re.compile(
    r"^[\W\d]*acknowledge?ments?\b|\bwe (?:\w+ ){0,3}thank\b"
    r"|\b(?:supported|funded) (?:in part )?by "
    r".{0,80}\b(?:grant|foundation|award|fellowship)",
    re.I,
)
_SHOWN = 160


@dataclass(frozen=True)
class Slip:
    kind: str
    page: int | None
    text: str


def find_slips(document: Document, path: Path) -> list[Slip]:
    """A link is one only where its sentence claims it: most lead to other people's work."""
    slips = []
    if names_authors(lines := author_block(document.blocks)):
        slips.append(Slip("named authors", document.blocks[0].page, ", ".join(lines)[:_SHOWN]))
    if PUBLISHED_HEADER in document.cues:
        slips.append(Slip("final version", 1, "The running head says that it is published."))
    if document.format == Format.PDF and (author := _author_in_properties(path)):
        slips.append(Slip("author in the file's properties", None, author[:_SHOWN]))
    paragraphs = document.select(BlockKind.PARAGRAPH)
    offering = {block.page for block in paragraphs if _OFFER.search(block.text)}
    for block in document.blocks:
        if block.part not in (Part.FRONT, Part.REFERENCES) or block.kind == BlockKind.FOOTNOTE:
            slips += _in_block(block, block.kind == BlockKind.FOOTNOTE and block.page in offering)
    return slips


def _in_block(block: Block, under_an_offer: bool) -> Iterator[Slip]:
    for sentence in sentences(block.text):
        is_claimed = under_an_offer or block.part == Part.ABSTRACT or _OWN.search(sentence)
        found = {
            "link": is_claimed and any(map(is_open_link, links_in(sentence))),
            "e-mail address": "@" in sentence and EMAIL.search(sentence),
            "acknowledgement": _THANKS.search(sentence),
            "own work cited as own": _SELF_CITATION.search(sentence),
        }
        if kind := next((kind for kind, present in found.items() if present), None):
            yield Slip(kind, block.page, " ".join(sentence.split())[:_SHOWN])


def _author_in_properties(path: Path) -> str | None:
    from peerscope.documents.native.pdfium import opened

    with opened(file_content(path)[0]) as pdf:
        author = str(pdf.get_metadata_value("Author")).strip()
    return None if re.search("anonym|^$", author, re.I) else author
