"""Text helpers: decoding bytes of unknown encoding, sanitising output, and small formatters."""

import re
from collections.abc import Sequence

import charset_normalizer

from peerscope.core.errors import InputError

FULL_STOP = r"[.?!](?<!\bal\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b[A-Z]\.)(?<!Fig\.)(?<!Eq\.)"
"""A pattern for punctuation that may end a sentence. It skips common abbreviations."""
_ALL_BUT_LETTERS_TO_SPACE = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ENCODINGS = ["utf_8", "cp1252", "latin_1", "gb18030", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_NOT_ASCII = bytes(range(128, 256))


class NotTextError(InputError, ValueError):
    """The bytes are not text in any known encoding. The message doesn't name their file."""


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16, UTF-32, Windows-1252, Latin-1 or GB18030, or raise `NotTextError`."""
    return decode_and_name(data)[0]


def decode_and_name(data: bytes) -> tuple[str, str]:
    """Return the text as `decode` does, and Python's name for its encoding."""
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)
    if not matches:
        raise NotTextError("it is not text in a known encoding; if it is text, save it as UTF-8")
    # The library's own ranking favours what looks like prose, and so garbles UTF-8 with formulas.
    best = min(
        matches, key=lambda m: (m.encoding != "utf_8", m.chaos, _ENCODINGS.index(m.encoding))
    )
    return str(best), best.encoding


def decode_head(head: bytes) -> str:
    """Decode a file's first bytes, which may end mid-character. Return "" if they aren't text."""
    try:
        return decode(head if b"\0" in head else head.rstrip(_NOT_ASCII))
    except NotTextError:
        return ""


def to_printable(text: str) -> str:
    """Return the text with control characters replaced, since a terminal interprets them."""
    return _CONTROL.sub("\ufffd", text)


def to_encodable(text: object) -> str:
    """Return `str(text)` without lone surrogates, which a file name can hold but JSON can't."""
    return str(text).encode(errors="replace").decode()


def ascii_words(text: str) -> list[bytes]:
    """Return the runs of the letters a to z in the lower-cased text."""
    return text.encode("ascii", "replace").lower().translate(_ALL_BUT_LETTERS_TO_SPACE).split()


def count(n: int, noun: str, plural: str | None = None) -> str:
    """Format a number with its noun, such as `1 paper` or `1,419 papers`."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def format_range(names: Sequence[str]) -> str:
    """Format names as `a`, `a and b` or, for more than two, `first to last`."""
    return f"{names[0]} to {names[-1]}" if len(names) > 2 else " and ".join(names)
