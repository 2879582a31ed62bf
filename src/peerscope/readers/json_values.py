"""Read JSON and JSON Lines files. The content decides which of the two a file is."""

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
from peerscope.readers.streams import OnError, OnRemark, UnreadableError

MAX_DEPTH = 200
_JSON_START = re.compile(r'((//|#|```).*\n){0,3}\s*(\{\s*["}]|\[\s*[\[{\]])')
_SURROGATE = re.compile("[\ud800-\udfff]")


def looks_like_json(head: bytes) -> bool:
    """Return whether a file starts as JSON. A leading comment or fence is left to fail later."""
    return bool(_JSON_START.match(decode_head(head)))


def loads(data: bytes, on_remark: OnRemark | None = None) -> Any:
    """Parse JSON, allowing what Python's `json` module writes: NaN and lone surrogates.

    `on_remark` is called if the encoding had to be guessed.
    """
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            text, encoding = decode_and_name(data)
            value = json.loads(text, parse_constant=lambda name: None, strict=False)
            streams.remark_if_guessed(encoding, on_remark)
            return orjson.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        except RecursionError:
            raise ValueError("nested too deeply") from None


def describe_json_error(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return f"not valid JSON ({error})"


def json_values(
    path: Path, on_error: OnError, on_remark: OnRemark | None = None
) -> Iterator[tuple[str, Any]]:
    """Yield each JSON Lines line, each item of an array, or the single value, with its location."""
    lines = _numbered_lines(path, on_remark)
    first_lines = list(islice(lines, 3))
    if first_lines and not _is_valid_json(first_lines[0][1]):
        try:
            yield from _list_items("line 1", loads(streams.read_whole(path), on_remark), "item ")
            return
        except ValueError as error:
            # Unless it is JSON Lines with a broken first line, nothing in it can be trusted.
            if not any(
                line.startswith(b"{") and _is_valid_json(line) for _, line in first_lines[1:]
            ):
                where = f"line {error.lineno} is" if hasattr(error, "lineno") else "it is"
                raise UnreadableError(f"{where} {describe_json_error(error)}") from None
    for part in (first_lines, lines):
        for number, line in part:
            try:
                value = loads(line, on_remark)
            except ValueError as error:
                on_error(f"line {number}", describe_json_error(error))
            else:
                yield from _list_items(f"line {number}", value, f"line {number}, item ")


def _list_items(place: str, value: Any, item_prefix: str) -> Iterable[tuple[str, Any]]:
    if isinstance(value, list):
        return ((f"{item_prefix}{number}", item) for number, item in enumerate(value, 1))
    return [(place, value)]


def _is_valid_json(line: bytes) -> bool:
    try:
        loads(line)
    except ValueError:
        return False
    return True


def _numbered_lines(path: Path, on_remark: OnRemark | None) -> Iterator[tuple[int, bytes]]:
    """Yield (number, UTF-8 bytes) for non-blank lines. U+2028, found in reviews, splits no line."""
    head = streams.read_head(path)
    lines: Iterable[bytes]
    if b"\0" in head or (b"\r" in head and b"\n" not in head):
        lines = streams.as_text(streams.read_whole(path), on_remark).encode().splitlines()
    else:
        lines = streams.read_lines(path)
    for number, line in enumerate(lines, 1):
        if (content := line.removeprefix(codecs.BOM_UTF8)) and not content.isspace():
            yield number, content
