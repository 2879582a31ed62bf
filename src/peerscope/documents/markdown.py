"""Parse a paper in Markdown, as MinerU and similar converters write it."""

import re
from collections.abc import Iterator

from peerscope.documents.assembly import Margins
from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.cleanup import build_document
from peerscope.documents.document import Document, HiddenText
from peerscope.documents.formats import Format
from peerscope.documents.patterns import CAPTION

_HEADING = re.compile(r"(#{1,6}) +(.*)")
_IMAGE = re.compile(r"!\[([^\]]{0,2000})\]\([^)]*\)|<img\b[^>]*>")
_TABLE_RULE = re.compile(r"\|? ?:?-+:? ?\|(?: ?:?-+:? ?\|?)*+$")
_MARKUP = re.compile(r"</?(?:sup|sub|b|i|span|div|center|br|font)\b[^>]{0,500}>")
_HIDDEN = re.compile(
    r"<!--(?P<comment>.{0,5000}?)-->|^\[//\]: ?(?:#|<>) ?(?P<remark>[^\n]*)"
    r"|<(?P<tag>span|div|p|font)\b[^>]{0,200}?(?:(?<= )hidden|display: ?none|visibility: ?hidden"
    r"|opacity: ?0(?![.\d])|font-size: ?(?:0|[0-2](?:\.\d+)?p[xt])(?![.\d])"
    r"|(?<!-)color[:=] ?[\"']?(?:white|#fff(?:fff)?\b|transparent|rgba?\((?: ?255,?){3}))"
    r"[^>]{0,200}>(?P<styled>.{0,5000}?)</(?P=tag)>|(?P<tagged>[\U000e0000-\U000e007f]+)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_MAY_HIDE = re.compile(r"<(?:!--|span|div|p |font)|\[//\]", re.IGNORECASE)
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))([^\n#|]{2,200})\n(={3,}|-{3,}) *$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n(\w+:.{0,5000}?)\n(?:---|\.\.\.)\n", re.DOTALL)
_FIELD = re.compile(r"^(title|authors?): *[\"']?(.+?)[\"']?$", re.MULTILINE)


def parse_markdown(text: str) -> Document:
    text, hidden = _split_hidden(_normalise_headings(re.sub("\r\n?", "\n", text)))
    return build_document(Format.MARKDOWN, _blocks(text.split("\n")), None, Margins(hidden=hidden))


def strip_markup(text: str) -> str:
    return _MARKUP.sub("", text) if "<" in text else text


def _normalise_headings(text: str) -> str:
    """Rewrite YAML front matter and underlined headings as `#` headings."""
    if front := _FRONT_MATTER.match(text):
        fields = dict(_FIELD.findall(front[1]))
        title = f"# {fields.pop('title')}" if "title" in fields else ""
        text = "\n\n".join([title, *fields.values(), text[front.end() :]])
    if "\n===" in text or "\n---" in text:
        text = _UNDERLINED.sub(lambda m: f"{'#' if m[2][0] == '=' else '##'} {m[1]}", text)
    return text


def _split_hidden(text: str) -> tuple[str, list[HiddenText]]:
    """Cut out comments and invisibly styled elements. Return the rest and what was hidden."""
    hidden = []

    def record_hidden(match: re.Match[str]) -> str:
        tagged = "".join(chr(ord(tag) - 0xE0000) for tag in match["tagged"] or "")
        words = strip_markup(
            match["comment"] or match["remark"] or match["styled"] or tagged
        ).split()
        if len(words) > 2:  # Converters leave comments such as "image" and "page 3".
            hidden.append(HiddenText(None, "invisible", " ".join(words)))
        return ""

    has_tags = not text.isascii() and b"\xf3\xa0" in text.encode(errors="replace")
    return _HIDDEN.sub(record_hidden, text) if has_tags or _MAY_HIDE.search(text) else text, hidden


def _blocks(lines: list[str]) -> Iterator[Block]:
    paragraph: list[str] = []
    i = 0
    while i < len(lines):
        line = lines[i].strip()
        may_be_markup = line[:1] in "#$`<|!" or " | " in line
        markup, i = _parse_markup(lines, i) if may_be_markup else (None, i + 1)
        if paragraph and (markup is not None or not line or CAPTION.match(line)):
            yield Block(BlockKind.PARAGRAPH, strip_markup("\n".join(paragraph)))
            paragraph = []
        if markup is not None:
            yield from markup
        elif line:
            paragraph.append(_IMAGE.sub("", line) if "![" in line else line)
    yield Block(BlockKind.PARAGRAPH, strip_markup("\n".join(paragraph)))


def _parse_markup(lines: list[str], i: int) -> tuple[list[Block] | None, int]:
    """Return the non-paragraph blocks that start at line `i`, if any, and the next line's index."""
    line = lines[i].strip()
    if heading := _HEADING.match(line):
        text = strip_markup(heading[2]).rstrip("# ").strip("*_ ")
        return [Block(BlockKind.HEADING, text, level=len(heading[1]))], i + 1
    if image := _IMAGE.match(line):
        rest = Block(BlockKind.PARAGRAPH, strip_markup(_IMAGE.sub("", line)))
        return [Block(BlockKind.FIGURE, image[1] or ""), rest], i + 1
    if line.startswith("$$") and (end := _find_end(lines, i, "$$", within=60)):
        formula, _, rest_of_line = "\n".join(lines[i:end]).strip()[2:].partition("$$")
        return [Block(BlockKind.EQUATION, formula), Block(BlockKind.PARAGRAPH, rest_of_line)], end
    if line.startswith("```") and (end := _find_end(lines, i, "```", within=1000)):
        return [Block(BlockKind.PARAGRAPH, "\n".join(lines[i + 1 : end - 1]))], end
    if line.startswith(("<table", "<html")):
        return [Block(BlockKind.TABLE, "")], _find_end(lines, i, "</table>", within=2000) or i + 1
    if "|" in line and i + 1 < len(lines) and _TABLE_RULE.match(lines[i + 1].strip()):
        rows = (n for n in range(i, len(lines)) if "|" not in lines[n])
        return [Block(BlockKind.TABLE, "")], next(rows, len(lines))
    return None, i + 1


def _find_end(lines: list[str], i: int, delimiter: str, within: int) -> int | None:
    """Return the line index after the closing delimiter, or None if not found in `within` lines."""
    if delimiter in lines[i].strip()[2:]:
        return i + 1
    later = range(i + 1, min(i + within, len(lines)))
    return next((n + 1 for n in later if delimiter in lines[n]), None)
