"""Papers in Markdown, as MinerU and similar converters write it."""

import re
from collections.abc import Iterator

from peerscope.corpus.documents.converted import from_converter
from peerscope.corpus.documents.formats import Format
from peerscope.corpus.documents.labels import CAPTION
from peerscope.corpus.documents.model import Block, BlockKind, Document, Hidden
from peerscope.corpus.documents.structure import Margins

_HEADING = re.compile(r"(#{1,6}) +(.*?)[ #]*$")
_IMAGE = re.compile(r"!\[([^\]]*)\]\([^)]*\)|<img\b[^>]*>")
_TABLE_RULE = re.compile(r"\|? *:?-{3,}:? *\|")
_MARKUP = re.compile(r"</?(?:sup|sub|b|i|span|div|center|br|font)\b[^>]*>")
_HIDDEN = re.compile(
    r"<!--(?P<comment>.{0,5000}?)-->|<(?P<tag>span|div|p|font)\b[^>]{0,200}?"
    r"(?:display: ?none|visibility: ?hidden|(?:opacity|font-size): ?0(?:px|pt|em)?(?![.\d])"
    r"|(?<!-)color[:=] ?[\"']?(?:white|#fff(?:fff)?)\b)[^>]*>(?P<styled>.{0,5000}?)</(?P=tag)>",
    re.DOTALL | re.IGNORECASE,
)


def parse_markdown(text: str) -> Document:
    text, hidden = _without_hidden(re.sub("\r\n?", "\n", text))
    return from_converter(Format.MARKDOWN, _blocks(text.split("\n")), None, Margins(hidden=hidden))


def strip_markup(text: str) -> str:
    return _MARKUP.sub("", text) if "<" in text else text


def _without_hidden(text: str) -> tuple[str, list[Hidden]]:
    """Comments, and elements that are styled out of sight."""
    hidden = []

    def note(match: re.Match[str]) -> str:
        words = strip_markup(match["comment"] or match["styled"] or "").split()
        if len(words) > 2:  # Converters leave marks such as "image" and "page 3".
            hidden.append(Hidden(None, "invisible", " ".join(words)))
        return ""

    return _HIDDEN.sub(note, text) if "<" in text else text, hidden


def _blocks(lines: list[str]) -> Iterator[Block]:
    paragraph: list[str] = []
    at = 0
    while at < len(lines):
        line = lines[at].strip()
        special, at = _special(lines, at) if line[:1] in "#$`<|!" else (None, at + 1)
        if paragraph and (special is not None or not line or CAPTION.match(line)):
            yield Block(BlockKind.PARAGRAPH, strip_markup("\n".join(paragraph)))
            paragraph = []
        if special is not None:
            yield from special
        elif line:
            paragraph.append(line)
    yield Block(BlockKind.PARAGRAPH, strip_markup("\n".join(paragraph)))


def _special(lines: list[str], at: int) -> tuple[list[Block] | None, int]:
    """The blocks that start on this line, if it is no plain text, and the line after them."""
    line = lines[at].strip()
    if heading := _HEADING.match(line):
        text = strip_markup(heading[2]).strip("*_ ")
        return [Block(BlockKind.HEADING, text, level=len(heading[1]))], at + 1
    if image := _IMAGE.match(line):
        rest = Block(BlockKind.PARAGRAPH, strip_markup(_IMAGE.sub("", line)))
        return [Block(BlockKind.FIGURE, image[1] or ""), rest], at + 1
    if line.startswith("$$") and (end := _closing(lines, at, "$$", within=60)):
        formula, _, rest_of_line = "\n".join(lines[at:end]).strip()[2:].partition("$$")
        return [Block(BlockKind.EQUATION, formula), Block(BlockKind.PARAGRAPH, rest_of_line)], end
    if line.startswith("```") and (end := _closing(lines, at, "```", within=1000)):
        return [Block(BlockKind.PARAGRAPH, "\n".join(lines[at + 1 : end - 1]))], end
    if line.startswith(("<table", "<html")):
        return [Block(BlockKind.TABLE, "")], _closing(lines, at, "</table>", within=2000) or at + 1
    if line.startswith("|") and at + 1 < len(lines) and _TABLE_RULE.match(lines[at + 1].strip()):
        rows = (n for n in range(at, len(lines)) if not lines[n].lstrip().startswith("|"))
        return [Block(BlockKind.TABLE, "")], next(rows, len(lines))
    return None, at + 1


def _closing(lines: list[str], at: int, mark: str, within: int) -> int | None:
    """The line after the closing mark. The bound keeps a stray opening from eating the paper."""
    if mark in lines[at].strip()[2:]:
        return at + 1
    later = range(at + 1, min(at + within, len(lines)))
    return next((n + 1 for n in later if mark in lines[n]), None)
