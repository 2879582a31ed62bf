"""Text from bytes of unknown encoding, text that is safe to print, and its words."""

import codecs
import re
from collections.abc import Sequence

FULL_STOP = r"[.?!](?<!\bal\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b[A-Z]\.)(?<!Fig\.)(?<!Eq\.)"
"""A pattern for a mark that may end a sentence, and not an abbreviation."""
_ALL_BUT_LETTERS_TO_SPACE = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


def wide_encoding(head: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec of text that starts with `head`, or None for narrow text."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0:200:2], head[1:200:2]
    for zeros, others, codec in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 and 0 not in others:
            return codec
    return None


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, or else Windows-1252."""
    if codec := wide_encoding(data):
        return data.decode(codec, errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        # A stray byte in a UTF-8 file must not turn every other accent into two characters.
        codec = "utf-8-sig" if _UTF8_SEQUENCE.search(data) else "cp1252"
        return data.decode(codec, errors="replace")


def printable(text: str) -> str:
    """The text without control characters, which a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def encodable(text: object) -> str:
    """As a string without the lone surrogates that a file's name can hold, and JSON can't."""
    return str(text).encode(errors="replace").decode()


def ascii_words(text: str) -> list[bytes]:
    """The runs of the letters a to z, in lower case."""
    return text.encode("ascii", "replace").lower().translate(_ALL_BUT_LETTERS_TO_SPACE).split()


def count(n: int, noun: str, plural: str | None = None) -> str:
    """`1 paper`, `1,419 papers`."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def span(names: Sequence[str]) -> str:
    """Name one or two items in full, and more by the first and the last."""
    return f"{names[0]} to {names[-1]}" if len(names) > 2 else " and ".join(names)
