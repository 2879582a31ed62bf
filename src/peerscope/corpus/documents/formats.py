"""Telling a paper's format from its first bytes."""

import re
from enum import StrEnum
from pathlib import Path

from peerscope.core.text import decode


class Format(StrEnum):
    PDF = "pdf"
    MINERU = "mineru"
    MARKDOWN = "markdown"


_HEAD = 16_384
_MINERU = re.compile(
    r'\s*(\{.*?"pdf_info"\s*:|\[\s*\{(?=.*"page_idx"\s*:)(?=.*"type"\s*:)'
    r'|\[\s*(\[\s*\],\s*)*\[\s*\{\s*"type"\s*:\s*"\w+",\s*"content"\s*:)',
    re.DOTALL,
)
_OPENING = re.compile(r"^[#*\s\d.]*(abstract|introduction)\b", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^#{1,6} +\w", re.MULTILINE)
_OUTPUTS = ("*content_list.json*", "*content_list_v2.json*", "*middle.json*", "layout.json*")


def format_of(content: bytes, name: str = "") -> Format | None:
    """The format of a file's content or head. Only Markdown, which has no mark, uses `name`."""
    head = content[:_HEAD]
    if re.match(rb"[^{\[#]{0,1024}%PDF-", head):
        return Format.PDF
    text = decode(head)
    if _MINERU.match(text):
        return Format.MINERU
    if "\0" in text[:200] or not text.strip():
        return None
    suffixes = {suffix.lower() for suffix in Path(name).suffixes}
    if suffixes & {".md", ".markdown", ".mmd"}:
        return Format.MARKDOWN
    tabular = text.lstrip().startswith(("{", "[")) or suffixes & {".csv", ".tsv"}
    return (
        Format.MARKDOWN if not tabular and _HEADING.search(text) and _OPENING.search(text) else None
    )


def looks_like_paper(head: bytes) -> bool:
    """Tells a Markdown paper from the README that lies beside it."""
    return format_of(head, "paper.md") != Format.MARKDOWN or bool(_OPENING.search(decode(head)))


def mineru_file_in(folder: Path) -> Path | None:
    """The most useful file in a folder of one paper's MinerU output."""
    for pattern in _OUTPUTS:
        if found := list(folder.glob(pattern)):
            return found[0] if len(found) == 1 else None
    return None
