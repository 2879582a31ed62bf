"""Detect a paper's format from its first bytes, and find the papers in a folder."""

import os
import re
from enum import StrEnum
from pathlib import Path

from peerscope.core.text import decode_head
from peerscope.documents.patterns import RUNNING_HEAD
from peerscope.readers.streams import UnreadableError, read_head

# A line may open with a form feed or a margin line number, and small capitals may be split.
_LINE_START = r"^[ \f]*(?:\d{3} +)?"
_ABSTRACT = re.compile(
    rf"{_LINE_START}(?:(?:A ?BSTRACT|Abstract)[.:]? *$|A ?BSTRACT +[A-Z]"
    r"|(?P<run_in>(?:ABSTRACT|Abstract) ?[.:\u2013\u2014-]+ *[A-Z]))",
    re.MULTILINE,
)
_INTRODUCTION = re.compile(
    rf"{_LINE_START}(?P<number>[1I]\.?\s+)?(?:I ?NTRODUCTION\b(?!:)|Introduction\.? *$)",
    re.MULTILINE,
)
_FIRST_SECTION = re.compile(rf"{_LINE_START}1\.?\s+[A-Z][A-Za-z ,:&-]{{4,60}}$", re.MULTILINE)
_ANONYMOUS = re.compile(rf"{_LINE_START}Anonymous [Aa]uthor", re.MULTILINE)
_MARKDOWN = re.compile(r"\A\s*#{1,6} |^#{1,6} [*\d. ]*(?:abstract|introduction)", re.I | re.M)
_QUOTED_CELL = re.compile(r'[,;\t|]"\S')
_REVIEW_FIELD = re.compile(
    r"^\W*(?:(?:rating|confidence|soundness|recommendation|strengths|weaknesses) *(?::|$)"
    r"|official review|(?:anon)?reviewer ?#?\w{1,4}\W*$)",
    re.IGNORECASE | re.MULTILINE,
)
_LOWERCASE_WORD = re.compile(r" [a-z]{2}")
_MIN_WORDS = 50


class Format(StrEnum):
    PDF = "pdf"
    MINERU = "mineru"
    MARKDOWN = "markdown"
    TEXT = "text"


