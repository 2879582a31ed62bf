"""Text from bytes of unknown encoding, text that is safe to print, and its words."""

import re
from collections.abc import Sequence

import charset_normalizer

from peerscope.core.errors import InputError

FULL_STOP = r"[.?!](?<!\bal\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b[A-Z]\.)(?<!Fig\.)(?<!Eq\.)"
"""A pattern for a mark that may end a sentence, and not an abbreviation."""
_ALL_BUT_LETTERS_TO_SPACE = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ENCODINGS = ["utf_8", "cp1252", "latin_1", "gb18030", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_NOT_ASCII = bytes(range(128, 256))


class NotTextError(InputError, ValueError):
    """Bytes that are text in no known encoding. The message doesn't name their file."""


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16, UTF-32, Windows-1252, Latin-1 or GB18030, or raise `NotTextError`."""
    return decode_and_name(data)[0]


def decode_and_name(data: bytes) -> tuple[str, str]:
    """Return the text as `decode` does, and Python's name for its encoding."""
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)
    if not readings:
        raise NotTextError("it is not text in a known encoding; if it is text, save it as UTF-8")
    # The library's own ranking favours what looks like prose, and so garbles UTF-8 with formulas.
    best = min(
        readings, key=lambda r: (r.encoding != "utf_8", r.chaos, _ENCODINGS.index(r.encoding))
    )
    return str(best), best.encoding


def decode_head(head: bytes) -> str:
    """Read a file's first bytes, which may end within a character. What is no text gives ""."""
    try:
        return decode(head if b"\0" in head else head.rstrip(_NOT_ASCII))
    except NotTextError:
        return ""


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
