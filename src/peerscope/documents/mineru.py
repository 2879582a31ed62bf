"""Parse the JSON of the PDF converter MinerU (magic-pdf 0.9+): content lists v1, v2 and middle."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from peerscope.documents.assembly import Margins
from peerscope.documents.blocks import Block, BlockKind, Box
from peerscope.documents.cleanup import build_document
from peerscope.documents.document import Document
from peerscope.documents.formats import Format
from peerscope.documents.markdown import strip_markup
from peerscope.documents.patterns import CAPTION, SECTION_NUMBER
from peerscope.readers.json_values import describe_json_error, loads
from peerscope.readers.streams import UnreadableError

_KINDS = {
    "title": BlockKind.HEADING,
    "image": BlockKind.FIGURE,
    "chart": BlockKind.FIGURE,
    "table": BlockKind.TABLE,
    "page_footnote": BlockKind.FOOTNOTE,
    "equation": BlockKind.EQUATION,
    "equation_interline": BlockKind.EQUATION,
    "interline_equation": BlockKind.EQUATION,
}
_MARGINS = {
    *("header", "page_header", "footer", "page_footer", "page_number"),
    *("aside_text", "page_aside_text", "discarded"),
}


class _Item(NamedTuple):
    """An `_Item` is one of MinerU's blocks, with the fields that its three file layouts share."""

    type: str
    page: int
    texts: list[str]
    captions: list[str]
    level: int | None
    box: Box | None = None


def parse_mineru(content: bytes) -> Document:
    try:
        data = loads(content)
    except ValueError as error:
        raise UnreadableError(f"it is {describe_json_error(error)}") from None
    try:
        if isinstance(data, dict):
            items, pages = list(_parse_middle(data["pdf_info"])), len(data["pdf_info"])
        elif isinstance(data[0], list):
            items, pages = list(_parse_list_v2(data)), len(data)
        else:
            items = list(_parse_list(data))
            pages = max(item.page for item in items)
        return build_document(Format.MINERU, _blocks(items), pages, Margins(_margin_texts(items)))
    except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
        raise UnreadableError(f"it is not laid out as MinerU writes it ({error!r})") from None


def content_list_blocks(content_list: list[dict[str, Any]]) -> tuple[list[Block], list[str]]:
    """Return the blocks of a content list, and the text in its page margins."""
    items = list(_parse_list(content_list))
    return list(_blocks(items)), _margin_texts(items)


def _margin_texts(items: list[_Item]) -> list[str]:
    return [" ".join(item.texts).strip() for item in items if item.type in _MARGINS]


def _relative_box(
    corners: list[float] | None, width: float = 1000, height: float = 1000
) -> Box | None:
    if not corners or not width or not height:
        return None
    edges = (corner / edge for corner, edge in zip(corners, (width, height) * 2, strict=True))
    left, top, right, bottom = (round(min(max(edge, 0), 1), 4) for edge in edges)
    return left, top, right, bottom


def _blocks(items: Iterable[_Item]) -> Iterator[Block]:
    for item in items:
        kind = _KINDS.get(item.type, BlockKind.PARAGRAPH)
        if item.type in _MARGINS:
            continue
        captions = [strip_markup(caption).strip() for caption in item.captions]
        if kind == BlockKind.TABLE:  # MinerU takes a heading right above a table for its caption.
            numbered = filter(SECTION_NUMBER.match, captions)
            yield from (Block(BlockKind.PARAGRAPH, line, item.page) for line in numbered)
        if kind in (BlockKind.FIGURE, BlockKind.TABLE):
            yield Block(kind, "", item.page, box=item.box)
            captions = [caption for caption in captions if CAPTION.match(caption)]
        yield from (Block(BlockKind.PARAGRAPH, caption, item.page) for caption in captions)
        if kind == BlockKind.EQUATION:
            yield Block(kind, " ".join(item.texts).strip().strip("$"), item.page, box=item.box)
        elif kind not in (BlockKind.FIGURE, BlockKind.TABLE):
            yield Block(kind, strip_markup("\n".join(item.texts)), item.page, item.level)


def _parse_list(blocks: list[dict[str, Any]]) -> Iterator[_Item]:
    for block in blocks:
        texts = block.get("list_items") or [block.get("text") or block.get("code_body") or ""]
        captions = [c for key, value in block.items() if key.endswith("_caption") for c in value]
        level = block.get("text_level")
        kind, page = "title" if level else block["type"], block["page_idx"] + 1
        yield _Item(kind, page, texts, captions, level, _relative_box(block.get("bbox")))


def _parse_list_v2(pages: list[list[dict[str, Any]]]) -> Iterator[_Item]:
    for page, blocks in enumerate(pages, 1):
        for block in blocks:
            content = block["content"]
            texts = [_join_spans(item["item_content"]) for item in content.get("list_items", [])]
            texts += [
                _join_spans(value) for key, value in content.items() if key.endswith("_content")
            ]
            captions = [
                _join_spans(value) for key, value in content.items() if key.endswith("_caption")
            ]
            box = _relative_box(block.get("bbox"))
            yield _Item(block["type"], page, texts, captions, content.get("level"), box)


def _parse_middle(pages: list[dict[str, Any]]) -> Iterator[_Item]:
    for page, info in enumerate(pages, 1):
        margins = [{**block, "type": "discarded"} for block in info.get("discarded_blocks", [])]
        for block in [*info["para_blocks"], *margins]:
            parts = block.get("blocks") or [block]
            captions = [_join_lines(part) for part in parts if part["type"].endswith("_caption")]
            texts = [
                _join_lines(p) for p in parts if not p["type"].endswith(("_caption", "_footnote"))
            ]
            body = next((part for part in parts if part["type"].endswith("_body")), block)
            box = _relative_box(body.get("bbox"), *info.get("page_size", (0, 0)))
            yield _Item(block["type"], page, texts, captions, block.get("level"), box)


def _join_lines(block: dict[str, Any]) -> str:
    text = ""
    for line in block.get("lines", []):
        words = _join_spans(line["spans"])
        if line.get("is_list_start_line"):
            text += "\n" + words
        elif text.endswith("-") and words[:1].islower():
            text = text[:-1] + words
        else:
            text += " " + words
    return text.strip()


def _join_spans(spans: str | list[dict[str, Any]]) -> str:
    if isinstance(spans, str):
        return spans
    return " ".join(
        f"${span['content']}$" if "inline" in span["type"] else span["content"].strip()
        for span in spans
        if span.get("content")
    )