MAX_PAGES = 1000
MAX_BYTES = 256 << 20
_HEAD_BYTES = 16_384
_MINERU = re.compile(
    r'\s*(\{.*?"pdf_info"\s*:|\[\s*\{(?=.*"page_idx"\s*:)(?=.*"type"\s*:)'
    r'|\[\s*(\[\s*\],\s*)*\[\s*\{\s*"type"\s*:\s*"\w+",\s*"content"\s*:)',
    re.DOTALL,
)
_OPENING = re.compile(r"^[#*\s\d.]*(abstract|introduction)\b", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^#{1,6} +\w", re.MULTILINE)
# MinerU's outputs, best first. Only `middle` keeps page headers, which reveal a camera-ready paper.
_OUTPUTS = ("middle", "layout", "content_list", "content_list_v2")
_OUTPUT_NAME = re.compile(rf"(.*?)_?({'|'.join(_OUTPUTS)})\.json(\.gz|\.bz2|\.xz)?")
_PAPER_NAME = re.compile(r"(?!\.|readme\b).*\.(pdf|md|markdown|mmd)(\.gz|\.bz2|\.xz)?", re.I)
_TEXT_NAME = re.compile(r".*\.te?xt(\.gz|\.bz2|\.xz)?", re.I)
_BARE_NAME = re.compile(r"[^.]+(\.\d[^.]*)?(\.gz|\.bz2|\.xz)?")
_NOTICE_NAME = re.compile(r"(readme|licen[cs]e|copying|notice|changelog)(\.|$)", re.I)
_BY_PRODUCT = r"(_?(origin|layout|spans?|model|middle|content_list(_v2)?))?(\.\w+)+"


def detect_format(content: bytes, name: str = "") -> Format | None:
    """Return the format of a file from its content or first bytes, or None if it is no paper.

    The file's `name` can mark it as Markdown (`.md`) or rule it out (`.csv`). Plain text counts
    only if it starts like a paper.
    """
    head = content[:_HEAD_BYTES]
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
    if _is_plain_paper(text) and not _NOTICE_NAME.match(name):
        return Format.TEXT
    return Format.MARKDOWN if _HEADING.search(text) and _OPENING.search(text) else None


def detect_paper_format(content: bytes, name: str) -> Format | None:
    """Detect the format of a file that the user says is a paper, accepting any `.txt` as text."""
    if detected := detect_format(content, name):
        return detected
    is_text = _TEXT_NAME.fullmatch(name) and _is_text(decode_head(content[:_HEAD_BYTES]))
    return Format.TEXT if is_text else None


def _is_text(head: str) -> bool:
    """Return whether a file is text. Binary files have many nulls; a text may have a stray one."""
    return bool(head.strip()) and head[:200].count("\0") < 3


def looks_like_paper(head: bytes) -> bool:
    """Return False for Markdown or text, such as a README, that doesn't open like a paper."""
    if detect_format(head, "paper.md") != Format.MARKDOWN:
        return True
    text = decode_head(head[:_HEAD_BYTES])
    return bool(_OPENING.search(text)) or _is_plain_paper(text)


def is_mineru_name(path: Path) -> bool:
    return bool(_OUTPUT_NAME.fullmatch(path.name))


def mineru_outputs(folder: Path) -> dict[Path, set[Path]]:
    """Map each paper's preferred MinerU output file in `folder` to all of that paper's files."""
    files = sorted(path for path in folder.iterdir() if path.is_file())
    named = [(match, path) for path in files if (match := _OUTPUT_NAME.fullmatch(path.name))]
    prefixes = {match[1] for match, _ in named} - {""}
    # With a single paper in the folder, some files have fixed names and some a prefix.
    groups = (
        [[p] for p in sorted(prefixes)]
        if len(prefixes) > 1
        else [["", "full", "paper", folder.name, *prefixes]]
    )
    outputs = {}
    for stems in groups if named else ():
        ranked = [(_OUTPUTS.index(match[2]), path) for match, path in named if match[1] in stems]
        pattern = re.compile(f"({'|'.join(map(re.escape, stems))}){_BY_PRODUCT}")
        if best := next((path for _, path in sorted(ranked) if _is_mineru_file(path)), None):
            outputs[best] = {path for path in files if pattern.fullmatch(path.name)}
    return outputs


def find_mineru_file(folder: Path) -> Path | None:
    """Return the preferred MinerU output file, if `folder` holds exactly one paper's output."""
    outputs = list(mineru_outputs(folder))
    return outputs[0] if len(outputs) == 1 else None


def find_papers(folder: Path) -> list[Path]:
    """List the papers under a folder. A folder of one paper's MinerU output counts as a paper."""
    papers: list[Path] = []
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        outputs = mineru_outputs(Path(root))
        papers += [Path(root)] if len(outputs) == 1 else outputs
        by_products = {path for files in outputs.values() for path in files}
        files = (Path(root, name) for name in sorted(names))
        papers += [
            path
            for path in files
            if path not in by_products
            and (_PAPER_NAME.fullmatch(path.name) or _is_text_paper(path))
        ]
    return papers


def _is_text_paper(path: Path) -> bool:
    """Return whether a file is a paper in plain text, other than one `extract --out` saved."""
    name, blocks = path.name, path.with_suffix(".json")
    if name.startswith(".") or not (_TEXT_NAME.fullmatch(name) or _BARE_NAME.fullmatch(name)):
        return False
    try:
        if blocks.is_file() and read_head(blocks).startswith(b'{"format":'):
            return False
        return path.is_file() and detect_format(read_head(path), name) == Format.TEXT
    except UnreadableError:
        return False


def _is_mineru_file(path: Path) -> bool:
    try:
        return detect_format(read_head(path)) == Format.MINERU
    except UnreadableError:
        return False


def _is_plain_paper(head: str) -> bool:
    """Return whether a text opens like a paper: with prose, and two of a paper's usual lines."""
    text = head.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").lstrip()
    abstract, introduction = _ABSTRACT.search(text), _INTRODUCTION.search(text)
    opening = abstract or introduction
    if _MARKDOWN.search(text) or len(_LOWERCASE_WORD.findall(text)) < _MIN_WORDS:
        return False
    # A table of texts has whole papers in its quoted cells.
    if _QUOTED_CELL.search(text, 0, opening.start() if opening else 500):
        return False
    has_pages = "\f" in text
    if not has_pages and _REVIEW_FIELD.search(text):
        return False
    has_running_head = bool(RUNNING_HEAD.match(text.partition("\n")[0].rstrip()))
    if has_running_head or _ANONYMOUS.search(text, 0, 2000):
        return bool(opening) or has_pages
    has_numbered_introduction = bool(introduction and introduction["number"])
    if abstract is None:
        return has_pages and bool(introduction)
    if abstract["run_in"] and not has_pages:
        return has_numbered_introduction  # A listing of papers has "Abstract:" too.
    return bool(introduction or (has_pages and _FIRST_SECTION.search(text, abstract.end())))
