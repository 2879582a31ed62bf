"""Read a paper in any supported format into a `Document`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.documents.document import Document
from peerscope.documents.formats import MAX_BYTES, Format, detect_paper_format, find_mineru_file
from peerscope.documents.markdown import parse_markdown
from peerscope.documents.mineru import parse_mineru
from peerscope.documents.plain.reader import parse_plain_text
from peerscope.readers.streams import UnreadableError, as_text, open_unpacked


def read_document(path: str | Path, backend: str = "native", tier: str = "flash") -> Document:
    """Parse a paper in this process, with no limit on time or memory.

    Args:
        path: A PDF, Markdown, plain text, or MinerU's output file or folder; compressed or not.
        backend: The PDF parser, "native" or "mineru". Other formats ignore it.
        tier: The MinerU tier, if that is the back end.

    Example:
        >>> title = read_document("paper.pdf").title
    """
    ExtractionSettings(backend, tier).require_backend()
    with errors_with_path(path):
        return parse_document(*file_content(Path(path)), backend, tier)


def parse_document(
    content: bytes, file_format: Format, backend: str = "native", tier: str = "flash"
) -> Document:
    if file_format == Format.MINERU:
        return parse_mineru(content)
    if file_format == Format.MARKDOWN:
        return parse_markdown(as_text(content).replace("\xa0", " "))
    if file_format == Format.TEXT:
        return parse_plain_text(as_text(content))
    if backend == "mineru":
        from peerscope.documents.mineru_backend import run_mineru

        return run_mineru(content, tier)
    from peerscope.documents.native.reader import parse_pdf

    return parse_pdf(content)


def file_content(path: Path, known: Format | None = None) -> tuple[bytes, Format]:
    """Return a paper's decompressed bytes and its format. Errors don't name the file."""
    file = find_mineru_file(path) if path.is_dir() else path
    if file is None:
        raise UnreadableError("it is a folder without one paper's MinerU output")
    with open_unpacked(file) as stream:
        chunks = []
        while chunk := stream.read(1 << 22):
            chunks.append(chunk)
            if len(chunks) << 22 > MAX_BYTES:
                raise UnreadableError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    if not (content := b"".join(chunks)):
        raise UnreadableError("it is empty")
    file_format = known or detect_paper_format(content, file.name)
    if file_format is None:
        raise UnreadableError("it is not a PDF, Markdown, MinerU output or a paper in plain text")
    return content, file_format


@contextmanager
def errors_with_path(path: str | Path) -> Iterator[None]:
    """Turn an `UnreadableError` into an `InputError` that names the file."""
    try:
        yield
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None
