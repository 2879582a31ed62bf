"""Opening users' files, packed or not."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.core.text import NotTextError, decode_and_name

MAX_BYTES = 1 << 30
"""The most that is held in memory at once: a line of JSON Lines, or any other file unpacked."""

Complain = Callable[[str, str], None]
"""Takes the place in a file (`line 3`) and what is wrong there."""
Remark = Callable[[str], None]
"""Takes a sentence about a whole file."""

_PACKINGS: dict[bytes, Callable[[io.BufferedReader], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda raw: gzip.GzipFile(fileobj=raw),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
}


class UnreadableError(InputError):
    """A file that can't be read. The message doesn't name it: whoever reports it does."""


class UnrecognisedError(UnreadableError):
    """A file that holds nothing that the reader knows."""


@contextmanager
def open_unpacked(path: Path) -> Iterator[io.BufferedIOBase]:
    """Open a file, unpacking gzip, bzip2 or xz by its first bytes."""
    try:
        with ExitStack() as stack:
            raw = stack.enter_context(path.open("rb"))
            start = raw.peek(6)
            unpack = next((f for magic, f in _PACKINGS.items() if start.startswith(magic)), None)
            yield stack.enter_context(unpack(raw)) if unpack else raw
    except EOFError:
        raise UnreadableError("the compressed file is cut short") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or f"the compressed file is damaged ({error})"
        raise UnreadableError(reason.lower()) from None


def read_lines(path: Path) -> Iterator[bytes]:
    """Lines without their line feeds. A thread unpacks ahead: that is half of an import's work."""
    with open_unpacked(path) as stream, ThreadPoolExecutor(1) as thread:
        unfinished = bytearray()
        ahead = thread.submit(_read_some, stream)
        while chunk := ahead.result():
            ahead = thread.submit(_read_some, stream)
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0] = bytes(unfinished) + lines[0]
                unfinished.clear()
                yield from lines
            unfinished += rest
            if len(unfinished) > MAX_BYTES:
                raise UnreadableError(f"it has a line of over {MAX_BYTES >> 20:,} MiB")
        yield bytes(unfinished)


def _read_some(stream: io.BufferedIOBase, size: int = 1 << 20) -> bytes:
    """About `size` bytes. What lies before a cut in the file is returned; the next call fails."""
    chunk = bytearray()
    try:
        while len(chunk) < size and (more := stream.read1(size)):
            chunk += more
    except EOFError:
        if not chunk:
            raise
    return bytes(chunk)


def read_head(path: Path, size: int = 16_384) -> bytes:
    with open_unpacked(path) as stream:
        return _read_some(stream, size)[:size]


def read_whole(path: Path) -> bytes:
    whole = io.BytesIO()
    with open_unpacked(path) as stream:
        while chunk := stream.read(1 << 22):
            whole.write(chunk)
            if whole.tell() > MAX_BYTES:
                raise UnreadableError(
                    f"it is larger than {MAX_BYTES >> 20:,} MiB unpacked; split it, or use "
                    "JSON Lines"
                )
    return whole.getvalue()


def as_text(data: bytes, remark: Remark | None = None) -> str:
    """Decode a file's content. `remark` is told of an encoding that had to be guessed."""
    try:
        text, encoding = decode_and_name(data)
    except NotTextError as error:
        raise UnrecognisedError(str(error)) from None
    remark_if_guessed(encoding, remark)
    return text


def remark_if_guessed(encoding: str, remark: Remark | None) -> None:
    """One stray byte is enough to make a file in UTF-8 pass for one in another encoding."""
    if remark and not encoding.startswith("utf"):
        remark(f"it was read as {encoding}. If its letters come out wrong, save it as UTF-8.")
