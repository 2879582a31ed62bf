"""JSON and JSON Lines, told apart by content."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from peerscope.core.text import decode_and_name, decode_head
from peerscope.readers import streams
from peerscope.readers.streams import Complain, Remark, UnreadableError

MAX_DEPTH = 200
_OPENING = re.compile(r'((//|#|```).*\n){0,3}\s*(\{\s*["}]|\[\s*[\[{\]])')
_SURROGATE = re.compile("[\ud800-\udfff]")


def looks_like_json(head: bytes) -> bool:
    """Also after a comment or a code fence, so that it is the comment that gets reported."""
    return bool(_OPENING.match(decode_head(head)))


def loads(data: bytes, remark: Remark | None = None) -> Any:
    """Parse JSON, allowing what Python's own writer emits: NaN and half surrogate pairs.

    `remark` is told of an encoding that had to be guessed.
    """
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            text, encoding = decode_and_name(data)
            value = json.loads(text, parse_constant=lambda name: None, strict=False)
            streams.remark_if_guessed(encoding, remark)
            return orjson.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        except RecursionError:
            raise ValueError("nested too deeply") from None


def describe(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return f"not valid JSON ({error})"


def json_values(
    path: Path, complain: Complain, remark: Remark | None = None
) -> Iterator[tuple[str, Any]]:
    """Each line of JSON Lines, or each item of a JSON array, or the one value, with its place."""
    lines = _lines(path, remark)
    opening = list(islice(lines, 3))
    if opening and not _is_value(opening[0][1]):
        try:
            yield from _items("line 1", loads(streams.read_whole(path), remark), "item ")
            return
        except ValueError as error:
            # Unless it is JSON Lines with a broken first line, nothing in it can be trusted.
            if not any(line.startswith(b"{") and _is_value(line) for _, line in opening[1:]):
                where = f"line {error.lineno} is" if hasattr(error, "lineno") else "it is"
                raise UnreadableError(f"{where} {describe(error)}") from None
    for part in (opening, lines):
        for number, line in part:
            try:
                value = loads(line, remark)
            except ValueError as error:
                complain(f"line {number}", describe(error))
            else:
                yield from _items(f"line {number}", value, f"line {number}, item ")


def _items(place: str, value: Any, item_prefix: str) -> Iterable[tuple[str, Any]]:
    if isinstance(value, list):
        return ((f"{item_prefix}{number}", item) for number, item in enumerate(value, 1))
    return [(place, value)]


def _is_value(line: bytes) -> bool:
    try:
        loads(line)
    except ValueError:
        return False
    return True


def _lines(path: Path, remark: Remark | None) -> Iterator[tuple[int, bytes]]:
    """Lines that aren't blank, in UTF-8. Only a line feed ends one: reviews hold U+2028."""
    head = streams.read_head(path)
    lines: Iterable[bytes]
    if b"\0" in head or (b"\r" in head and b"\n" not in head):
        lines = streams.as_text(streams.read_whole(path), remark).encode().splitlines()
    else:
        lines = streams.read_lines(path)
    for number, line in enumerate(lines, 1):
        if (content := line.removeprefix(codecs.BOM_UTF8)) and not content.isspace():
            yield number, content
