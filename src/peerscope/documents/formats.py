"""Telling a paper's format from its first bytes."""

import os
import re
from enum import StrEnum
from pathlib import Path

from peerscope.core.text import decode_head
from peerscope.documents.plain.recognition import is_plain_paper
from peerscope.readers.streams import UnreadableError, read_head


class Format(StrEnum):
    PDF = "pdf"
    MINERU = "mineru"
    MARKDOWN = "markdown"
    TEXT = "text"


_HEAD = 16_384
_MINERU = re.compile(
    r'\s*(\{.*?"pdf_info"\s*:|\[\s*\{(?=.*"page_idx"\s*:)(?=.*"type"\s*:)'
    r'|\[\s*(\[\s*\],\s*)*\[\s*\{\s*"type"\s*:\s*"\w+",\s*"content"\s*:)',
    re.DOTALL,
)
_OPENING = re.compile(r"^[#*\s\d.]*(abstract|introduction)\b", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^#{1,6} +\w", re.MULTILINE)
# The best first: only the middle file keeps the running heads, which tell a camera-ready paper.
_OUTPUTS = ("middle", "layout", "content_list", "content_list_v2")
_OUTPUT_NAME = re.compile(rf"(.*?)_?({'|'.join(_OUTPUTS)})\.json(\.gz|\.bz2|\.xz)?")
_PAPER_NAME = re.compile(r"(?!\.|readme\b).*\.(pdf|md|markdown|mmd)(\.gz|\.bz2|\.xz)?", re.I)
_TEXT_NAME = re.compile(r".*\.te?xt(\.gz|\.bz2|\.xz)?", re.I)
_BARE_NAME = re.compile(r"[^.]+(\.\d[^.]*)?(\.gz|\.bz2|\.xz)?")
_NOTICE_NAME = re.compile(r"(readme|licen[cs]e|copying|notice|changelog)(\.|$)", re.I)
_BY_PRODUCT = r"(_?(origin|layout|spans?|model|middle|content_list(_v2)?))?(\.\w+)+"


def format_of(content: bytes, name: str = "") -> Format | None:
    """Tells the format of a file's content or head, or gives None for what is no paper.

    The name can make a file Markdown or rule it out. Plain text must open as a paper does.
    """
    head = content[:_HEAD]
    if re.match(rb"[^{\[#\0]{0,1024}%PDF-", head):  # An archive's header has null bytes.
        return Format.PDF
    text = decode_head(head)
    if _MINERU.match(text):
        return Format.MINERU
    if not _is_text(text):
        return None
    suffixes = {suffix.lower() for suffix in Path(name).suffixes}
    if suffixes & {".md", ".markdown", ".mmd"}:
        return Format.MARKDOWN
    if text.lstrip().startswith(("{", "[")) or suffixes & {".csv", ".tsv"}:
        return None
    if is_plain_paper(text) and not _NOTICE_NAME.match(name):
        return Format.TEXT
    return Format.MARKDOWN if _HEADING.search(text) and _OPENING.search(text) else None


def format_of_named_paper(content: bytes, name: str) -> Format | None:
    """Tells the format of a file that the user says is a paper, so that any `.txt` is text."""
    if found := format_of(content, name):
        return found
    is_text = _TEXT_NAME.fullmatch(name) and _is_text(decode_head(content[:_HEAD]))
    return Format.TEXT if is_text else None


def _is_text(head: str) -> bool:
    """Binary files open with many null characters. A text may have a stray one."""
    return bool(head.strip()) and head[:200].count("\0") < 3


def looks_like_paper(head: bytes) -> bool:
    """Tells a paper in Markdown or plain text from the README that lies beside it."""
    if format_of(head, "paper.md") != Format.MARKDOWN:
        return True
    text = decode_head(head[:_HEAD])
    return bool(_OPENING.search(text)) or is_plain_paper(text)


def is_mineru_name(path: Path) -> bool:
    return bool(_OUTPUT_NAME.fullmatch(path.name))


def mineru_outputs(folder: Path) -> dict[Path, set[Path]]:
    """For each paper that MinerU wrote into a folder: its best file, and all of its files."""
    files = sorted(path for path in folder.iterdir() if path.is_file())
    named = [(match, path) for path in files if (match := _OUTPUT_NAME.fullmatch(path.name))]
    prefixes = {match[1] for match, _ in named} - {""}
    # Of a single paper, some files have fixed names and some a prefix.
    groups = (
        [[p] for p in sorted(prefixes)]
        if len(prefixes) > 1
        else [["", "full", "paper", folder.name, *prefixes]]
    )
    outputs = {}
    for stems in groups if named else ():
        own = [(_OUTPUTS.index(match[2]), path) for match, path in named if match[1] in stems]
        pattern = re.compile(f"({'|'.join(map(re.escape, stems))}){_BY_PRODUCT}")
        if best := next((path for _, path in sorted(own) if _holds_mineru(path)), None):
            outputs[best] = {path for path in files if pattern.fullmatch(path.name)}
    return outputs


def mineru_file_in(folder: Path) -> Path | None:
    """The best file of a folder that holds one paper's MinerU output."""
    outputs = list(mineru_outputs(folder))
    return outputs[0] if len(outputs) == 1 else None


def papers_in(folder: Path) -> list[Path]:
    """The papers under a folder, by name. One paper's MinerU output is named by its folder."""
    found: list[Path] = []
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        outputs = mineru_outputs(Path(root))
        found += [Path(root)] if len(outputs) == 1 else outputs
        by_products = {path for files in outputs.values() for path in files}
        files = (Path(root, name) for name in sorted(names))
        found += [
            path
            for path in files
            if path not in by_products and (_PAPER_NAME.fullmatch(path.name) or _holds_text(path))
        ]
    return found


def _holds_text(path: Path) -> bool:
    """Says whether a file is a paper in plain text, other than one that `extract --out` saved."""
    name, blocks = path.name, path.with_suffix(".json")
    if name.startswith(".") or not (_TEXT_NAME.fullmatch(name) or _BARE_NAME.fullmatch(name)):
        return False
    try:
        if blocks.is_file() and read_head(blocks).startswith(b'{"format":'):
            return False
        return path.is_file() and format_of(read_head(path), name) == Format.TEXT
    except UnreadableError:
        return False


def _holds_mineru(path: Path) -> bool:
    try:
        return format_of(read_head(path)) == Format.MINERU
    except UnreadableError:
        return False


MAX_PAGES = 1000
MAX_BYTES = 256 << 20
