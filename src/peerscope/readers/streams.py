"""Open and read users' files, which may be compressed with gzip, bzip2 or xz."""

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
"""The most bytes held in memory at once: one line of JSON Lines, or a whole decompressed file."""

OnError = Callable[[str, str], None]
"""An error callback takes the location in a file (`line 3`) and what is wrong there."""
OnRemark = Callable[[str], None]
"""A remark callback takes a sentence for the user about a whole file."""

_DECOMPRESSORS: dict[bytes, Callable[[io.BufferedReader], io.BufferedIOBase]] = {
    b"\x1f\x8b": lambda raw: gzip.GzipFile(fileobj=raw),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
}


class UnreadableError(InputError):
    """A file can't be read. The message doesn't name the file: the code that reports it does."""


class UnrecognisedError(UnreadableError):
    """A file holds nothing that the reader recognises."""


@contextmanager
def open_unpacked(path: Path) -> Iterator[io.BufferedIOBase]:
    """Open a file, unpacking gzip, bzip2 or xz by its first bytes."""
    try:
        with ExitStack() as stack:
            raw = stack.enter_context(path.open("rb"))
            start = raw.peek(6)
            unpack = next((f for key, f in _DECOMPRESSORS.items() if start.startswith(key)), None)
            yield stack.enter_context(unpack(raw)) if unpack else raw
    except EOFError:
        raise UnreadableError("the compressed file is cut short") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or f"the compressed file is damaged ({error})"
        raise UnreadableError(reason.lower()) from None


def read_lines(path: Path) -> Iterator[bytes]:
    """Yield lines without line feeds. A thread prefetches: decompression is half an import."""
    with open_unpacked(path) as stream, ThreadPoolExecutor(1) as thread:
        unfinished = bytearray()
        next_chunk = thread.submit(_read_chunk, stream)
        while chunk := next_chunk.result():
            next_chunk = thread.submit(_read_chunk, stream)
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0] = bytes(unfinished) + lines[0]
                unfinished.clear()
                yield from lines
            unfinished += rest
            if len(unfinished) > MAX_BYTES:
                raise UnreadableError(f"it has a line of over {MAX_BYTES >> 20:,} MiB")
        yield bytes(unfinished)


def _read_chunk(stream: io.BufferedIOBase, size: int = 1 << 20) -> bytes:
    """Read about `size` bytes. A truncated file gives what it has, and fails on the next call."""
    chunk = bytearray()
    try:
        while len(chunk) < size and (piece := stream.read1(size)):
            chunk += piece
    except EOFError:
        if not chunk:
            raise
    return bytes(chunk)


def read_head(path: Path, size: int = 16_384) -> bytes:
    with open_unpacked(path) as stream:
        return _read_chunk(stream, size)[:size]


def read_whole(path: Path) -> bytes:
    content = io.BytesIO()
    with open_unpacked(path) as stream:
        while chunk := stream.read(1 << 22):
            content.write(chunk)
            if content.tell() > MAX_BYTES:
                raise UnreadableError(
                    f"it is larger than {MAX_BYTES >> 20:,} MiB unpacked; split it, or use "
                    "JSON Lines"
                )
    return content.getvalue()


def as_text(data: bytes, on_remark: OnRemark | None = None) -> str:
    """Decode a file's content. `on_remark` is called if the encoding had to be guessed."""
    try:
        text, encoding = decode_and_name(data)
    except NotTextError as error:
        raise UnrecognisedError(str(error)) from None
    remark_if_guessed(encoding, on_remark)
    return text


def remark_if_guessed(encoding: str, on_remark: OnRemark | None) -> None:
    """Report a guessed encoding, since one stray byte can make UTF-8 pass for another."""
    if on_remark and not encoding.startswith("utf"):
        on_remark(f"it was read as {encoding}. If its letters come out wrong, save it as UTF-8.")
